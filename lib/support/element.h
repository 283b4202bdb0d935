// The element types, and how their values are held in 64 bits.
#ifndef REDC_SUPPORT_ELEMENT_H
#define REDC_SUPPORT_ELEMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
  REDC_BOOL,
  REDC_I8,
  REDC_U8,
  REDC_I16,
  REDC_U16,
  REDC_I32,
  REDC_U32,
  REDC_I64,
  REDC_U64,
  REDC_F8E4M3,
  REDC_F8E5M2,
  REDC_F16,
  REDC_BF16,
  REDC_F32,
  REDC_F64,
  REDC_ELEMENT_COUNT
} redc_element;

const char *redc_element_name(redc_element element);
bool redc_element_named(const char *name, size_t length, redc_element *element);
int redc_element_bytes(redc_element element);
bool redc_is_float(redc_element element);
bool redc_is_integer(redc_element element); // bool is not one
bool redc_is_signed(redc_element element);  // of integers

// A value's "bits" are a float's encoding, an integer extended by its signedness, or 0 or 1.
uint64_t redc_wrap_bits(redc_element element, uint64_t bits);
uint64_t redc_lowest_bits(redc_element element);  // of an integer, bool, f32 or f64 (-inf)
uint64_t redc_highest_bits(redc_element element); // likewise

// Rounds to nearest even; the f8 types saturate and keep NaN.
uint64_t redc_float_bits(redc_element element, double value);
double redc_float_value(redc_element element, uint64_t bits);

#endif
