// Cuts printed IR into tokens.
#ifndef REDC_IR_TOKENS_H
#define REDC_IR_TOKENS_H

#include "ir/ir.h"

typedef enum {
  REDC_IR_END,
  REDC_IR_WORD,
  REDC_IR_NUMBER, // with its `:type`, if one follows at once
  REDC_IR_LABEL,  // %x
  REDC_IR_SYMBOL, // @x
  REDC_IR_STRING,
  REDC_IR_MARK, // any other character
} redc_ir_token_kind;

typedef struct {
  redc_ir_token_kind kind;
  const char *chars; // in the file, sigil and quotes included
  int length;
  redc_location location;
  bool starts_line;
} redc_ir_token;

redc_ir_token redc_first_ir_token(const char *text);
redc_ir_token redc_next_ir_token(redc_ir_token token);

// What a token stands for. These give null after an error.
const char *redc_read_ir_string(redc_arena *arena, redc_ir_token token,
                                redc_diagnostics *diagnostics);
redc_value *redc_read_ir_number(redc_module *module, redc_ir_token token,
                                redc_diagnostics *diagnostics);

#endif
