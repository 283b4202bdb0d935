// The sizes in the plan's rules that follow the device. The rules were fitted on an H100, and each
// comment gives the figure there.
#ifndef REDC_PLAN_SCALE_H
#define REDC_PLAN_SCALE_H

#include "ir/ir.h"
#include "support/numbers.h"
#include "target/device.h"

enum {
  // For one thread (row_sum f32 M=8000000 N=3).
  BYTES_IN_FLIGHT = 64,
};

// The threads that keep one multiprocessor busy, and the largest block: 1024.
static inline int64_t filling_threads(const redc_device *device) {
  int threads = REDC_MAX_BLOCK;
  while (threads > device->threads && threads > REDC_MIN_DEVICE_THREADS)
    threads /= 2;
  return threads;
}

// The largest team in one block, unless a row must be kept: 512.
static inline int64_t large_block(const redc_device *device) {
  return filling_threads(device) / 2;
}

// A block of which several share a multiprocessor, and which spreads evenly over them: 256.
static inline int64_t small_block(const redc_device *device) {
  return filling_threads(device) / 4;
}

// The data that one of the filling threads keeps, in half of its 4-byte registers: 128 bytes.
static inline int64_t resident_bytes(const redc_device *device) {
  int64_t registers = redc_power_of_two_down(device->registers / filling_threads(device));
  return redc_clamp(registers / 2 * 4, REDC_MAX_TILE_BYTES, 256);
}

// The loads in flight on each multiprocessor that keep memory busy: 64 KB.
static inline int64_t saturating_bytes(const redc_device *device) {
  return filling_threads(device) * BYTES_IN_FLIGHT;
}

// Whether memory gives each multiprocessor 16 bytes a clock cycle. An H100's gives 13, an
// H200's 18.
static inline bool has_fast_memory(const redc_device *device) {
  return 1000 * (int64_t)device->bandwidth_gbs >=
         16 * (int64_t)device->multiprocessors * device->clock_mhz;
}

// The amount of work that is to this device what `on_h100` is to an H100.
static inline int64_t scaled(const redc_device *device, int64_t on_h100) {
  enum { H100_THREADS = 132 * 1024 };
  return redc_ceil_div(on_h100 * device->multiprocessors * filling_threads(device), H100_THREADS);
}

#endif
