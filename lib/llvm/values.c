// How the IR's types and values look in LLVM, and calls to intrinsics and inline PTX.
#include "llvm/emitter.h"

#include <string.h>

static int word_bytes(redc_type type) {
  return redc_element_bytes(type.element) == 8 ? 8 : 4;
}

LLVMTypeRef redc_word_type(const redc_emitter *e, redc_type type) {
  return integer_type(e, 8 * word_bytes(type));
}

int redc_word_count(redc_type type) {
  return (redc_type_bytes(type) + word_bytes(type) - 1) / word_bytes(type);
}

LLVMTypeRef redc_llvm_type(const redc_emitter *e, redc_type type) {
  if (type.is_buffer)
    return LLVMPointerTypeInContext(e->context, REDC_GLOBAL_SPACE);
  if (type.slots > 1)
    return LLVMArrayType2(redc_word_type(e, type), (uint64_t)redc_word_count(type));
  switch (type.element) {
  case REDC_BOOL: return integer_type(e, 1);
  case REDC_F32: return LLVMFloatTypeInContext(e->context);
  case REDC_F64: return LLVMDoubleTypeInContext(e->context);
  default: return integer_type(e, 8 * redc_type_bytes(type));
  }
}

static LLVMTypeRef bits_type(const redc_emitter *e, redc_type scalar) {
  return integer_type(e, scalar.element == REDC_BOOL ? 1 : 8 * redc_type_bytes(scalar));
}

LLVMValueRef redc_llvm_value(const redc_emitter *e, const redc_value *value) {
  if (!redc_is_constant(value))
    return e->values[value->id];
  return LLVMConstBitCast(integer(bits_type(e, value->type), value->bits),
                          redc_llvm_type(e, value->type));
}

// Most narrow values were cut from a word, which serves as it is: extending would cost a mask.
static LLVMValueRef to_word(redc_emitter *e, LLVMValueRef bits, LLVMTypeRef word_type) {
  if (LLVMIsATruncInst(bits) && LLVMTypeOf(LLVMGetOperand(bits, 0)) == word_type)
    return LLVMGetOperand(bits, 0);
  return LLVMBuildZExt(e->builder, bits, word_type, "");
}

redc_words redc_to_words(redc_emitter *e, const redc_value *value) {
  LLVMValueRef whole = redc_llvm_value(e, value);
  redc_words words = {.count = redc_word_count(value->type)};
  if (value->type.slots == 1) {
    LLVMValueRef bits = reinterpret(e, whole, bits_type(e, value->type));
    words.items[0] = to_word(e, bits, redc_word_type(e, value->type));
    return words;
  }
  for (int i = 0; i < words.count; i++)
    words.items[i] = LLVMBuildExtractValue(e->builder, whole, (unsigned)i, "");
  return words;
}

LLVMValueRef redc_from_words(redc_emitter *e, redc_type type, redc_words words) {
  if (type.slots > 1) {
    LLVMValueRef tile = LLVMGetPoison(redc_llvm_type(e, type));
    for (int i = 0; i < words.count; i++)
      tile = LLVMBuildInsertValue(e->builder, tile, words.items[i], (unsigned)i, "");
    return tile;
  }
  if (type.element == REDC_BOOL)
    return compare(e, LLVMIntNE, with_integer(e, LLVMAnd, words.items[0], 0xFF), word(e, 0));
  return reinterpret(e, resize(e, words.items[0], 8 * redc_type_bytes(type)),
                     redc_llvm_type(e, type));
}

static LLVMValueRef join_words(redc_emitter *e, LLVMValueRef low, LLVMValueRef high) {
  if (e->thread) { // a host's optimiser would take a shift and an `or` apart, and repeat additions
    LLVMValueRef pair = LLVMGetPoison(LLVMVectorType(integer_type(e, 32), 2));
    pair = LLVMBuildInsertElement(e->builder, pair, low, word(e, 0), "");
    return reinterpret(e, LLVMBuildInsertElement(e->builder, pair, high, word(e, 1), ""),
                       integer_type(e, 64));
  }
  LLVMValueRef shifted = with_integer(e, LLVMShl, resize(e, high, 64), 32);
  return binary(e, LLVMOr, resize(e, low, 64), shifted);
}

redc_words redc_regroup_words(redc_emitter *e, redc_words words, LLVMTypeRef word_type) {
  if (LLVMTypeOf(words.items[0]) == word_type)
    return words;
  redc_words result = {0};
  for (int i = 0; i < words.count; i++) {
    if (LLVMGetIntTypeWidth(word_type) == 32) {
      result.items[result.count++] = resize(e, words.items[i], 32);
      result.items[result.count++] = resize(e, with_integer(e, LLVMLShr, words.items[i], 32), 32);
    } else if (i % 2) {
      result.items[result.count++] = join_words(e, words.items[i - 1], words.items[i]);
    }
  }
  return result;
}

LLVMValueRef redc_call_intrinsic(redc_emitter *e, const char *name, redc_llvm_arguments arguments) {
  unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
  size_t overloads = LLVMIntrinsicIsOverloaded(id) ? 1 : 0;
  LLVMTypeRef overload = overloads ? LLVMTypeOf(arguments.items[0]) : NULL;
  LLVMValueRef callee = LLVMGetIntrinsicDeclaration(e->module, id, &overload, overloads);
  return LLVMBuildCall2(e->builder, LLVMGlobalGetValueType(callee), callee, arguments.items,
                        (unsigned)arguments.count, "");
}

LLVMValueRef redc_call_assembly(redc_emitter *e, LLVMTypeRef result, const char *text,
                                const char *constraints, redc_llvm_arguments arguments) {
  LLVMTypeRef *parameters = REDC_ARRAY(e->arena, LLVMTypeRef, arguments.count);
  for (int i = 0; i < arguments.count; i++)
    parameters[i] = LLVMTypeOf(arguments.items[i]);
  LLVMTypeRef type = LLVMFunctionType(result, parameters, (unsigned)arguments.count, false);
  bool has_effects = strstr(constraints, "~{memory}") != NULL;
  LLVMValueRef callee = LLVMGetInlineAsm(type, text, strlen(text), constraints, strlen(constraints),
                                         has_effects, false, LLVMInlineAsmDialectATT, false);
  return LLVMBuildCall2(e->builder, type, callee, arguments.items, (unsigned)arguments.count, "");
}
