#include "ir/tokens.h"

#include "ir/syntax.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static void skip_blanks(redc_ir_token *token) {
  for (;;) {
    const char *c = token->chars;
    size_t blanks = c[0] == '/' && c[1] == '/' ? strcspn(c, "\n") : strspn(c, " \t\r");
    token->chars += blanks;
    token->location.column += (int)blanks;
    if (*token->chars == '\n') {
      token->chars++;
      token->location = (redc_location){token->location.line + 1, 1};
      token->starts_line = true;
    } else if (!blanks) {
      return;
    }
  }
}

// Stops at the end of the line if no quote closes it.
static size_t string_length(const char *c) {
  size_t length = 1;
  for (; c[length] && c[length] != '\n' && c[length] != '"'; length++)
    length += c[length] == '\\' && c[length + 1] && c[length + 1] != '\n';
  return length + (c[length] == '"');
}

static bool starts_number(const char *c) {
  return isdigit((unsigned char)*c) || *c == '-' || !strncmp(c, "inf:", 4) ||
         !strncmp(c, "nan:", 4);
}

static size_t number_length(const char *c) {
  size_t length = 0;
  do
    length += 1 + redc_label_length(c + length + 1);
  while (c[length] == '+' || c[length] == '-' ||
         (c[length] == ':' && isalpha((unsigned char)c[length + 1])));
  return length;
}

static redc_ir_token as_kind(redc_ir_token token, redc_ir_token_kind kind, size_t length) {
  token.kind = kind;
  token.length = (int)length;
  return token;
}

static redc_ir_token scan(redc_ir_token token) {
  skip_blanks(&token);
  const char *c = token.chars;
  if (!*c)
    return as_kind(token, REDC_IR_END, 0);
  if (*c == '"')
    return as_kind(token, REDC_IR_STRING, string_length(c));
  if (starts_number(c))
    return as_kind(token, REDC_IR_NUMBER, number_length(c));
  if ((*c == '%' || *c == '@') && redc_label_length(c + 1))
    return as_kind(token, *c == '%' ? REDC_IR_LABEL : REDC_IR_SYMBOL, 1 + redc_label_length(c + 1));
  size_t length = redc_label_length(c);
  if (length)
    return as_kind(token, REDC_IR_WORD, length);
  for (length = 1; (c[length] & 0xC0) == 0x80;) // the rest of a UTF-8 character
    length++;
  return as_kind(token, REDC_IR_MARK, length);
}

redc_ir_token redc_first_ir_token(const char *text) {
  return scan((redc_ir_token){.chars = text, .location = {1, 1}, .starts_line = true});
}

redc_ir_token redc_next_ir_token(redc_ir_token token) {
  token.chars += token.length;
  token.location.column += token.length;
  token.starts_line = false;
  return scan(token);
}

// Reads the escape after a backslash, and moves to its last character. Gives 0 for a bad one.
static char read_escape(const char **cursor) {
  const char *c = *cursor;
  if (*c == 'x' && isxdigit((unsigned char)c[1]) && isxdigit((unsigned char)c[2])) {
    *cursor += 2;
    return (char)strtol((char[]){c[1], c[2], 0}, NULL, 16);
  }
  return (char)(*c == 'n' ? '\n' : *c == '"' || *c == '\\' ? *c : 0);
}

const char *redc_read_ir_string(redc_arena *arena, redc_ir_token token,
                                redc_diagnostics *diagnostics) {
  char *string = redc_allocate(arena, (size_t)token.length), *next = string;
  for (const char *c = token.chars + 1; *c != '"'; c++) {
    if (!*c || *c == '\n') {
      redc_error(diagnostics, token.location, "this string has no closing quote");
      return NULL;
    }
    *next = *c;
    if (*c == '\\') {
      c++;
      *next = read_escape(&c);
    }
    if (!*next++) {
      redc_error(diagnostics, token.location, "the escapes are \\n, \\\", \\\\ and \\x01 to \\xff");
      return NULL;
    }
  }
  return string;
}

static bool read_float(const char *c, const char *end, redc_element element, uint64_t *bits) {
  char *stop;
  double value = strtod(c, &stop);
  *bits = redc_float_bits(element, value);
  bool overflows = isdigit((unsigned char)c[*c == '-']) && isinf(redc_float_value(element, *bits));
  return stop == end && !overflows;
}

// Hexadecimal gives the bits of any type.
static bool read_bits(const char *c, const char *end, redc_element element, uint64_t *bits) {
  bool is_hexadecimal = !strncmp(c, "0x", 2), is_negative = *c == '-';
  if (redc_is_float(element) && !is_hexadecimal)
    return read_float(c, end, element, bits);
  char *stop;
  errno = 0;
  uint64_t magnitude = strtoull(c + is_negative, &stop, is_hexadecimal ? 16 : 10);
  if (errno || stop != end || !isdigit((unsigned char)c[is_negative]))
    return false;
  *bits = redc_wrap_bits(element, is_negative ? 0 - magnitude : magnitude);
  if (is_hexadecimal && element != REDC_BOOL)
    return !(magnitude >> (8 * redc_element_bytes(element) - 1) >> 1);
  return magnitude <= (is_negative ? 0 - redc_lowest_bits(element) : redc_highest_bits(element));
}

redc_value *redc_read_ir_number(redc_module *module, redc_ir_token token,
                                redc_diagnostics *diagnostics) {
  const char *end = token.chars + token.length;
  const char *colon = memchr(token.chars, ':', (size_t)token.length);
  redc_element element = REDC_I64;
  uint64_t bits;
  if (colon && !redc_element_named(colon + 1, (size_t)(end - colon - 1), &element)) {
    redc_error(diagnostics, token.location, "'%.*s' is not an element type", (int)(end - colon - 1),
               colon + 1);
    return NULL;
  }
  end = colon ? colon : end;
  if (read_bits(token.chars, end, element, &bits))
    return redc_constant(module, element, bits);
  redc_error(diagnostics, token.location, "'%.*s' is not a value of %s", (int)(end - token.chars),
             token.chars, redc_element_name(element));
  if (!colon)
    redc_hint(diagnostics, "a constant of another type names it, as in 1.5:f32");
  return NULL;
}
