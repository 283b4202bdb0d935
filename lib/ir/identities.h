// The rules by which an op equals a constant or a value that already exists.
#ifndef REDC_IR_IDENTITIES_H
#define REDC_IR_IDENTITIES_H

#include "ir/ir.h"

// Null if no rule applies. A commuting op's constant is expected on the right.
redc_value *redc_simpler_value(redc_module *module, redc_opcode code, redc_type type,
                               redc_values operands);

#endif
