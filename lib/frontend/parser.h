// What the parts of the parser share. After an error the parser sees only the end of the
// file, so every rule unwinds without a word until a statement or a declaration recovers.
#ifndef REDC_FRONTEND_PARSER_H
#define REDC_FRONTEND_PARSER_H

#include "frontend/syntax.h"

typedef struct {
  redc_arena *arena;
  redc_diagnostics *diagnostics;
  const redc_token *first, *next;
  bool has_failed;
  const char *advice; // how the thing being read is written, or null
  int depth;
} redc_parser;

// ---- parse_tokens.c ----

const redc_token *redc_peek(const redc_parser *p);
// The token after the next one.
const redc_token *redc_peek_further(const redc_parser *p);
// Whether the next token is one of the space-separated words and symbols.
bool redc_next_is(const redc_parser *p, const char *choices);
bool redc_accept(redc_parser *p, const char *text);
void redc_expect(redc_parser *p, const char *text);
// Expects the bracket that closes `opener`.
void redc_expect_closer(redc_parser *p, const redc_token *opener, const char *closer);
redc_name redc_expect_name(redc_parser *p, const char *what);

// Reports an error at the next token, with a hint unless that is null.
void redc_refuse_syntax(redc_parser *p, const char *message, const char *hint);
// Reports "expected `what`, found ...", and what the writer may have meant.
void redc_refuse_token(redc_parser *p, const char *what);

// Whether a list that has `count` items so far has another, before one of `closers`. Passes commas.
bool redc_list_continues(redc_parser *p, int count, const char *closers);

// ---- parse_expression.c ----

redc_node *redc_parse_expression(redc_parser *p);
redc_index_syntax redc_parse_index(redc_parser *p, bool may_be_bounded);

#endif
