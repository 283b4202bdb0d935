// The lexer. It also knows the symbols of C and Python that the language lacks, such as `&&`, so
// that the parser can say what to write instead. Nothing here depends on the locale.
#include "frontend/lexer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

enum { MAX_CHARACTER_BYTES = 4 };

static const char reserved_words[] = "and or not for in if true false inf nan";
static const char symbol_pairs[] = "** // << >> <= >= == != -> .. && || += -= *= /= :=";
static const char continuing_symbols[] =
    "+ - * / // % ** & | ^ ~ << >> < <= > >= == != and or not .. -> , = && ||";

typedef struct {
  redc_arena *arena;
  redc_diagnostics *diagnostics;
  const char *at, *line_start;
  int line;
  int open_brackets;
  REDC_LIST(redc_token) tokens;
} lexer;

bool redc_is_one_of(const char *word, const char *words) {
  size_t length = strlen(word);
  while (*words) {
    size_t span = strcspn(words, " ");
    if (span == length && !memcmp(words, word, length))
      return true;
    words += span + (words[span] == ' ');
  }
  return false;
}

static bool is_digit(char character) {
  return character >= '0' && character <= '9';
}

// ---- Numbers ----

static int digit_value(char character) {
  if (is_digit(character))
    return character - '0';
  int lower = character | 0x20;
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

static int base_of(const char *text) {
  if (text[0] != '0')
    return 10;
  switch (text[1] | 0x20) {
  case 'x': return 16;
  case 'o': return 8;
  case 'b': return 2;
  default: return 10;
  }
}

// Takes in any letters that follow, so that `1.0f` is one malformed number.
static size_t number_length(const char *start) {
  const char *end = start + strspn(start, WORD_CHARACTERS);
  if (base_of(start) != 10)
    return (size_t)(end - start);
  if (end[0] == '.' && end[1] != '.')
    end += 1 + strspn(end + 1, WORD_CHARACTERS);
  if ((end[-1] | 0x20) == 'e' && (end[0] == '+' || end[0] == '-') && is_digit(end[1]))
    end += 1 + strspn(end + 1, WORD_CHARACTERS);
  return (size_t)(end - start);
}

// Moves past digits with single underscores between them, adds the digits to `digits`, and
// returns how many there were.
static int take_digits(const char **at, int base, redc_text *digits) {
  int count = 0;
  for (;; count++) {
    const char *digit = *at + (count > 0 && **at == '_');
    if (digit_value(*digit) >= base)
      return count;
    redc_append(digits, "%c", *digit);
    *at = digit + 1;
  }
}

static const char *read_integer(redc_token *token, const char *digits, int base) {
  if (base == 10 && digits[0] == '0' && digits[strspn(digits, "0")])
    return "has a leading zero; an octal number starts with 0o";
  for (; *digits; digits++) {
    if (__builtin_mul_overflow(token->bits, base, &token->bits) ||
        __builtin_add_overflow(token->bits, digit_value(*digits), &token->bits))
      return "does not fit in 64 bits";
  }
  token->type = token->bits > INT64_MAX ? REDC_U64 : REDC_I64;
  return NULL;
}

static bool take_exponent(redc_arena *arena, const char **at, double *exponent) {
  bool is_negative = **at == '-';
  *at += is_negative || **at == '+';
  redc_text digits = redc_text_in(arena);
  if (!take_digits(at, 10, &digits))
    return false;
  *exponent = (is_negative ? -1 : 1) * fmin(strtod(digits.chars, NULL), 1e6);
  return true;
}

// Returns what is wrong with the number, or null.
static const char *read_number(redc_arena *arena, redc_token *token) {
  static const char malformed[] =
      "is not a number; write a type as f32(1.5), and a product as 2 * x";
  const char *at = token->text;
  int base = base_of(at);
  if (base != 10)
    at += 2 + (at[2] == '_');
  redc_text digits = redc_text_in(arena);
  if (take_digits(&at, base, &digits) && !*at)
    return read_integer(token, digits.chars, base);
  if (base != 10)
    return malformed;
  int decimals = 0;
  double exponent = 0;
  if (*at == '.') {
    at++;
    decimals = take_digits(&at, 10, &digits);
  }
  if ((*at | 0x20) == 'e') {
    at++;
    if (!take_exponent(arena, &at, &exponent))
      return malformed;
  }
  // Without a decimal point, strtod reads the same in every locale.
  redc_append(&digits, "e%d", (int)exponent - decimals);
  token->type = REDC_F64;
  token->bits = redc_float_bits(REDC_F64, strtod(digits.chars, NULL));
  return *at ? malformed : NULL;
}

// ---- Tokens ----

static redc_location here(const lexer *l) {
  return (redc_location){l->line, (int)(l->at - l->line_start) + 1};
}

static redc_token *last_token(const lexer *l) {
  return l->tokens.count ? &l->tokens.items[l->tokens.count - 1] : NULL;
}

static redc_token *add_token(lexer *l, redc_token_kind kind, size_t length) {
  bool is_too_long = length > REDC_MAX_TOKEN_BYTES;
  redc_token token = {
      .kind = is_too_long ? REDC_TOKEN_MALFORMED : kind,
      .text = is_too_long ? redc_format(l->arena, "%.16s...", l->at)
                          : redc_format(l->arena, "%.*s", (int)length, l->at),
      .location = here(l),
      .follows_space = l->at == l->line_start || l->at[-1] == ' ' || l->at[-1] == '\t',
  };
  if (is_too_long)
    token.problem =
        redc_format(l->arena, "is longer than the limit of %d characters", REDC_MAX_TOKEN_BYTES);
  REDC_PUSH(l->arena, l->tokens, token);
  l->at += length;
  return last_token(l);
}

static void lex_number(lexer *l) {
  redc_token *token = add_token(l, REDC_TOKEN_NUMBER, number_length(l->at));
  if (!token->problem)
    token->problem = read_number(l->arena, token);
  if (token->problem)
    token->kind = REDC_TOKEN_MALFORMED;
}

static void lex_word(lexer *l, size_t length) {
  redc_token *token = add_token(l, REDC_TOKEN_NAME, length);
  if (redc_is_one_of(token->text, reserved_words))
    token->kind = REDC_TOKEN_SYMBOL;
}

// A control character, or one beyond ASCII.
static void lex_unprintable(lexer *l) {
  size_t length = 1;
  while (length < MAX_CHARACTER_BYTES && (l->at[length] & 0xC0) == 0x80)
    length++;
  add_token(l, REDC_TOKEN_MALFORMED, length)->problem =
      "is not printable ASCII; other characters may stand only in comments";
}

// A quote that its line does not close is a symbol.
static size_t string_length(const char *start) {
  if (!strchr("'\"", *start))
    return 0;
  size_t length = 1 + strcspn(start + 1, (char[]){*start, '\n', '\0'});
  return start[length] == *start ? length + 1 : 0;
}

static bool is_at_statement_start(const lexer *l) {
  const redc_token *last = last_token(l);
  return !last || last->kind == REDC_TOKEN_LINE_END || redc_is_one_of(last->text, "{ } ;");
}

static void lex_symbol(lexer *l) {
  char first = l->at[0], pair[] = {first, l->at[1], '\0'};
  bool continues_last_line = first == '{' || !strcmp(pair, "->");
  if (continues_last_line && l->tokens.count && last_token(l)->kind == REDC_TOKEN_LINE_END)
    l->tokens.count--;
  if (first == '(' || first == '[')
    l->open_brackets++;
  else if ((first == ')' || first == ']') && l->open_brackets)
    l->open_brackets--;
  else if (first == '{' || first == '}') // so that an unclosed bracket spoils no later kernel
    l->open_brackets = 0;
  add_token(l, REDC_TOKEN_SYMBOL, redc_is_one_of(pair, symbol_pairs) ? 2 : 1);
}

static void skip_to(lexer *l, const char *end) {
  for (; l->at < end; l->at++) {
    if (*l->at == '\n') {
      l->line++;
      l->line_start = l->at + 1;
    }
  }
}

static void lex_line_end(lexer *l) {
  const redc_token *last = last_token(l);
  if (last && last->kind != REDC_TOKEN_LINE_END && !l->open_brackets &&
      !redc_is_one_of(last->text, continuing_symbols)) {
    redc_location after_last = {last->location.line,
                                last->location.column + (int)strlen(last->text)};
    add_token(l, REDC_TOKEN_LINE_END, 0)->location = after_last;
  }
  skip_to(l, l->at + 1);
}

// Some editors show a lone CR as a line end and some do not, so what follows one is in doubt.
static void lex_comment(lexer *l) {
  l->at += strcspn(l->at, "\r\n");
  const char *rest = l->at + strspn(l->at, " \t\r");
  if (!*rest || *rest == '\n' || *rest == '#') {
    l->at = rest;
    return;
  }
  redc_error(l->diagnostics, here(l), "a CR with no LF after it stands inside this comment");
  redc_hint(l->diagnostics, "remove it, or end the line with LF or CRLF");
  lex_line_end(l);
}

// A comment in another language's style, up to `closer` or else to the end of the line.
static void skip_comment(lexer *l, int opener_length, const char *closer) {
  redc_error(l->diagnostics, here(l), "'%.*s' does not start a comment", opener_length, l->at);
  redc_hint(l->diagnostics, "a comment starts with '#' and runs to the end of the line");
  const char *close = closer ? strstr(l->at + opener_length, closer) : NULL;
  skip_to(l, close ? close + strlen(closer) : l->at + strcspn(l->at, "\n"));
}

// Where no operand has just ended, '//' cannot divide.
static bool is_slashed_comment(const lexer *l) {
  return !strncmp(l->at, "//", 2) &&
         (is_at_statement_start(l) || redc_is_one_of(last_token(l)->text, "( ,"));
}

static void lex_next(lexer *l) {
  const char *at = l->at;
  if (*at == '\n')
    lex_line_end(l);
  else if (strchr(" \t\r\f", *at))
    l->at++;
  else if (*at == '#')
    lex_comment(l);
  else if (is_slashed_comment(l))
    skip_comment(l, 2, NULL);
  else if (!strncmp(at, "/*", 2))
    skip_comment(l, 2, "*/");
  else if (!strncmp(at, "\"\"\"", 3))
    skip_comment(l, 3, "\"\"\"");
  else if (string_length(at))
    add_token(l, REDC_TOKEN_MALFORMED, string_length(at))->problem = "is a string; there are none";
  else if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
    lex_number(l);
  else if (strchr(WORD_CHARACTERS, *at))
    lex_word(l, strspn(at, WORD_CHARACTERS));
  else if (*at > ' ' && *at <= '~')
    lex_symbol(l);
  else
    lex_unprintable(l);
}

const redc_token *redc_tokenize(redc_arena *arena, redc_diagnostics *diagnostics) {
  const char *source = diagnostics->source;
  lexer l = {arena, diagnostics, .at = source, .line_start = source, .line = 1};
  while (*l.at && !redc_has_too_many_errors(diagnostics))
    lex_next(&l);
  add_token(&l, REDC_TOKEN_FILE_END, 0);
  return l.tokens.items;
}
