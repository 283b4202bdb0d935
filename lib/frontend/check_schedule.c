// Schedules as written. Whether one can be met on a target is for the planner to say.
#include "frontend/checker.h"

#include <string.h>

typedef int32_t schedule[REDC_ATTR_COUNT];

typedef struct {
  redc_attribute attribute;
  int highest;
} schedule_key;

static const schedule_key keys[] = {
    {REDC_ATTR_VECTOR, REDC_MAX_TILE_BYTES},
    {REDC_ATTR_UNROLL, 64},
    {REDC_ATTR_THREADS, REDC_MAX_BLOCK},
    {REDC_ATTR_ROWS, REDC_MAX_BLOCK},
    {REDC_ATTR_BLOCKS, 65536},
    {REDC_ATTR_CLUSTER, 16},
    {REDC_ATTR_WARP, REDC_WARP_SHARED},
};

static const schedule_key *check_key(redc_checker *c, redc_name name) {
  redc_spelling spelling = {.misspelt = name.text};
  for (int i = 0; i < REDC_COUNT(keys); i++) {
    if (!strcmp(redc_attribute_name(keys[i].attribute), name.text))
      return &keys[i];
    redc_offer_spelling(&spelling, redc_attribute_name(keys[i].attribute));
  }
  redc_error(c->diagnostics, name.location, "a schedule has no key '%s'", name.text);
  if (!redc_suggest_spelling(c, &spelling))
    redc_hint(c->diagnostics, "its keys are vector, unroll, threads, rows, blocks, cluster, warp");
  return NULL;
}

// This and the next give 0 after an error.
static int check_warp_method(redc_checker *c, const redc_node *node) {
  for (int method = REDC_WARP_REDUX; method <= REDC_WARP_SHARED; method++) {
    if (node->kind == REDC_NODE_NAME &&
        !strcmp(redc_attribute_word(REDC_ATTR_WARP, method), node->text))
      return method;
  }
  redc_error(c->diagnostics, node->location, "'warp' must be redux, shuffle or shared");
  return 0;
}

static int check_count(redc_checker *c, const schedule_key *key, const redc_node *node) {
  const redc_expr *value = redc_check_constant(c, node, "a value in a schedule");
  if (!value)
    return 0;
  bool is_vector = key->attribute == REDC_ATTR_VECTOR;
  if (redc_is_integer(value->type) && value->bits >= 1 && value->bits <= (uint64_t)key->highest &&
      !(is_vector && value->bits & (value->bits - 1)))
    return (int)value->bits;
  redc_error(c->diagnostics, node->location, "'%s' must be %s from 1 to %d",
             redc_attribute_name(key->attribute), is_vector ? "a power of two" : "an integer",
             key->highest);
  return 0;
}

static void check_settings(redc_checker *c, const redc_line *line, schedule settings) {
  for (int i = 0; i < line->settings.count && !redc_has_too_many_errors(c->diagnostics); i++) {
    const redc_setting_syntax *setting = &line->settings.items[i];
    const schedule_key *key = check_key(c, setting->key);
    if (!key)
      continue;
    if (settings[key->attribute])
      redc_error(c->diagnostics, setting->key.location, "'%s' is set twice", setting->key.text);
    settings[key->attribute] = key->attribute == REDC_ATTR_WARP
                                   ? check_warp_method(c, setting->value)
                                   : check_count(c, key, setting->value);
  }
}

static redc_statement *check_scheduled(redc_checker *c, redc_name name) {
  const redc_symbol *symbol = redc_find_symbol(c, name.text);
  if (!symbol)
    redc_refuse_unknown(c, name, false);
  if (!symbol || symbol->kind == REDC_SYMBOL_BROKEN)
    return NULL;
  if (!symbol->tensor || symbol->tensor->role < REDC_ROLE_OUTPUT)
    return REDC_REFUSE(c, name.location, "'%s' is %s, which no statement defines", name.text,
                       redc_describe_symbol(symbol));
  for (int i = 0; i < c->kernel->statements.count; i++) {
    redc_statement *statement = c->kernel->statements.items[i];
    for (int t = 0; t < statement->targets.count; t++) {
      if (statement->targets.items[t].tensor == symbol->tensor)
        return statement;
    }
  }
  return NULL; // its statement had an error
}

static bool check_block(redc_checker *c, const schedule settings, redc_location at) {
  int threads = settings[REDC_ATTR_THREADS], rows = settings[REDC_ATTR_ROWS];
  return threads * rows <= REDC_MAX_BLOCK ||
         redc_error(c->diagnostics, at,
                    "%d rows of %d threads make a block of %d, but one holds at most %d threads",
                    rows, threads, threads * rows, REDC_MAX_BLOCK);
}

static void inherit(schedule own, const schedule shared) {
  for (int i = 0; i < REDC_ATTR_COUNT; i++)
    own[i] = own[i] ? own[i] : shared[i];
}

static bool is_schedule(const redc_checker *c, const redc_line *line) {
  return line->kind == REDC_LINE_SCHEDULE && !line->is_broken &&
         !redc_has_too_many_errors(c->diagnostics);
}

void redc_check_schedules(redc_checker *c) {
  const redc_line *lines = c->declaration->lines.items;
  int line_count = c->declaration->lines.count;
  schedule shared = {0};
  for (int i = 0; i < line_count; i++) {
    if (!is_schedule(c, &lines[i]))
      continue;
    redc_name name = lines[i].scheduled;
    redc_statement *statement = name.text ? check_scheduled(c, name) : NULL;
    int32_t *settings = statement ? statement->schedule : name.text ? (schedule){0} : shared;
    check_settings(c, &lines[i], settings);
    if (!check_block(c, settings, lines[i].location))
      settings[REDC_ATTR_ROWS] = 1;
  }
  bool fits = true;
  for (int i = 0; i < c->kernel->statements.count; i++) {
    redc_statement *statement = c->kernel->statements.items[i];
    inherit(statement->schedule, shared);
    fits = fits && check_block(c, statement->schedule, statement->location);
  }
}
