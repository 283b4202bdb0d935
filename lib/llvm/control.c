// Sends each op to the file that emits it, and turns `for` and `if` into blocks and phis.
#include "llvm/emitter.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

// The end of a block, and the values that leave it.
typedef struct {
  LLVMBasicBlockRef block;
  redc_values values;
} edge;

static LLVMBasicBlockRef create_block(redc_emitter *e, const char *name) {
  return LLVMCreateBasicBlockInContext(e->context, name);
}

static void start_block(redc_emitter *e, LLVMBasicBlockRef block) {
  LLVMAppendExistingBasicBlock(e->function, block);
  LLVMPositionBuilderAtEnd(e->builder, block);
}

static edge emit_region(redc_emitter *e, const redc_region *region) {
  redc_values yielded = {0};
  REDC_EACH_OP (op, region) {
    if (op->code == REDC_OP_YIELD)
      yielded = op->operands;
    else
      redc_emit_op(e, op);
  }
  return (edge){LLVMGetInsertBlock(e->builder), yielded};
}

static void create_phis(redc_emitter *e, redc_values merged) {
  for (int i = 0; i < merged.count; i++)
    e->values[merged.items[i]->id] =
        LLVMBuildPhi(e->builder, redc_llvm_type(e, merged.items[i]->type), "");
}

static void feed_phis(redc_emitter *e, redc_values merged, edge from) {
  for (int i = 0; i < from.values.count; i++) {
    LLVMValueRef value = redc_llvm_value(e, from.values.items[i]);
    LLVMAddIncoming(e->values[merged.items[i]->id], &value, &from.block, 1);
  }
}

static void merge_results(redc_emitter *e, const redc_op *op, edge first, edge second) {
  create_phis(e, op->results);
  feed_phis(e, op->results, first);
  feed_phis(e, op->results, second);
}

static edge emit_arm(redc_emitter *e, const redc_region *region, LLVMBasicBlockRef start,
                     LLVMBasicBlockRef after) {
  start_block(e, start);
  edge end = emit_region(e, region);
  LLVMBuildBr(e->builder, after);
  return end;
}

static void emit_if(redc_emitter *e, const redc_op *op) {
  bool has_else = op->regions[1]->first != NULL;
  LLVMBasicBlockRef then = create_block(e, "then"), after = create_block(e, "endif");
  LLVMBasicBlockRef otherwise = has_else ? create_block(e, "else") : after;
  LLVMBuildCondBr(e->builder, operand(e, op, 0), then, otherwise);
  edge first = emit_arm(e, op->regions[0], then, after);
  edge second = has_else ? emit_arm(e, op->regions[1], otherwise, after) : (edge){0};
  start_block(e, after);
  merge_results(e, op, first, second);
}

// The schedule has said how far to unroll; ptxas would multiply that, and the registers with it.
static void forbid_unrolling(redc_emitter *e, LLVMValueRef back_branch) {
  const char *key = "llvm.loop.unroll.disable", *kind = "llvm.loop";
  LLVMMetadataRef name = LLVMMDStringInContext2(e->context, key, strlen(key));
  LLVMMetadataRef fields[] = {LLVMTemporaryMDNode(e->context, NULL, 0),
                              LLVMMDNodeInContext2(e->context, &name, 1)};
  LLVMMetadataRef loop = LLVMMDNodeInContext2(e->context, fields, 2);
  LLVMMetadataReplaceAllUsesWith(fields[0], loop); // a loop's node names itself
  LLVMSetMetadata(back_branch, LLVMGetMDKindIDInContext(e->context, kind, (unsigned)strlen(kind)),
                  LLVMMetadataAsValue(e->context, loop));
}

// A trip is followed by another if its index is below this: end - step, which must not wrap.
static LLVMValueRef emit_last_start(redc_emitter *e, const redc_op *op) {
  const redc_value *step = redc_operand(op, 2);
  LLVMValueRef end = operand(e, op, 1);
  LLVMValueRef floor = integer(LLVMTypeOf(end), redc_lowest_bits(step->type.element) + step->bits);
  LLVMValueRef raised = choose(e, compare(e, LLVMIntSGT, end, floor), end, floor);
  return binary(e, LLVMSub, raised, operand(e, op, 2));
}

// The test stands at the bottom, so that a trip with no `if` in it is one block.
static void emit_for(redc_emitter *e, const redc_op *op) {
  redc_values arguments = op->regions[0]->arguments;
  redc_values carried = redc_slice(arguments, 1, arguments.count - 1);
  edge entry = {LLVMGetInsertBlock(e->builder), redc_slice(op->operands, 3, carried.count)};
  LLVMBasicBlockRef loop = create_block(e, "for"), after = create_block(e, "endfor");
  LLVMValueRef begin = operand(e, op, 0), last_start = emit_last_start(e, op);
  LLVMBuildCondBr(e->builder, compare(e, LLVMIntSLT, begin, operand(e, op, 1)), loop, after);

  start_block(e, loop);
  create_phis(e, arguments);
  edge back = emit_region(e, op->regions[0]);
  LLVMValueRef index = redc_llvm_value(e, arguments.items[0]);
  LLVMValueRef again = compare(e, LLVMIntSLT, index, last_start);
  LLVMValueRef next = binary(e, LLVMAdd, index, operand(e, op, 2));
  forbid_unrolling(e, LLVMBuildCondBr(e->builder, again, loop, after));
  LLVMAddIncoming(index, (LLVMValueRef[]){begin, next},
                  (LLVMBasicBlockRef[]){entry.block, back.block}, 2);
  feed_phis(e, carried, entry);
  feed_phis(e, carried, back);

  start_block(e, after);
  merge_results(e, op, entry, back);
}

static LLVMValueRef emit_arithmetic(redc_emitter *e, const redc_op *op) {
  redc_type type = redc_operand(op, 0)->type;
  if (type.slots > 1)
    return redc_emit_tile_op(e, op);
  return redc_is_float(type.element) ? redc_emit_float_op(e, op) : redc_emit_integer_op(e, op);
}

// LLVM makes two selects of one whose condition is an `and` or an `or` with no other use. A GPU
// joins conditions as it compares, so that only costs an instruction.
static LLVMValueRef emit_select(redc_emitter *e, const redc_op *op) {
  LLVMValueRef condition = operand(e, op, 0);
  if (LLVMIsABinaryOperator(condition) && !LLVMGetFirstUse(condition))
    condition = redc_call_assembly(e, LLVMTypeOf(condition), "mov.pred $0, $1;", "=b,b",
                                   ARGUMENTS(condition));
  return choose(e, condition, operand(e, op, 1), operand(e, op, 2));
}

static LLVMValueRef emit_simple_op(redc_emitter *e, const redc_op *op) {
  switch (op->code) {
  case REDC_OP_SELECT: return emit_select(e, op);
  case REDC_OP_CAST: return redc_emit_cast(e, op);
  case REDC_OP_PHILOX: return redc_emit_philox(e, op);
  case REDC_OP_WORKSPACE:
  case REDC_OP_COUNTERS:
  case REDC_OP_SHARED: return redc_emit_buffer(e, op);
  case REDC_OP_BITCAST:
  case REDC_OP_TILE:
  case REDC_OP_EXTRACT:
  case REDC_OP_OPAQUE:
  case REDC_OP_ADD_ACROSS: return redc_emit_tile_op(e, op);
  case REDC_OP_ADDRESS:
  case REDC_OP_LOAD:
  case REDC_OP_STORE:
  case REDC_OP_STORE_REMOTE:
  case REDC_OP_MBARRIER_INIT:
  case REDC_OP_MBARRIER_SEND:
  case REDC_OP_MBARRIER_WAIT:
  case REDC_OP_PREFETCH:
  case REDC_OP_PUBLISH:
  case REDC_OP_POLL:
  case REDC_OP_TICKET: return redc_emit_memory_op(e, op);
  default:
    if (redc_is_atomic(op))
      return redc_emit_memory_op(e, op);
    return redc_has(op, REDC_TRAIT_ARITHMETIC) ? emit_arithmetic(e, op)
                                               : redc_emit_machine_op(e, op);
  }
}

void redc_emit_op(redc_emitter *e, const redc_op *op) {
  if (op->code == REDC_OP_FOR)
    emit_for(e, op);
  else if (op->code == REDC_OP_IF)
    emit_if(e, op);
  else if (op->code == REDC_OP_CALL)
    redc_emit_host_call(e, op);
  else if (op->results.count)
    e->values[redc_result(op)->id] = emit_simple_op(e, op);
  else
    emit_simple_op(e, op);
}
