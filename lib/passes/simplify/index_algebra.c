#include "passes/simplify/index_algebra.h"

#include "support/numbers.h"

static redc_value *number(const redc_algebra *algebra, int64_t value) {
  return redc_constant(algebra->module, REDC_I64, (uint64_t)value);
}

static redc_value *build(const redc_algebra *algebra, redc_opcode code, redc_value *left,
                         redc_value *right) {
  return algebra->build(algebra->context, code, left, right);
}

static redc_value *build_term(const redc_algebra *algebra, redc_term term) {
  redc_value *product = term.atoms[0];
  for (int i = 1; i < term.degree; i++)
    product = build(algebra, REDC_OP_MUL, product, term.atoms[i]);
  return build(algebra, REDC_OP_MUL, product, number(algebra, term.coefficient));
}

static bool is_of_sizes(redc_term term) {
  for (int i = 0; i < term.degree; i++)
    if (!redc_is_of_sizes(term.atoms[i]))
      return false;
  return true;
}

// What sizes alone add comes last, like the constant. The loads of an unrolled trip then share all
// that varies by thread, and do not each keep an offset of their own in registers.
static redc_value *build_polynomial(const redc_algebra *algebra, redc_polynomial p) {
  redc_value *sums[2] = {number(algebra, 0), number(algebra, 0)};
  for (int i = 0; i < p.count; i++) {
    redc_value **sum = &sums[is_of_sizes(p.terms[i])];
    *sum = build(algebra, REDC_OP_ADD, *sum, build_term(algebra, p.terms[i]));
  }
  return build(algebra, REDC_OP_ADD, build(algebra, REDC_OP_ADD, sums[0], sums[1]),
               number(algebra, p.constant));
}

static redc_polynomial plus(const redc_algebra *algebra, redc_polynomial p, int64_t scale,
                            redc_polynomial q) {
  return redc_add_scaled(algebra->module->arena, p, scale, q);
}

// ---- Adjacent digits ----

static bool is_radix(const redc_algebra *algebra, redc_value *divisor) {
  redc_range range = redc_range_of(algebra->facts, divisor);
  return range.low > 0 && range.high <= INT32_MAX;
}

// Whether `high` is `x // a % b`, where `low` is `x % a`. Either may have taken in more digits.
static bool is_next_digit(const redc_algebra *algebra, const redc_op *low, const redc_op *high) {
  redc_polynomial place = redc_constant_polynomial(1);
  const redc_value *rest = redc_operand(high, 0);
  for (; rest != redc_operand(low, 0); rest = redc_operand(rest->op, 0)) {
    if (!redc_defined_by(rest, REDC_OP_FLOORDIV) || !is_radix(algebra, redc_operand(rest->op, 1)))
      return false;
    place = redc_multiply(algebra->module->arena, place,
                          redc_polynomial_of(algebra->facts, redc_operand(rest->op, 1)));
  }
  redc_polynomial excess =
      plus(algebra, place, -1, redc_polynomial_of(algebra->facts, redc_operand(low, 1)));
  return redc_is_zero_polynomial(excess) && is_radix(algebra, redc_operand(low, 1)) &&
         is_radix(algebra, redc_operand(high, 1));
}

// x % a + a * (x // a % b) = x % (a * b), which merges axes that are contiguous with each other but
// not with the slowest.
static bool join_digits(const redc_algebra *algebra, redc_polynomial *p, redc_value *low,
                        redc_value *high) {
  redc_arena *arena = algebra->module->arena;
  if (high == low || !redc_defined_by(high, REDC_OP_MOD) ||
      !is_next_digit(algebra, low->op, high->op))
    return false;
  redc_polynomial radix = redc_polynomial_of(algebra->facts, redc_operand(low->op, 1));
  redc_polynomial rest = plus(algebra, redc_constant_polynomial(0), -1,
                              redc_multiply(arena, radix, redc_atom(arena, high)));
  if (redc_mentions(redc_substitute_atom(arena, *p, low, rest), high))
    return false;
  radix =
      redc_multiply(arena, radix, redc_polynomial_of(algebra->facts, redc_operand(high->op, 1)));
  redc_value *both =
      build(algebra, REDC_OP_MOD, redc_operand(low->op, 0), build_polynomial(algebra, radix));
  *p = redc_substitute_atom(arena, *p, low,
                            plus(algebra, rest, 1, redc_polynomial_of(algebra->facts, both)));
  return true;
}

// A digit is defined after the sizes that it is multiplied by.
static redc_value *last_atom(redc_term term) {
  return term.atoms[term.degree - 1];
}

static redc_polynomial with_digits_joined(const redc_algebra *algebra, redc_polynomial p) {
  for (int i = 0; i < p.count; i++)
    for (int j = 0; j < p.count && redc_defined_by(last_atom(p.terms[i]), REDC_OP_MOD); j++)
      if (join_digits(algebra, &p, last_atom(p.terms[i]), last_atom(p.terms[j])))
        return with_digits_joined(algebra, p);
  return p;
}

redc_value *redc_normal_form(const redc_algebra *algebra, redc_value *value) {
  return build_polynomial(algebra,
                          with_digits_joined(algebra, redc_polynomial_of(algebra->facts, value)));
}

// ---- Comparisons and divisions ----

static redc_polynomial one_term(const redc_polynomial *p, int position) {
  return (redc_polynomial){&p->terms[position], 1, 0};
}

// Small enough that no part of it wraps, nor does its difference from another such.
static bool is_modest(const redc_algebra *algebra, redc_polynomial p) {
  for (int i = -1; i < p.count; i++) {
    redc_range range = redc_polynomial_range(
        algebra->facts, i < 0 ? redc_constant_polynomial(p.constant) : one_term(&p, i));
    if (range.low < -(REDC_MAX_SIZE << 8) || range.high > REDC_MAX_SIZE << 8)
      return false;
  }
  return true;
}

// Takes from the constant what cannot carry into the next multiple of a divisor that the terms
// share with `modulus`. The slots of an aligned vector differ only in that part.
static int64_t take_remainder(const redc_algebra *algebra, redc_polynomial *p, int64_t modulus) {
  int64_t step =
      redc_gcd(redc_divisor(algebra->facts, (redc_polynomial){p->terms, p->count, 0}), modulus);
  int64_t remainder = step ? p->constant - (redc_floor_div(p->constant, step) * step) : 0;
  p->constant -= remainder;
  return remainder;
}

static redc_value *is_negative(const redc_algebra *algebra, redc_polynomial p) {
  redc_polynomial mirrored = plus(algebra, redc_constant_polynomial(-1), -1, p);
  if (redc_is_nonnegative(algebra->facts, mirrored))
    return redc_constant(algebra->module, REDC_BOOL, true);
  if (redc_is_nonnegative(algebra->facts, p))
    return redc_constant(algebra->module, REDC_BOOL, false);
  take_remainder(algebra, &p, 0);
  redc_polynomial left = redc_constant_polynomial(0);
  for (int i = 0; i < p.count; i++)
    left = plus(algebra, left, p.terms[i].coefficient > 0, one_term(&p, i));
  redc_value *smaller = build_polynomial(algebra, left);
  return build(algebra, REDC_OP_LT, smaller, build_polynomial(algebra, plus(algebra, left, -1, p)));
}

// A multiple of something, plus what is no such multiple, is never 0.
static redc_value *equality(const redc_algebra *algebra, const redc_op *op,
                            redc_polynomial difference) {
  return take_remainder(algebra, &difference, 0)
             ? redc_constant(algebra->module, REDC_BOOL, op->code == REDC_OP_NE)
             : NULL;
}

static redc_value *extreme(const redc_algebra *algebra, const redc_op *op,
                           redc_polynomial difference) {
  bool left_is_larger = redc_is_nonnegative(algebra->facts, difference);
  if (!left_is_larger &&
      !redc_is_nonnegative(algebra->facts,
                           plus(algebra, redc_constant_polynomial(0), -1, difference)))
    return NULL;
  return redc_operand(op, left_is_larger == (op->code == REDC_OP_MIN));
}

// Moves the multiples of a constant out of the dividend, and returns them divided by it.
static redc_polynomial take_multiples(const redc_algebra *algebra, redc_polynomial *dividend,
                                      int64_t divisor) {
  redc_polynomial whole = *dividend, quotient = redc_constant_polynomial(0);
  for (int i = 0; i < whole.count; i++) {
    redc_term unit = {1, whole.terms[i].degree, whole.terms[i].atoms};
    if (whole.terms[i].coefficient % divisor == 0)
      quotient = plus(algebra, quotient, whole.terms[i].coefficient / divisor,
                      (redc_polynomial){&unit, 1, 0});
  }
  // Offsets that differ by a constant are then seen to. But that is not worth a negative dividend,
  // unless the division is exact.
  redc_polynomial rest = plus(algebra, whole, -divisor, quotient);
  rest.constant = 0;
  if (whole.constant > 0 && (redc_divisor(algebra->facts, whole) % divisor == 0 ||
                             redc_polynomial_range(algebra->facts, rest).low >= 0))
    quotient.constant = whole.constant / divisor;
  *dividend = plus(algebra, whole, -divisor, quotient);
  return quotient;
}

// The same for a divisor that is one value, such as a size.
static redc_polynomial take_factor(const redc_algebra *algebra, redc_polynomial *dividend,
                                   redc_value *divisor) {
  redc_arena *arena = algebra->module->arena;
  redc_polynomial rest =
      redc_substitute_atom(arena, *dividend, divisor, redc_constant_polynomial(0));
  redc_polynomial multiples = plus(algebra, *dividend, -1, rest);
  redc_polynomial quotient =
      redc_substitute_atom(arena, multiples, divisor, redc_constant_polynomial(1));
  if (plus(algebra, multiples, -1, redc_multiply(arena, quotient, redc_atom(arena, divisor))).count)
    return redc_constant_polynomial(0); // the divisor is there to a higher power
  *dividend = rest;
  return quotient;
}

// The same through earlier divisions: (8 * i + 4) // 20 // 2 is 8 * i // 20 // 2. Gives the
// quotient without that part, or null if there is none to take.
static redc_value *quotient_without_remainder(const redc_algebra *algebra, const redc_op *op,
                                              int64_t modulus) {
  redc_value *dividend = redc_operand(op, 0), *divisor = redc_operand(op, 1);
  if (!redc_is_constant(divisor) || !is_radix(algebra, divisor) || modulus > INT32_MAX)
    return NULL;
  modulus *= (int64_t)divisor->bits;
  if (redc_defined_by(dividend, REDC_OP_FLOORDIV)) {
    dividend = quotient_without_remainder(algebra, dividend->op, modulus);
  } else {
    redc_polynomial p = redc_polynomial_of(algebra->facts, dividend);
    bool has_remainder =
        p.constant && is_modest(algebra, p) && take_remainder(algebra, &p, modulus);
    dividend = has_remainder ? build_polynomial(algebra, p) : NULL;
  }
  return dividend ? build(algebra, REDC_OP_FLOORDIV, dividend, divisor) : NULL;
}

static redc_value *division(const redc_algebra *algebra, const redc_op *op,
                            redc_polynomial dividend) {
  redc_value *divisor = redc_operand(op, 1);
  redc_range size = redc_range_of(algebra->facts, divisor);
  if (size.low <= 0)
    return NULL;
  bool is_mod = op->code == REDC_OP_MOD;
  redc_value *shared = !is_mod && redc_defined_by(redc_operand(op, 0), REDC_OP_FLOORDIV)
                           ? quotient_without_remainder(algebra, op, 1)
                           : NULL;
  if (shared)
    return shared;
  int64_t modulus = redc_divisor_of(algebra->facts, divisor);
  int64_t remainder = take_remainder(algebra, &dividend, modulus);
  redc_polynomial quotient = redc_is_constant(divisor)
                                 ? take_multiples(algebra, &dividend, size.low)
                                 : take_factor(algebra, &dividend, divisor);

  redc_range range = redc_polynomial_range(algebra->facts, dividend);
  int64_t lowest = redc_floor_div(range.low, size.low);
  bool is_known =
      lowest == redc_floor_div(range.high, size.low) && (!lowest || redc_is_constant(divisor));
  redc_polynomial room = plus(algebra, redc_polynomial_of(algebra->facts, divisor), -1, dividend);
  is_known |= !lowest && redc_is_nonnegative(algebra->facts,
                                             plus(algebra, room, 1, redc_constant_polynomial(-1)));
  redc_polynomial outside = is_mod ? redc_constant_polynomial(remainder) : quotient, inside;
  if (is_known && is_mod)
    inside = plus(algebra, dividend, -lowest, redc_constant_polynomial(size.low));
  else if (is_known)
    inside = redc_constant_polynomial(lowest);
  else
    inside = redc_polynomial_of(
        algebra->facts, build(algebra, op->code, build_polynomial(algebra, dividend), divisor));
  return build_polynomial(algebra, plus(algebra, outside, 1, inside));
}

// Flipping bits that are known, as in the partner `2 * p ^ 1`, only changes the constant.
static redc_value *flipped(const redc_algebra *algebra, redc_polynomial p, redc_polynomial bits) {
  int64_t step = redc_divisor(algebra->facts, (redc_polynomial){p.terms, p.count, 0});
  if (bits.count || bits.constant < 0 || bits.constant >= (step & -step))
    return NULL;
  p.constant ^= bits.constant;
  return build_polynomial(algebra, p);
}

// Wrapping leaves the low bits alone, so the slots of a vector share this part of any dividend.
static redc_value *division_by_power_of_two(const redc_algebra *algebra, const redc_op *op,
                                            redc_polynomial dividend) {
  redc_value *divisor = redc_operand(op, 1);
  if ((op->code != REDC_OP_FLOORDIV && op->code != REDC_OP_MOD) || !redc_is_constant(divisor) ||
      !redc_is_power_of_two((int64_t)divisor->bits))
    return NULL;
  int64_t step =
      redc_gcd(redc_divisor(algebra->facts, (redc_polynomial){dividend.terms, dividend.count, 0}),
               (int64_t)divisor->bits);
  int64_t remainder = dividend.constant & (step - 1);
  if (op->code == REDC_OP_MOD && step == (int64_t)divisor->bits)
    return number(algebra, remainder);
  if (!remainder)
    return NULL;
  dividend.constant -= remainder;
  redc_value *shared = build(algebra, op->code, build_polynomial(algebra, dividend), divisor);
  return build(algebra, REDC_OP_ADD, shared,
               number(algebra, op->code == REDC_OP_MOD ? remainder : 0));
}

redc_value *redc_normal_binary(const redc_algebra *algebra, const redc_op *op) {
  redc_polynomial left = redc_polynomial_of(algebra->facts, redc_operand(op, 0));
  redc_polynomial right = redc_polynomial_of(algebra->facts, redc_operand(op, 1));
  if (!is_modest(algebra, left) || !is_modest(algebra, right))
    return division_by_power_of_two(algebra, op, left);
  redc_polynomial difference = plus(algebra, left, -1, right);
  switch (op->code) {
  case REDC_OP_LT: return is_negative(algebra, difference);
  case REDC_OP_LE:
    return is_negative(algebra, plus(algebra, difference, 1, redc_constant_polynomial(-1)));
  case REDC_OP_EQ:
  case REDC_OP_NE: return equality(algebra, op, difference);
  case REDC_OP_XOR: return flipped(algebra, left, right);
  case REDC_OP_MIN:
  case REDC_OP_MAX: return extreme(algebra, op, difference);
  case REDC_OP_FLOORDIV:
  case REDC_OP_MOD: return division(algebra, op, left);
  default: return NULL;
  }
}
