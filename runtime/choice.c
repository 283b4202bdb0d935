// Terms compute as the IR does, and remember whether an i64 wrapped on the way. No shape, grid or
// workspace may come from such a value, and no guard holds on one.
#include "runtime/choice.h"

#include "ir/arithmetic.h"
#include "runtime/overlap.h"

#include <inttypes.h>

#define LARGEST_SIZE (INT64_C(1) << 48)

enum { WORKSPACE_ALIGNMENT = 16 };

// ---- Terms ----

static bool overflows(const redc_term *term, const uint64_t *operands) {
  int64_t a = (int64_t)operands[0], b = (int64_t)operands[1], exact = 0;
  if (term->element != REDC_I64)
    return false;
  switch (term->code) {
  case REDC_OP_ADD: return __builtin_add_overflow(a, b, &exact);
  case REDC_OP_SUB: return __builtin_sub_overflow(a, b, &exact);
  case REDC_OP_MUL: return __builtin_mul_overflow(a, b, &exact);
  case REDC_OP_SHL: return __builtin_mul_overflow(a, UINT64_C(1) << (b & 63), &exact);
  default: return false;
  }
}

static uint64_t compute(const redc_choice *c, const redc_term *term, bool *overflowed) {
  uint64_t operands[REDC_COUNT(term->operands)] = {0};
  for (int i = 0; i < term->operand_count; i++) {
    operands[i] = c->bits[term->operands[i]];
    bool is_ignored = term->code == REDC_OP_SELECT && i == (operands[0] ? 2 : 1);
    *overflowed |= !is_ignored && c->overflowed[term->operands[i]];
  }
  *overflowed |= overflows(term, operands);
  return redc_compute(term->code, term->element, term->from, operands);
}

static uint64_t scalar_bits(const redc_request *request, int position) {
  const redc_manifest_argument *scalar = &request->kernel->arguments.items[position];
  if (!request->arguments || !request->arguments[position].data)
    return scalar->default_bits;
  uint64_t bits = 0;
  memcpy(&bits, request->arguments[position].data, (size_t)redc_element_bytes(scalar->element));
  return redc_wrap_bits(scalar->element, bits);
}

static void evaluate_next(redc_choice *c) {
  const redc_manifest_scope *common = &c->request->kernel->common;
  int at = c->known++, past_common = at - common->terms.count;
  const redc_term *term =
      past_common < 0 ? &common->terms.items[at] : &c->variant->terms.items[past_common];
  c->overflowed[at] = false;
  switch (term->kind) {
  case REDC_TERM_CONSTANT: c->bits[at] = term->bits; break;
  case REDC_TERM_SIZE: c->bits[at] = (uint64_t)c->request->sizes[term->position]; break;
  case REDC_TERM_SCALAR: c->bits[at] = scalar_bits(c->request, term->position); break;
  case REDC_TERM_ARITHMETIC: c->bits[at] = compute(c, term, &c->overflowed[at]); break;
  }
}

// The reader has bounded every term and rank, which the analyzer cannot see.
// NOLINTBEGIN(clang-analyzer-security.ArrayBound)
static uint64_t bits_of(redc_choice *c, int term) {
  while (c->known <= term)
    evaluate_next(c);
  return c->bits[term];
}

// A value that overflowed is too large for any purpose.
static int64_t integer_of(redc_choice *c, int term) {
  int64_t value = (int64_t)bits_of(c, term);
  return c->overflowed[term] ? INT64_MAX : value;
}

static bool is_size(int64_t value) {
  return value >= 0 && value <= LARGEST_SIZE;
}

// ---- Sizes and tensors ----

static bool begin(redc_choice *c, const redc_request *request, redc_runtime_error *error) {
  const redc_runtime_kernel *kernel = request->kernel;
  c->request = request;
  c->error = error;
  c->variant = &kernel->common;
  c->known = 0;
  if (request->size_count != kernel->sizes.count)
    return redc_runtime_fail(error, "'%s' takes %d sizes, not %d", kernel->name,
                             kernel->sizes.count, request->size_count);
  for (int i = 0; i < kernel->sizes.count; i++)
    if (!is_size(request->sizes[i]))
      return redc_runtime_fail(error, "size %s is %" PRId64 ", outside 0 to 2^48",
                               kernel->sizes.items[i], request->sizes[i]);
  return true;
}

static bool check_requirements(redc_choice *c) {
  const redc_runtime_kernel *kernel = c->request->kernel;
  for (int i = 0; i < kernel->requirements.count; i++)
    if (!bits_of(c, kernel->requirements.items[i].condition))
      return redc_runtime_fail(c->error, "a requirement of '%s' fails: %s", kernel->name,
                               kernel->requirements.items[i].message);
  return true;
}

static bool measure_span(redc_choice *c, const redc_manifest_argument *tensor, redc_footprint *f) {
  int64_t span = 1;
  for (int axis = 0; axis < f->rank; axis++) {
    int64_t stride = f->extents[axis] > 1 ? integer_of(c, tensor->strides[axis]) : 0, reach = 0;
    if (stride < 0)
      return redc_runtime_fail(c->error, "'%s' has the negative stride %" PRId64 " on axis %d",
                               tensor->declared.name, stride, axis);
    if (__builtin_mul_overflow(stride, f->extents[axis] - 1, &reach) ||
        reach >= LARGEST_SIZE - span)
      return redc_runtime_fail(c->error, "'%s' is too large: it spans 2^48 elements or more",
                               tensor->declared.name);
    f->strides[axis] = stride;
    span += reach;
  }
  f->bytes = span * f->element_bytes;
  return true;
}

// A scalar's footprint is empty.
static bool measure(redc_choice *c, int position, redc_footprint *f) {
  const redc_manifest_argument *tensor = &c->request->kernel->arguments.items[position];
  *f = (redc_footprint){.element_bytes = redc_element_bytes(tensor->element),
                        .rank = tensor->declared.rank};
  if (c->request->arguments)
    f->address = (uintptr_t)c->request->arguments[position].data;
  bool is_empty = tensor->declared.role == REDC_RUNTIME_SCALAR;
  for (int axis = 0; axis < f->rank; axis++) {
    f->extents[axis] = integer_of(c, tensor->extents[axis]);
    if (!is_size(f->extents[axis]))
      return redc_runtime_fail(c->error, "the extent of '%s' on axis %d is %s",
                               tensor->declared.name, axis,
                               f->extents[axis] < 0 ? "negative" : "above 2^48");
    is_empty |= !f->extents[axis];
  }
  return is_empty || measure_span(c, tensor, f);
}

// A stride that is never taken may be anything, as it is in NumPy and PyTorch.
static bool check_shape(redc_choice *c, const char *name, const redc_runtime_argument *given,
                        const redc_footprint *f) {
  if (given->rank != f->rank)
    return redc_runtime_fail(c->error, "'%s' has %d axes, but the kernel takes %d", name,
                             given->rank, f->rank);
  for (int axis = 0; axis < f->rank; axis++)
    if (given->extents[axis] != f->extents[axis])
      return redc_runtime_fail(
          c->error, "'%s' has extent %" PRId64 " on axis %d, but these sizes need %" PRId64, name,
          given->extents[axis], axis, f->extents[axis]);
  int64_t dense = 1;
  for (int axis = f->rank - 1; f->bytes && axis >= 0; axis--) {
    int64_t stride = given->strides ? given->strides[axis] : dense;
    if (f->extents[axis] > 1 && stride != f->strides[axis])
      return redc_runtime_fail(
          c->error, "'%s' has stride %" PRId64 " on axis %d, but these sizes need %" PRId64, name,
          stride, axis, f->strides[axis]);
    if (__builtin_mul_overflow(dense, f->extents[axis], &dense))
      dense = INT64_MAX;
  }
  return true;
}

// NOLINTEND(clang-analyzer-security.ArrayBound)

static bool check_argument(redc_choice *c, int position) {
  const redc_runtime_parameter *declared = &c->request->kernel->arguments.items[position].declared;
  const redc_runtime_argument *given = &c->request->arguments[position];
  const char *name = declared->name;
  if (declared->role == REDC_RUNTIME_SCALAR)
    return given->data || declared->has_default ||
           redc_runtime_fail(c->error, "'%s' needs a value: it has no default", name);
  redc_footprint f;
  if (!measure(c, position, &f) || (given->extents && !check_shape(c, name, given, &f)))
    return false;
  if (f.bytes && !f.address)
    return redc_runtime_fail(c->error, "'%s' is null, but not empty", name);
  if (f.bytes && f.address % (uint64_t)f.element_bytes)
    return redc_runtime_fail(c->error, "'%s' is at 0x%" PRIx64 ", which is not aligned for %s",
                             name, f.address, declared->element);
  if (declared->role == REDC_RUNTIME_OUTPUT && redc_overlaps_itself(&f))
    return redc_runtime_fail(c->error, "the strides of output '%s' make it overlap itself", name);
  return true;
}

// ---- Overlap, once every argument has been measured without an error ----

static bool may_overwrite(const redc_runtime_kernel *kernel, int output, int input) {
  for (int i = 0; i < kernel->overwrites.count; i++)
    if (kernel->overwrites.items[i].output == output && kernel->overwrites.items[i].input == input)
      return true;
  return false;
}

static bool check_output_overlap(redc_choice *c, int position) {
  const redc_runtime_kernel *kernel = c->request->kernel;
  redc_footprint output, other;
  measure(c, position, &output);
  for (int i = 0; i < kernel->arguments.count; i++) {
    if (i == position || !measure(c, i, &other) || !redc_overlaps(&output, &other))
      continue;
    bool overwrites = may_overwrite(kernel, position, i);
    if (!overwrites || output.address != other.address)
      return redc_runtime_fail(c->error, "output '%s' overlaps '%s'%s",
                               kernel->arguments.items[position].declared.name,
                               kernel->arguments.items[i].declared.name,
                               overwrites ? ", and may only start at the same address" : "");
  }
  return true;
}

static bool check_arguments(redc_choice *c) {
  const redc_runtime_kernel *kernel = c->request->kernel;
  for (int i = 0; i < kernel->arguments.count; i++)
    if (!check_argument(c, i))
      return false;
  for (int i = 0; i < kernel->arguments.count; i++)
    if (kernel->arguments.items[i].declared.role == REDC_RUNTIME_OUTPUT &&
        !check_output_overlap(c, i))
      return false;
  return true;
}

// ---- Variants ----

// Makes it the choice's variant, whether or not its guards hold.
static bool try_variant(redc_choice *c, const redc_manifest_scope *variant) {
  int common_terms = c->request->kernel->common.terms.count;
  c->known = c->known < common_terms ? c->known : common_terms;
  c->variant = variant;
  for (int i = 0; i < variant->guards.count; i++)
    if (integer_of(c, variant->guards.items[i]) != 1)
      return false;
  return true;
}

static bool is_aligned(const redc_choice *c) {
  for (int i = 0; i < c->variant->alignments.count; i++) {
    redc_manifest_alignment wanted = c->variant->alignments.items[i];
    if ((uintptr_t)c->request->arguments[wanted.argument].data % (uintptr_t)wanted.bytes)
      return false;
  }
  return true;
}

static bool choose_variant(redc_choice *c) {
  const redc_runtime_kernel *kernel = c->request->kernel;
  for (int i = 0; i < kernel->variants.count; i++)
    if (try_variant(c, &kernel->variants.items[i]) && is_aligned(c))
      return true;
  return redc_runtime_fail(c->error, "no variant of '%s' takes these sizes and addresses",
                           kernel->name);
}

static bool check_grids(redc_choice *c) {
  for (int i = 0; i < c->variant->launches.count; i++) {
    const redc_manifest_launch *launch = &c->variant->launches.items[i];
    int64_t grid = integer_of(c, launch->grid);
    if (grid > INT32_MAX)
      return redc_runtime_fail(c->error,
                               "these sizes are too large: %s would need more than 2^31 - 1 blocks",
                               launch->entry);
    if (grid < 0 || grid % launch->cluster)
      return redc_runtime_fail(c->error, "%s cannot have %" PRId64 " blocks in clusters of %d",
                               launch->entry, grid, launch->cluster);
  }
  return true;
}

// ---- The workspace ----

static bool grow_for_scope(redc_choice *c, const redc_manifest_scope *scope, int64_t *bytes) {
  if (scope->uses_counters && *bytes < REDC_COUNTER_BYTES)
    *bytes = REDC_COUNTER_BYTES;
  for (int i = 0; i < scope->temporaries.count; i++) {
    redc_manifest_temporary temporary = scope->temporaries.items[i];
    int64_t offset = integer_of(c, temporary.offset), count = integer_of(c, temporary.count);
    if (!is_size(offset) || !is_size(count))
      return redc_runtime_fail(c->error,
                               "with these sizes, a temporary of '%s' lies outside 0 to 2^48",
                               c->request->kernel->name);
    int64_t end = offset + count * redc_element_bytes(temporary.element);
    *bytes = end > *bytes ? end : *bytes;
  }
  return true;
}

static bool grow_for_variant(redc_choice *c, int64_t *bytes) {
  return grow_for_scope(c, &c->request->kernel->common, bytes) &&
         grow_for_scope(c, c->variant, bytes);
}

static bool check_workspace(redc_choice *c) {
  const redc_request *request = c->request;
  redc_footprint used = {(uintptr_t)request->workspace, 1, 1, .strides = {1}}, tensor;
  if (!grow_for_variant(c, &used.bytes))
    return false;
  used.extents[0] = used.bytes;
  size_t given = request->workspace ? request->workspace_bytes : 0;
  if (given < (size_t)used.bytes)
    return redc_runtime_fail(c->error, "the workspace has %zu bytes, but these sizes need %" PRId64,
                             given, used.bytes);
  if (used.bytes && used.address % WORKSPACE_ALIGNMENT)
    return redc_runtime_fail(c->error, "the workspace is not aligned to %d bytes",
                             WORKSPACE_ALIGNMENT);
  for (int i = 0; used.bytes && i < request->argument_count; i++)
    if (measure(c, i, &tensor) && redc_overlaps(&used, &tensor))
      return redc_runtime_fail(c->error, "the workspace overlaps '%s'",
                               request->kernel->arguments.items[i].declared.name);
  return true;
}

bool redc_choose(const redc_request *request, redc_choice *choice, redc_runtime_error *error) {
  const redc_runtime_kernel *kernel = request->kernel;
  if (request->argument_count != kernel->arguments.count)
    return redc_runtime_fail(error, "'%s' takes %d arguments, not %d", kernel->name,
                             kernel->arguments.count, request->argument_count);
  return begin(choice, request, error) && check_arguments(choice) && check_requirements(choice) &&
         choose_variant(choice) && check_grids(choice) && check_workspace(choice);
}

bool redc_measure_workspace(const redc_request *request, size_t *bytes, redc_runtime_error *error) {
  const redc_runtime_kernel *kernel = request->kernel;
  redc_choice choice;
  redc_footprint tensor;
  if (!begin(&choice, request, error))
    return false;
  for (int i = 0; i < kernel->arguments.count; i++)
    if (!measure(&choice, i, &tensor))
      return false;
  int64_t most = 0;
  for (int i = 0; i < kernel->variants.count; i++) {
    if (!try_variant(&choice, &kernel->variants.items[i]))
      continue;
    if (!grow_for_variant(&choice, &most))
      return false;
    if (!choice.variant->alignments.count)
      break;
  }
  *bytes = (size_t)most;
  return true;
}
