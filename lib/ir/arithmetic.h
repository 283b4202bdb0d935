// What the arithmetic ops compute: one definition for constant folding and the simulator.
#ifndef REDC_IR_ARITHMETIC_H
#define REDC_IR_ARITHMETIC_H

#include "ir/ir.h"

// On the bits of scalars (support/element.h). `from` is the type of the last operand.
uint64_t redc_compute(redc_opcode code, redc_element result, redc_element from,
                      const uint64_t *operands);

#endif
