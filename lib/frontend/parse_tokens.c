// The parser's view of the tokens, and its messages.
#include "frontend/parser.h"

#include <string.h>

// What people bring from other languages, by the token that the parser stumbles on.
static const struct {
  const char *tokens, *hint;
} habits[] = {
    {"&&", "write 'and'"},
    {"||", "write 'or'"},
    {"!", "write 'not'"},
    {"? if else", "choose between values with where(condition, a, b)"},
    {"+= -= *= /=", "each name is defined once; accumulate with a reduction: sum(x[j] for j)"},
    {":=", "write '='"},
    {"@", "write the product as a reduction: sum(a[i, k] * b[k] for k)"},
    {"\\", "a statement continues after an operator or a comma, and inside brackets"},
    {"def fn func function void", "a kernel starts 'kernel name(x: f32[N]) -> (y: f32) {'"},
    {"for", "'for' stands once inside a reduction, as in sum(x[i, j] for i, j)"},
};

const redc_token *redc_peek(const redc_parser *p) {
  static const redc_token nothing = {.kind = REDC_TOKEN_FILE_END, .text = ""};
  return p->has_failed ? &nothing : p->next;
}

const redc_token *redc_peek_further(const redc_parser *p) {
  const redc_token *token = redc_peek(p);
  return token->kind == REDC_TOKEN_FILE_END ? token : token + 1;
}

bool redc_next_is(const redc_parser *p, const char *choices) {
  return redc_is_one_of(redc_peek(p)->text, choices);
}

bool redc_accept(redc_parser *p, const char *text) {
  bool is_next = !strcmp(redc_peek(p)->text, text);
  p->next += is_next;
  return is_next;
}

void redc_expect(redc_parser *p, const char *text) {
  if (!redc_accept(p, text))
    redc_refuse_token(p, redc_format(p->arena, "'%s'", text));
}

redc_name redc_expect_name(redc_parser *p, const char *what) {
  const redc_token *token = redc_peek(p);
  if (token->kind != REDC_TOKEN_NAME) {
    redc_refuse_token(p, what);
    return (redc_name){"", token->location};
  }
  p->next++;
  return (redc_name){token->text, token->location};
}

static bool follows_double_slash(const redc_parser *p) {
  int line = p->next->location.line;
  for (const redc_token *token = p->next; token->location.line == line; token--) {
    if (!strcmp(token->text, "//"))
      return true;
    if (token == p->first)
      break;
  }
  return false;
}

void redc_refuse_syntax(redc_parser *p, const char *message, const char *hint) {
  if (p->has_failed)
    return;
  p->has_failed = true;
  if (redc_has_too_many_errors(p->diagnostics))
    return;
  redc_error(p->diagnostics, p->next->location, "%s", message);
  if (hint)
    redc_hint(p->diagnostics, "%s", hint);
  if (follows_double_slash(p))
    redc_hint(p->diagnostics, "'//' divides; a comment starts with '#'");
}

static const char *describe(const redc_parser *p, const redc_token *token) {
  if (token->kind == REDC_TOKEN_LINE_END)
    return "the end of the line";
  if (token->kind == REDC_TOKEN_FILE_END)
    return "the end of the file";
  return redc_format(p->arena, "'%s'", token->text);
}

static const char *habit_behind(const redc_token *token) {
  for (int i = 0; i < REDC_COUNT(habits); i++) {
    if (redc_is_one_of(token->text, habits[i].tokens))
      return habits[i].hint;
  }
  return NULL;
}

void redc_refuse_token(redc_parser *p, const char *what) {
  const redc_token *token = p->next;
  if (p->has_failed)
    return;
  if (token->problem)
    redc_refuse_syntax(p, redc_format(p->arena, "'%s' %s", token->text, token->problem), NULL);
  else
    redc_refuse_syntax(p, redc_format(p->arena, "expected %s, found %s", what, describe(p, token)),
                       habit_behind(token));
}

bool redc_list_continues(redc_parser *p, int count, const char *closers) {
  if ((count && !redc_accept(p, ",")) || redc_next_is(p, closers))
    return false;
  if (count == REDC_MAX_LIST)
    redc_refuse_syntax(
        p, redc_format(p->arena, "this list is longer than the limit of %d items", count), NULL);
  return !p->has_failed;
}
