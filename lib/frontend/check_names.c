// Scopes, and what to say about a name that is in none of them.
#include "frontend/checker.h"

#include <string.h>

// ---- Spelling ----

static int smaller(int a, int b) {
  return a < b ? a : b;
}

static char folded(char letter) {
  return letter >= 'A' && letter <= 'Z' ? (char)(letter - 'A' + 'a') : letter;
}

// Edits from one word to the other, whatever their case. Swapping two neighbours is one edit.
static int edit_distance(const char *a, const char *b) {
  int rows[3][REDC_MAX_TOKEN_BYTES + 1] = {{0}}, height = (int)strlen(a), width = (int)strlen(b);
  for (int i = 0; i <= height; i++) {
    int *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
    row[0] = i;
    for (int j = 1; j <= width; j++) {
      row[j] = row[j - 1] + 1;
      if (i > 0)
        row[j] = smaller(smaller(row[j], above[j] + 1),
                         above[j - 1] + (folded(a[i - 1]) != folded(b[j - 1])));
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = smaller(row[j], two_above[j - 2] + 1);
    }
  }
  return rows[height % 3][width];
}

void redc_offer_spelling(redc_spelling *spelling, const char *candidate) {
  int distance = edit_distance(spelling->misspelt, candidate);
  bool is_close = distance <= smaller((int)strlen(spelling->misspelt) / 3, 3);
  if (is_close && (!spelling->best || distance < spelling->distance)) {
    spelling->best = candidate;
    spelling->distance = distance;
  }
}

bool redc_suggest_spelling(redc_checker *c, const redc_spelling *spelling) {
  if (spelling->best)
    redc_hint(c->diagnostics, "did you mean '%s'?", spelling->best);
  return spelling->best;
}

// ---- Scopes ----

redc_symbol *redc_find_symbol(const redc_checker *c, const char *name) {
  for (int i = c->symbols.count - 1; i >= 0; i--) {
    if (!strcmp(c->symbols.items[i]->name.text, name))
      return c->symbols.items[i];
  }
  return NULL;
}

redc_live_index *redc_find_index(redc_checker *c, const char *name) {
  for (int i = c->live_count - 1; i >= 0; i--) {
    if (!strcmp(c->live[i].index->name, name))
      return &c->live[i];
  }
  return NULL;
}

const char *redc_describe_symbol(const redc_symbol *symbol) {
  static const char *const kinds[] = {
      [REDC_SYMBOL_BROKEN] = "declared", [REDC_SYMBOL_TYPE] = "a type",
      [REDC_SYMBOL_CONST] = "a const",   [REDC_SYMBOL_REDUCER] = "a reducer",
      [REDC_SYMBOL_SIZE] = "a size",     [REDC_SYMBOL_VARIABLE] = "set",
  };
  static const char *const roles[] = {
      [REDC_ROLE_SCALAR] = "a scalar input",
      [REDC_ROLE_INPUT] = "an input",
      [REDC_ROLE_OUTPUT] = "an output",
      [REDC_ROLE_TEMPORARY] = "a temporary",
  };
  return symbol->kind == REDC_SYMBOL_TENSOR ? roles[symbol->tensor->role] : kinds[symbol->kind];
}

redc_symbol *redc_declare(redc_checker *c, redc_name name) {
  redc_symbol *symbol = REDC_NEW(c->arena, redc_symbol);
  symbol->name = name;
  const redc_symbol *earlier = redc_find_symbol(c, name.text);
  // Reducers are only ever called, so a kernel may use their names for its values.
  bool may_hide = earlier && earlier->kind == REDC_SYMBOL_REDUCER && (c->kernel || c->reducer);
  if (!earlier || may_hide) {
    REDC_PUSH(c->arena, c->symbols, symbol);
  } else if (!redc_has_too_many_errors(c->diagnostics)) {
    redc_error(c->diagnostics, name.location, "'%s' is already %s, on line %d", name.text,
               redc_describe_symbol(earlier), earlier->name.location.line);
    redc_hint(c->diagnostics, "each name is defined once; choose another");
  }
  return symbol;
}

// ---- Unknown names ----

// The line of a statement of this kernel or reducer that defines the name, or 0.
static int line_that_defines(const redc_checker *c, const char *name) {
  for (int i = 0; c->declaration && i < c->declaration->lines.count; i++) {
    const redc_line *line = &c->declaration->lines.items[i];
    for (int t = 0; t < line->targets.count; t++) {
      if (!strcmp(line->targets.items[t].name.text, name))
        return line->location.line;
    }
  }
  return 0;
}

static bool suggest_known_name(redc_checker *c, const char *name) {
  static const char *const constants[] = {"true", "false", "inf", "nan"};
  redc_spelling spelling = {.misspelt = name};
  for (int i = 0; i < c->live_count; i++)
    redc_offer_spelling(&spelling, c->live[i].index->name);
  for (int i = c->symbols.count - 1; i >= 0; i--)
    redc_offer_spelling(&spelling, c->symbols.items[i]->name.text);
  for (int i = 0; i < REDC_COUNT(constants); i++)
    redc_offer_spelling(&spelling, constants[i]);
  return redc_suggest_spelling(c, &spelling);
}

static bool is_newly_unknown(redc_checker *c, const char *name) {
  for (int i = 0; i < c->unknown_names.count; i++) {
    if (!strcmp(c->unknown_names.items[i], name))
      return false;
  }
  REDC_PUSH(c->arena, c->unknown_names, name);
  return true;
}

void redc_refuse_unknown(redc_checker *c, redc_name name, bool is_subscript) {
  redc_diagnostics *diagnostics = c->diagnostics;
  const char *text = name.text;
  if (!is_newly_unknown(c, text))
    return;
  int line = line_that_defines(c, text);
  if (c->reducer && redc_find_field(c->reducer, text)) {
    redc_error(diagnostics, name.location, "the field '%s' has not been set yet", text);
    redc_hint(diagnostics, "the partial results are left.%s and right.%s", text, text);
  } else if (line) {
    redc_error(diagnostics, name.location, "'%s' is used before line %d has defined it", text,
               line);
    redc_hint(diagnostics, "a statement reads only what earlier ones define");
  } else if (is_subscript) {
    redc_error(diagnostics, name.location, "the index '%s' is neither kept nor reduced", text);
    if (!suggest_known_name(c, text))
      redc_hint(diagnostics, "keep it by naming it on the left, or reduce it: sum(... for %s)",
                text);
  } else {
    redc_error(diagnostics, name.location, "unknown name '%s'", text);
    if (!suggest_known_name(c, text) && c->kernel && folded(text[0]) != text[0])
      redc_hint(diagnostics,
                "a size is declared by an extent or a stride that mentions it; for a "
                "fixed number, write 'const %s = ...' above the kernel",
                text);
  }
}

// ---- Elements ----

const char *redc_foreign_element(const char *name) {
  static const char *const spellings[REDC_ELEMENT_COUNT] = {
      [REDC_BOOL] = "boolean bool_",
      [REDC_I8] = "int8 int8_t char",
      [REDC_U8] = "uint8 uint8_t byte",
      [REDC_I16] = "int16 int16_t short",
      [REDC_U16] = "uint16 uint16_t",
      [REDC_I32] = "int32 int32_t int",
      [REDC_U32] = "uint32 uint32_t uint unsigned",
      [REDC_I64] = "int64 int64_t long",
      [REDC_U64] = "uint64 uint64_t size_t",
      [REDC_F8E4M3] = "float8_e4m3fn float8_e4m3 e4m3 fp8 f8",
      [REDC_F8E5M2] = "float8_e5m2 e5m2",
      [REDC_F16] = "float16 fp16 half",
      [REDC_BF16] = "bfloat16",
      [REDC_F32] = "float32 fp32 float",
      [REDC_F64] = "float64 fp64 double",
  };
  for (int i = 0; i < REDC_ELEMENT_COUNT; i++) {
    if (redc_is_one_of(name, spellings[i]))
      return redc_element_name((redc_element)i);
  }
  return NULL;
}

static void suggest_element(redc_checker *c, const char *name) {
  redc_spelling spelling = {.misspelt = name, .best = redc_foreign_element(name)};
  redc_text elements = redc_text_in(c->arena);
  for (int i = 0; i < REDC_ELEMENT_COUNT; i++) {
    redc_offer_spelling(&spelling, redc_element_name((redc_element)i));
    redc_append(&elements, " %s", redc_element_name((redc_element)i));
  }
  for (int i = 0; i < c->symbols.count; i++) {
    if (c->symbols.items[i]->kind == REDC_SYMBOL_TYPE)
      redc_offer_spelling(&spelling, c->symbols.items[i]->name.text);
  }
  if (!redc_suggest_spelling(c, &spelling))
    redc_hint(c->diagnostics, "the elements are%s; 'type %s = f32' names one", elements.chars,
              name);
}

bool redc_check_element(redc_checker *c, redc_name name, redc_element *element) {
  if (redc_element_named(name.text, strlen(name.text), element))
    return true;
  const redc_symbol *symbol = redc_find_symbol(c, name.text);
  if (symbol && symbol->kind == REDC_SYMBOL_TYPE) {
    *element = symbol->element;
    return true;
  }
  if ((symbol && symbol->kind == REDC_SYMBOL_BROKEN) || redc_has_too_many_errors(c->diagnostics))
    return false;
  if (symbol)
    return redc_error(c->diagnostics, name.location, "'%s' is %s, not a type", name.text,
                      redc_describe_symbol(symbol));
  redc_error(c->diagnostics, name.location, "unknown type '%s'", name.text);
  suggest_element(c, name.text);
  return false;
}
