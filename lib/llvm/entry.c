// Each launch becomes an entry point: its parameters, its launch bounds, its shared memory, and
// the host values that it uses. manifest/manifest.h gives the conventions.
#include "ir/shared_memory.h"
#include "manifest/manifest.h"
#include "llvm/host.h"

#include <string.h>

static bool is_argument(const redc_op *op) {
  return op->code == REDC_OP_INPUT || op->code == REDC_OP_OUTPUT || op->code == REDC_OP_SCALAR;
}

// All but the workspace, which comes last.
static redc_values find_parameters(redc_emitter *e) {
  redc_values parameters = {0};
  REDC_EACH_OP (op, e->kernel->body) {
    if (is_argument(op))
      REDC_PUSH(e->arena, parameters, redc_result(op));
  }
  REDC_EACH_OP (op, e->kernel->body) {
    if (op->code == REDC_OP_SIZE)
      REDC_PUSH(e->arena, parameters, redc_result(op));
  }
  return parameters;
}

static bool is_bool(redc_type type) {
  return redc_same_type(type, redc_scalar(REDC_BOOL));
}

static LLVMValueRef declare_entry(redc_emitter *e, const char *name, redc_values parameters) {
  LLVMTypeRef *types = REDC_ARRAY(e->arena, LLVMTypeRef, parameters.count + 1);
  for (int i = 0; i < parameters.count; i++) {
    redc_type type = parameters.items[i]->type;
    types[i] = is_bool(type) ? integer_type(e, 8) : redc_llvm_type(e, type);
  }
  types[parameters.count] = redc_llvm_type(e, redc_buffer(REDC_U8));
  LLVMTypeRef type = LLVMFunctionType(LLVMVoidTypeInContext(e->context), types,
                                      (unsigned)parameters.count + 1, false);
  LLVMValueRef function = LLVMAddFunction(e->module, name, type);
  LLVMSetFunctionCallConv(function, LLVMPTXKernelCallConv);
  return function;
}

static LLVMValueRef named_parameter(redc_emitter *e, int position, const char *name) {
  LLVMValueRef parameter = LLVMGetParam(e->function, (unsigned)position);
  LLVMSetValueName2(parameter, name, strlen(name));
  return parameter;
}

static void bind_parameters(redc_emitter *e, redc_values parameters) {
  for (int i = 0; i < parameters.count; i++) {
    const redc_value *parameter = parameters.items[i];
    LLVMValueRef value = named_parameter(e, i, parameter->op->name);
    if (is_bool(parameter->type))
      value = compare(e, LLVMIntNE, value, integer_like(value, 0));
    e->values[parameter->id] = value;
  }
  e->workspace = named_parameter(e, parameters.count, "workspace");
}

static void set_launch_bounds(redc_emitter *e) {
  const int32_t *attributes = e->launch->attributes;
  redc_set_function_attribute(e->function, "nvvm.reqntid",
                              redc_format(e->arena, "%d", attributes[REDC_ATTR_BLOCK]));
  if (attributes[REDC_ATTR_OCCUPANCY] > 0)
    redc_set_function_attribute(e->function, "nvvm.minctasm",
                                redc_format(e->arena, "%d", attributes[REDC_ATTR_OCCUPANCY]));
  if (attributes[REDC_ATTR_CLUSTER] > 1)
    redc_set_function_attribute(e->function, "nvvm.cluster_dim",
                                redc_format(e->arena, "%d,1,1", attributes[REDC_ATTR_CLUSTER]));
}

// One array holds all of a launch's shared buffers. No kernel's name has a `$` to clash with it.
LLVMValueRef redc_declare_shared(redc_emitter *e, const char *entry) {
  bool is_dynamic = redc_shared_is_dynamic(e->launch);
  uint64_t bytes = (uint64_t)redc_shared_bytes(e->launch);
  if (!bytes)
    return LLVMConstNull(LLVMPointerTypeInContext(e->context, REDC_SHARED_SPACE));
  LLVMTypeRef type = LLVMArrayType2(integer_type(e, 8), is_dynamic ? 0 : bytes);
  LLVMValueRef array = LLVMAddGlobalInAddressSpace(
      e->module, type, redc_format(e->arena, "%s$shared", entry), REDC_SHARED_SPACE);
  LLVMSetAlignment(array, REDC_SHARED_ALIGNMENT);
  if (!is_dynamic) {
    LLVMSetInitializer(array, LLVMGetUndef(type));
    LLVMSetLinkage(array, LLVMInternalLinkage);
  }
  return array;
}

LLVMValueRef redc_emit_buffer(redc_emitter *e, const redc_op *op) {
  if (op->code == REDC_OP_COUNTERS)
    return e->workspace;
  bool is_shared = op->code == REDC_OP_SHARED;
  LLVMValueRef offset = is_shared ? word(e, (uint64_t)redc_shared_offset(op)) : operand(e, op, 0);
  return LLVMBuildGEP2(e->builder, integer_type(e, 8), is_shared ? e->shared : e->workspace,
                       &offset, 1, op->name ? op->name : "");
}

static void need_operands(redc_emitter *e, const redc_op *op) {
  // The element count of a place in the workspace matters only to the host.
  int count = op->code == REDC_OP_WORKSPACE ? 1 : op->operands.count;
  for (int i = 0; i < count; i++)
    e->needed_by[redc_operand(op, i)->id] = e->launch;
}

// A thread has only the parameters, so it computes again the host values that its launch uses.
static void emit_host_values(redc_emitter *e) {
  REDC_WALK (op, e->launch->regions[0]) {
    need_operands(e, op);
  }
  REDC_LIST(const redc_op *) needed = {0};
  for (const redc_op *scope = e->launch; scope; scope = redc_parent_op(scope)) {
    for (const redc_op *op = scope->previous; op; op = op->previous) {
      bool is_computed = op->results.count && !is_argument(op) && op->code != REDC_OP_SIZE;
      if (is_computed && e->needed_by[redc_result(op)->id] == e->launch) {
        need_operands(e, op);
        REDC_PUSH(e->arena, needed, op);
      }
    }
  }
  while (needed.count)
    redc_emit_op(e, needed.items[--needed.count]);
}

static void emit_entry(redc_emitter *e, const redc_op *launch, redc_values parameters) {
  const char *name = redc_entry_name(e->arena, e->kernel, launch);
  e->launch = launch;
  e->function = declare_entry(e, name, parameters);
  e->shared = redc_declare_shared(e, name);
  set_launch_bounds(e);
  LLVMPositionBuilderAtEnd(e->builder,
                           LLVMAppendBasicBlockInContext(e->context, e->function, "entry"));
  bind_parameters(e, parameters);
  emit_host_values(e);
  REDC_EACH_OP (op, launch->regions[0]) {
    redc_emit_op(e, op);
  }
  LLVMBuildRetVoid(e->builder);
}

void redc_emit_kernel(redc_emitter *e, const redc_kernel *kernel) {
  e->kernel = kernel;
  redc_values parameters = find_parameters(e);
  REDC_WALK (op, kernel->body) {
    if (op->code == REDC_OP_LAUNCH)
      emit_entry(e, op, parameters);
  }
}
