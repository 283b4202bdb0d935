// Cuts .red text into tokens, and decides which line ends finish a statement.
#ifndef REDC_FRONTEND_LEXER_H
#define REDC_FRONTEND_LEXER_H

#include "frontend/program.h"

enum { REDC_MAX_ERRORS = 20, REDC_MAX_TOKEN_BYTES = 255 };

typedef enum {
  REDC_TOKEN_NAME,
  REDC_TOKEN_NUMBER,
  REDC_TOKEN_SYMBOL, // punctuation, a reserved word, or a character that the language lacks
  REDC_TOKEN_MALFORMED,
  REDC_TOKEN_LINE_END,
  REDC_TOKEN_FILE_END,
} redc_token_kind;

typedef struct {
  redc_token_kind kind;
  const char *text;
  redc_location location;
  bool follows_space;
  redc_element type; // of a number: i64, u64 if that is too small, or f64
  uint64_t bits;
  const char *problem; // of a malformed token, for the parser to report if it gets that far
} redc_token;

// The tokens of `diagnostics->source`, the last of them a file end.
const redc_token *redc_tokenize(redc_arena *arena, redc_diagnostics *diagnostics);

// Whether `word` is one of the space-separated `words`.
bool redc_is_one_of(const char *word, const char *words);

static inline bool redc_has_too_many_errors(const redc_diagnostics *diagnostics) {
  return diagnostics->error_count >= REDC_MAX_ERRORS;
}

#endif
