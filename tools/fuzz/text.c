// For the fuzzers of text. A changed byte seldom gets past a parser, so half of the mutations move
// whole words and lines, and reach the checks behind it.
#include "ir/text.h"
#include "fuzz/fuzz.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  size_t start, end;
} span;

char *redc_fuzz_text(redc_arena *arena, const uint8_t *data, size_t bytes) {
  size_t length = strnlen((const char *)data, bytes);
  return memcpy(redc_allocate(arena, length + 1), data, length);
}

void redc_check_round_trip(const redc_module *module) {
  redc_text first = redc_text_in(module->arena), second = redc_text_in(module->arena);
  redc_print_module(module, &first);
  redc_diagnostics diagnostics = redc_diagnostics_for(module->arena, "printed", first.chars);
  const redc_module *parsed = redc_parse_module(module->arena, &diagnostics);
  if (parsed)
    redc_print_module(parsed, &second);
  if (strcmp(first.chars, second.chars) != 0) {
    fprintf(stderr, "%s\nbecame\n%s%s", first.chars, second.chars, diagnostics.messages.chars);
    abort();
  }
}

static bool is_in_word(uint8_t c) {
  return isalnum(c) || c == '_' || c == '.';
}

static bool is_in_line(uint8_t c) {
  return c != '\n';
}

static span choose_span(const uint8_t *data, size_t bytes, bool (*is_in)(uint8_t), unsigned *seed) {
  size_t start = (size_t)rand_r(seed) % bytes;
  while (start < bytes && !is_in(data[start]))
    start++;
  span chosen = {start, start};
  while (chosen.start && is_in(data[chosen.start - 1]))
    chosen.start--;
  while (chosen.end < bytes && is_in(data[chosen.end]))
    chosen.end++;
  return chosen;
}

static size_t replace(uint8_t *data, size_t bytes, size_t room, span old, const char *text) {
  size_t length = strlen(text), rest = bytes - old.end;
  if (old.start + length + rest > room)
    return bytes;
  memmove(data + old.start + length, data + old.end, rest);
  memcpy(data + old.start, text, length); // NOLINT(bugprone-not-null-terminated-result)
  return old.start + length + rest;
}

// A number at or next to a power of two, where limits and overflows lie.
static const char *edge_number(redc_arena *arena, unsigned *seed) {
  static const int powers[] = {0, 1, 3, 4, 5, 7, 8, 10, 16, 24, 31, 32, 48, 62, 63};
  unsigned long long power = 1ULL << powers[rand_r(seed) % REDC_COUNT(powers)];
  unsigned long long number = power + (unsigned)rand_r(seed) % 3 - 1;
  return redc_format(arena, "%s%llu", rand_r(seed) % 4 ? "" : "-", number);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t bytes, size_t room, unsigned seed) {
  enum { COPY_WORD, PUT_NUMBER, REMOVE_LINE, INSERT_LINE, KINDS };
  int kind = rand_r(&seed) % (2 * KINDS);
  if (!bytes || kind >= KINDS)
    return LLVMFuzzerMutate(data, bytes, room);
  bool (*is_in)(uint8_t) = kind < REMOVE_LINE ? is_in_word : is_in_line;
  span from = choose_span(data, bytes, is_in, &seed);
  span to = choose_span(data, bytes, is_in, &seed);
  redc_arena *arena = redc_arena_create();
  const char *text = redc_fuzz_text(arena, data + from.start, from.end - from.start);
  switch (kind) {
  case PUT_NUMBER: text = edge_number(arena, &seed); break;
  case REMOVE_LINE:
    text = "";
    to.end += to.end < bytes;
    break;
  case INSERT_LINE:
    text = redc_format(arena, "%s\n", text);
    to.end = to.start;
    break;
  default: break;
  }
  bytes = replace(data, bytes, room, to, text);
  redc_arena_destroy(arena);
  return bytes;
}
