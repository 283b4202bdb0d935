// Checks a module's structure in one walk: links, dominance, the order of ops, yields, attributes
// and names. It runs after every pass, and stops at the first error.
#include "ir/verifier.h"

#include "ir/nests.h"
#include "ir/schedule.h"
#include "ir/text.h"
#include "support/numbers.h"

#include <ctype.h>
#include <string.h>

bool redc_reject(redc_verifier *v, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const char *message = redc_format_va(v->scratch, format, arguments);
  va_end(arguments);
  return redc_error(v->diagnostics, v->op->location, "'%s' %s", redc_info(v->op->code)->spelling,
                    message);
}

// ---- Attributes and schedules ----

static bool check_range(redc_verifier *v, const redc_key *key, int lowest, int value) {
  int highest = strcmp(key->name, "cluster") ? key->highest : v->target->max_cluster;
  if (value < lowest || value > highest)
    return redc_reject(v, "has %s = %d, and sm_%d allows %d to %d", key->name, value, v->target->sm,
                       lowest, highest);
  return strcmp(key->name, "vector") != 0 || redc_is_power_of_two(value) ||
         redc_reject(v, "has vector = %d, which is not a power of two", value);
}

static bool check_attribute(redc_verifier *v, redc_attribute attribute, int value) {
  const redc_key *key = redc_attribute_key(attribute);
  if (!redc_may_carry(v->op, attribute))
    return redc_reject(v, "takes no attribute %s", key->name);
  // The plan says why a user's key cannot be met.
  bool is_constraint = v->op->code == REDC_OP_NEST && !key->words && value > 0;
  return is_constraint || check_range(v, key, 1, value);
}

static bool check_parameters(redc_verifier *v, const redc_schedule *schedule) {
  REDC_EACH_PARAMETER (parameter)
    if (!check_range(v, &parameter->key, parameter->usual,
                     redc_parameter_value(schedule, parameter)))
      return false;
  return check_range(v, redc_strategy_key(), 1, schedule->layout);
}

static bool check_bins(redc_verifier *v, const redc_schedule *schedule) {
  if (v->op->code != REDC_OP_NEST || !redc_bin_of(v->op))
    return redc_reject(v, "can be binned only if it is a nest that has a bin op");
  if (schedule->bin_count < 1 || schedule->bin_count > REDC_MAX_BINS)
    return redc_reject(v, "needs 1 to %d bins", REDC_MAX_BINS);
  for (int i = 0; i < schedule->bin_count; i++) {
    const redc_bin *bin = &schedule->bins[i];
    if (i ? bin->shortest <= bin[-1].shortest : bin->shortest != 0)
      return redc_reject(v, "needs bins whose lengths ascend from 0");
    if (bin->schedule.layout != REDC_LAYOUT_ROW && bin->schedule.layout != REDC_LAYOUT_COLUMN)
      return redc_reject(v, "needs bins of rows or columns");
    if (!check_parameters(v, &bin->schedule))
      return false;
  }
  return true;
}

static bool check_schedule(redc_verifier *v, const redc_schedule *schedule) {
  if (!schedule)
    return true;
  if (v->op->code != REDC_OP_NEST && v->op->code != REDC_OP_LAUNCH)
    return redc_reject(v, "takes no schedule");
  return check_parameters(v, schedule) &&
         (schedule->layout != REDC_LAYOUT_BINNED || check_bins(v, schedule));
}

static bool check_attributes(redc_verifier *v) {
  static const int32_t none[REDC_ATTR_COUNT];
  if (!memcmp(v->op->attributes, none, sizeof none)) // as most ops have
    return true;
  for (redc_attribute attribute = 0; attribute < REDC_ATTR_COUNT; attribute++)
    if (v->op->attributes[attribute] &&
        !check_attribute(v, attribute, v->op->attributes[attribute]))
      return false;
  return true;
}

// ---- Values ----

// The front end holds a 4-bit integer in an i32.
static bool is_well_formed(redc_type type) {
  return type.element < REDC_ELEMENT_COUNT && type.element != REDC_I4 && type.element != REDC_U4 &&
         redc_is_power_of_two(type.slots) && redc_type_bytes(type) <= REDC_MAX_TILE_BYTES &&
         !(type.is_buffer && type.slots > 1);
}

static bool is_good_constant(const redc_value *value) {
  return redc_is_constant(value) && is_well_formed(value->type) && value->type.slots == 1 &&
         !value->type.is_buffer && value->bits == redc_wrap_bits(value->type.element, value->bits);
}

static bool check_operands(redc_verifier *v) {
  const redc_op *op = v->op;
  int count = redc_info(op->code)->operand_count;
  if (count >= 0 && op->operands.count != count)
    return redc_reject(v, "takes %d operands, not %d", count, op->operands.count);
  for (int i = 0; i < op->operands.count; i++) {
    const redc_value *operand = redc_operand(op, i);
    if (!operand || (v->visible[operand->id] != operand && !is_good_constant(operand)))
      return redc_reject(v, "uses a value that is not defined before it, as operand %d", i + 1);
  }
  return true;
}

static bool check_definitions(redc_verifier *v, redc_values values, const redc_op *op,
                              const redc_region *region) {
  for (int i = 0; i < values.count; i++) {
    const redc_value *value = values.items[i];
    if (value->op != op || value->region != region)
      return redc_reject(v, "defines a value that belongs elsewhere");
    if (!is_well_formed(value->type))
      return redc_reject(v, "gives %s, but a tile has 2, 4, 8 or 16 slots in at most %d bytes",
                         redc_type_name(v->scratch, value->type), REDC_MAX_TILE_BYTES);
  }
  return true;
}

static void set_visible(redc_verifier *v, redc_values values, bool visible) {
  for (int i = 0; i < values.count; i++)
    v->visible[values.items[i]->id] = visible ? values.items[i] : NULL;
}

// ---- Names ----

static bool is_identifier(const char *name) {
  return name && *name && !isdigit((unsigned char)*name) && !name[redc_label_length(name)] &&
         !strchr(name, '.');
}

// Whether the name is new to the table.
static bool claim(redc_verifier *v, redc_name_table *table, const char *name, const void *owner) {
  void **slot = redc_name_slot(v->scratch, table, name);
  bool is_new = !*slot;
  *slot = (void *)owner;
  return is_new;
}

static bool check_name(redc_verifier *v) {
  const redc_op *op = v->op;
  bool is_signature = redc_names_result(op->code) && !redc_has(op, REDC_TRAIT_REMOVABLE);
  if (is_signature && !is_identifier(op->name))
    return redc_reject(v, "needs a name of letters, digits and '_'");
  if (is_signature && !claim(v, &v->signature, op->name, op))
    return redc_reject(v, "repeats the name %s", op->name);
  if (redc_names_result(op->code) && (!op->name || !*op->name))
    return redc_reject(v, "needs a name");
  return true;
}

static bool check_reducers_are_declared(redc_verifier *v) {
  for (int i = 0; i < v->op->reducers.count; i++) {
    const redc_reducer *reducer = v->op->reducers.items[i];
    if (reducer->kind == REDC_REDUCER_USER &&
        *redc_name_slot(v->scratch, &v->reducers, reducer->name) != reducer)
      return redc_reject(v, "uses @%s, which is not in the module", reducer->name);
  }
  return true;
}

// ---- Regions ----

// `has_work`: a variant, nest or launch came earlier in the region.
static bool check_order(redc_verifier *v, unsigned place, bool has_work) {
  const redc_op *op = v->op;
  bool is_signature = place == REDC_IN_KERNEL && op->code != REDC_OP_VARIANT &&
                      !redc_has(op, REDC_TRAIT_REMOVABLE | REDC_TRAIT_ARITHMETIC);
  if (has_work && redc_is_guard(op))
    return redc_reject(v, "must come before the variant's nests and launches");
  if (has_work && is_signature)
    return redc_reject(v, "must come before the kernel's variants");
  if (v->has_outputs && (op->code == REDC_OP_INPUT || op->code == REDC_OP_SCALAR))
    return redc_reject(v, "must come before the kernel's outputs");
  v->has_outputs |= op->code == REDC_OP_OUTPUT;
  return true;
}

static bool check_yield(redc_verifier *v, const redc_region *region, redc_values expected) {
  const redc_op *yield = region->last && region->last->code == REDC_OP_YIELD ? region->last : NULL;
  if (!yield)
    return !expected.count || redc_reject(v, "has results, so its regions must end in a yield");
  v->op = yield;
  if (yield->operands.count != expected.count)
    return redc_reject(v, "gives %d values, not %d", yield->operands.count, expected.count);
  for (int i = 0; i < expected.count; i++)
    if (!redc_same_type(redc_operand(yield, i)->type, expected.items[i]->type))
      return redc_reject(v, "gives %s as value %d, not %s",
                         redc_type_name(v->scratch, redc_operand(yield, i)->type), i + 1,
                         redc_type_name(v->scratch, expected.items[i]->type));
  return true;
}

static bool check_region_links(redc_verifier *v) {
  for (int i = 0; i < REDC_COUNT(v->op->regions); i++) {
    const redc_region *region = v->op->regions[i];
    if (i < redc_info(v->op->code)->region_count ? !region || region->parent != v->op : !!region)
      return redc_reject(v, "has a region that is not its own");
    if (region && !check_definitions(v, region->arguments, NULL, region))
      return false;
  }
  return true;
}

static bool check_region(redc_verifier *v, const redc_region *region, unsigned place, int depth);

static bool check_regions(redc_verifier *v, const redc_op *op, unsigned place, int depth) {
  if (op->regions[0] && depth == REDC_MAX_REGION_DEPTH)
    return redc_reject(v, "nests more than %d deep", REDC_MAX_REGION_DEPTH);
  place = op->code == REDC_OP_VARIANT  ? REDC_IN_VARIANT
          : op->code == REDC_OP_NEST   ? REDC_IN_NEST
          : op->code == REDC_OP_LAUNCH ? REDC_IN_LAUNCH
                                       : place;
  for (int i = 0; i < REDC_COUNT(op->regions) && op->regions[i]; i++) {
    if (!check_region(v, op->regions[i], place, depth + 1))
      return false;
    v->op = op;
    if (!redc_ranks(op) && !check_yield(v, op->regions[i], op->results))
      return false;
  }
  return true;
}

static bool check_region(redc_verifier *v, const redc_region *region, unsigned place, int depth) {
  set_visible(v, region->arguments, true);
  const redc_op *previous = NULL;
  bool has_work = false;
  for (const redc_op *op = region->first; op; previous = op, op = op->next) {
    v->op = op;
    if (op->parent != region || op->previous != previous || (!op->next && region->last != op))
      return redc_reject(v, "is not linked into its region");
    if (!check_operands(v) || !check_definitions(v, op->results, op, NULL) ||
        !check_region_links(v) || !check_attributes(v) || !check_schedule(v, op->schedule) ||
        !check_reducers_are_declared(v) || !redc_check_op_rules(v, place) || !check_name(v) ||
        !check_order(v, place, has_work) || !check_regions(v, op, place, depth))
      return false;
    has_work |= op->regions[0] != NULL;
    set_visible(v, op->results, true);
  }
  set_visible(v, region->arguments, false);
  REDC_EACH_OP (op, region) {
    set_visible(v, op->results, false);
  }
  return true;
}

// ---- The module ----

static bool reject_item(redc_verifier *v, const char *kind, const char *name,
                        const redc_region *body, const char *problem) {
  redc_location at = body->first ? body->first->location : (redc_location){0};
  return redc_error(v->diagnostics, at, "%s @%s %s", kind, name, problem);
}

static const char *reducer_problem(redc_verifier *v, const redc_reducer *reducer) {
  redc_values fields = reducer->identity, arguments = reducer->combine->arguments;
  if (!*reducer->name || reducer->name[redc_label_length(reducer->name)])
    return "needs a name of letters, digits, '_' and '.'";
  if (!claim(v, &v->reducers, reducer->name, reducer))
    return "is defined twice";
  if (!fields.count || arguments.count != 2 * fields.count)
    return "needs at least one field, and two arguments for each";
  for (int i = 0; i < arguments.count; i++) {
    const redc_value *field = fields.items[i % fields.count];
    if (!is_good_constant(field) || !redc_same_type(arguments.items[i]->type, field->type))
      return "needs a constant identity of each field's type";
  }
  const redc_op *last = reducer->combine->last;
  return last && last->code == REDC_OP_YIELD ? NULL : "must end in a yield";
}

static bool check_reducer(redc_verifier *v, const redc_reducer *reducer) {
  const char *problem = reducer->kind == REDC_REDUCER_USER ? reducer_problem(v, reducer) : NULL;
  if (problem)
    return reject_item(v, "reducer", reducer->name, reducer->combine, problem);
  return check_region(v, reducer->combine, REDC_IN_REDUCER, 1) &&
         check_yield(v, reducer->combine, reducer->identity);
}

static const char *kernel_problem(redc_verifier *v, const redc_kernel *kernel) {
  if (!is_identifier(kernel->name) || !is_identifier(kernel->symbol))
    return "needs a name and a symbol of letters, digits and '_'";
  if (!claim(v, &v->kernels, kernel->name, kernel))
    return "is defined twice";
  if (!claim(v, &v->symbols, kernel->symbol, kernel))
    return "has the same symbol as another";
  REDC_EACH_OP (op, kernel->body) {
    if (op->code == REDC_OP_VARIANT)
      return NULL;
  }
  return "has no variant";
}

static bool check_kernel(redc_verifier *v, const redc_kernel *kernel) {
  v->signature = (redc_name_table){0};
  v->has_outputs = false;
  if (!check_region(v, kernel->body, REDC_IN_KERNEL, 1))
    return false;
  const char *problem = kernel_problem(v, kernel);
  return !problem || reject_item(v, "kernel", kernel->name, kernel->body, problem);
}

bool redc_verify(const redc_module *module, redc_diagnostics *diagnostics) {
  redc_verifier v = {.diagnostics = diagnostics, .target = redc_target_for(module->sm)};
  if (!v.target)
    return redc_error(diagnostics, (redc_location){0}, "sm_%d is not a known target", module->sm);
  v.has_host = module->has_host;
  v.scratch = redc_arena_create();
  v.visible = REDC_ARRAY(v.scratch, const redc_value *, module->value_count);
  bool is_valid = true;
  for (int i = 0; is_valid && i < module->reducers.count; i++)
    is_valid = check_reducer(&v, module->reducers.items[i]);
  for (int i = 0; is_valid && i < module->kernels.count; i++)
    is_valid = check_kernel(&v, module->kernels.items[i]);
  redc_arena_destroy(v.scratch);
  return is_valid;
}
