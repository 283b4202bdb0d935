# Programs at the corners of the passes. Each RUN line runs one kernel against the reference.

# With one segment, all rows share a range, and their number need not fill whole vectors.
# RUN: redc-run %s --device sim --kernel one_segment
kernel one_segment(x: f32[9, 1350], offsets: i32[2]) -> (y: f32[1, 1350]) {
  y[s in 0..1, d] = sum(x[j, d] for j in offsets[s]..offsets[s + 1])
}

# The plan knows that a range is clipped, whatever the type of its ends and with other indices too.
# RUN: redc %s --kernel clipped --explain -o /dev/null 2>&1 | FileCheck %s --check-prefix=CLIPPED
# RUN: redc-run %s --device sim --kernel clipped
# CLIPPED: y: planned for 7 rows of about 32
# CLIPPED: z: planned for 5 rows of about 32
kernel clipped(x: f32[7, 56], v: f32[5, 20, 3], first: i32[7], last: u64[5], start: i64[5])
    -> (y: f32[7], z: f32[5]) {
  y[i] = sum(x[i, j] for j in first[i]..56)
  z[i] = sum(v[i, j, k] for j in start[i]..last[i], k)
}

# The square of a gap overflows, though the variance does not.
# RUN: redc-run %s --device sim --kernel huge_gap --in x=9.5e18
kernel huge_gap(x: f32[2]) -> (y: f32, z: f32) {
  y = var(x[j] * (1 - 2 * j) for j)
  z = sum(x[j] for j)
}

# What overflows in one order only, or only if it is not fused, is not held against a kernel.
# RUN: redc-run %s --device sim --kernel overflows --in x=-3e38 --in v=-1e308 2>&1 \
# RUN:   | FileCheck %s --check-prefix=OVERFLOWS
# OVERFLOWS:      1 of the 1 elements of 'single' are not checked
# OVERFLOWS-NEXT: 1 of the 1 elements of 'double' are not checked
# OVERFLOWS-NEXT: 3 of the 3 elements of 'fused' are not checked
# OVERFLOWS-NEXT: overflows: ok
kernel overflows(x: f32[3], v: f64[3]) -> (single: f32, double: f64, same: f32, fused: f32[3]) {
  single   = sum(where(j == 2, inf, x[j]) for j)
  double   = sum(where(j == 2, inf, v[j]) for j)
  same     = sum(where(j == 2, -inf, x[j]) for j)
  fused[j] = x[j] * 2 - x[j]
}

# A sum whose first terms may reach the largest integer still has its later terms.
# RUN: redc-run %s --device sim --kernel half_bounded --in first=0 --in count=5
kernel half_bounded(x: i32[9], first: i64[], count: u32[]) -> (y: i64) {
  y = sum(x[j] for j in first..9 if j < count)
}

# Each unrolled trip of a scan beside a reduction has shared memory of its own.
# RUN: redc %s --kernel scan_after_var --arch sm_90 -D M=4096 -D N=64 -o /dev/null
kernel scan_after_var(x: bf16[M, N], w: f32[N]) -> (y: bf16[M, N]) {
  spread[j] = var(x[i, j] for i) * w[j]
  y[i, j]   = max(x[k, j] * spread[j] for k <= i)
}

# A vector across ragged rows suits the widest of the elements, even where no row has any.
# RUN: redc-run %s --device sim --kernel mixed_widths -D N=13
# RUN: redc-run %s --device sim --kernel mixed_widths -D N=0
kernel mixed_widths(keep: bool[N, 16], x: i32[N, 16], offsets: u32[29]) -> (y: i64[28, 16], z: i64[28, 16]) {
  y[s in 0..28, d] = sum(keep[j, d] * x[j, d] for j in offsets[s]..offsets[s + 1])
  z[s in 0..28, d] = sum(keep[j, d] * s for j in offsets[s]..offsets[s + 1] if x[j, 0] > 0)
}

# A bool that is a factor is generated as 0 or 1 too.
# RUN: redc-run %s --device sim --kernel true_factors
kernel true_factors(x: f32[3], keep: bool[3]) -> (y: f32) {
  y = prod(x[j] * keep[j] for j)
}

# A vector that suits the input is cut to fit a wider temporary.
# RUN: redc-run %s --device sim --kernel wider_temporary --schedule vector=8
kernel wider_temporary(x: f16[20, 16]) -> (y: i64) {
  best[i] = argmin(x[i, j] for j)
  y       = sum(best[i] for i)
}

# The sign of a zero is open in a sum of -0, and in a minimum of both zeros.
# RUN: redc-run %s --device sim --kernel zeros --in x=-0.0 2>&1 | FileCheck %s --check-prefix=ZEROS
# ZEROS:      3 of the 3 elements of 'total' are not checked
# ZEROS-NEXT: 1 of the 1 elements of 'least' are not checked
# ZEROS-NEXT: zeros: ok
kernel zeros(x: f32[3]) -> (total: f32[3], least: f32, certain: f32) {
  total[j] = 1 / sum(x[k] for k <= j)
  least    = 1 / min(where(j == 1, 0, x[j]) for j)
  certain  = 1 / min(x[j] for j)
}

# An integer is rounded to a narrow float once. Through f64 these would become ties.
# RUN: redc-run %s --device sim --kernel rounded_once --in x=0 --print | FileCheck %s --check-prefix=ONCE
# ONCE: below = 1.83746865e+19
# ONCE: above = -4.64771482e+18
kernel rounded_once(x: u64[]) -> (below: bf16, above: bf16) {
  below = x + 0xFF7FFFFFFFFFFFFF
  above = i64(x) - 0x4040000000000001
}

# The reference takes linear time over a scan inside another, or inside a ragged range.
# RUN: redc-run %s --reference --kernel nested_scans -D N=300000
# RUN: redc-run %s --device sim --kernel nested_scans -D N=300
kernel nested_scans(x: i32[N], offsets: i32[4]) -> (y: i64[N], z: i64[3]) {
  y[j]         = sum(x[k] - max(x[l] for l >= k) for k < j)
  z[s in 0..3] = max(x[j] + sum(x[k] for k < j) for j in offsets[s]..offsets[s + 1])
}

# A remainder of zero has the divisor's sign, and a quotient of zero that of the true quotient.
# RUN: redc-run %s --device sim --kernel zero_signs --in x=-2 --print | FileCheck %s --check-prefix=SIGNS
# SIGNS: rest = inf
# SIGNS: whole = inf
kernel zero_signs(x: f32[]) -> (rest: f32, whole: f32) {
  rest  = 1 / (x % 2)
  whole = 1 / (x // -4)
}

# A load that is in bounds only because its sweep has points stays masked when it leaves the sweep.
# RUN: redc-run %s --device sim --kernel leaves_ragged --in first=1
# RUN: redc-run %s --device sim --kernel leaves_ragged --in first=0
# RUN: redc-run %s --device sim --kernel leaves_open --size N=0
# RUN: redc-run %s --device sim --kernel leaves_open --size N=3
kernel leaves_ragged(x: i32[1, 3], w: i32[1], first: u8[]) -> (y: i64) {
  y = sum(x[j, k] - w[j] for j in first..1, k)
}

kernel leaves_open(x: i32[2, N], w: i32[N] strides(0)) -> (y: i64[2], z: i64[2, N]) {
  y[i]    = sum(x[i, j] * w[j] for j)
  z[i, j] = y[i] + w[j]
}

# The variance of constant data is 0, however large, where lanes or rows hold no element.
# RUN: redc-run %s --device sim --kernel huge_constant --in x=-3e38 --print \
# RUN:   | FileCheck %s --check-prefix=CONSTANT
# CONSTANT: whole = 0{{$}}
kernel huge_constant(x: f32[37]) -> (whole: f32, later: f32[37]) {
  whole    = var(x[j] for j)
  later[j] = var(x[k] for k >= j)
}

# A loaded length is 0 in the teams that have no row, so they cannot shuffle in step with the rest.
# RUN: redc-run %s --device sim --kernel loaded_length --size N=40 --in count=33 --schedule threads=2,unroll=2
reducer hash(a: u32 = 1, b: u32 = 0) {
  a = left.a * right.a
  b = left.b * right.a + right.b
}

kernel loaded_length(x: u32[N], count: i32[]) -> (y: u32) {
  _, y = hash(31, x[j] for j in 0..count)
}

# The first of a few elements is an outlier, and the squares of the distances from it nearly cancel.
# RUN: redc-run %s --device sim --kernel outlier_first --schedule threads=1
kernel outlier_first(x: f32[3000, 16]) -> (y: f32[3000]) {
  y[i] = var(where(j == 0, 7.5, 0) + x[i, j] / 8 for j)
}

# A maximum that differs at each point is not one that the sum can be rescaled by.
# RUN: redc-run %s --device sim --kernel own_maximum --plan-for tiny
kernel own_maximum(x: f32[3, 900], a: f32[3, 40], b: f32[900, 40]) -> (y: f32[3]) {
  y[i] = sum(exp(x[i, j] - max(a[i, k] * b[j, k] for k)) for j)
}

# A guard on the product of two sizes holds for the plan's own count of the rows.
# RUN: redc %s --kernel product_rows --explain -o /dev/null 2>&1 | FileCheck %s --check-prefix=PRODUCT
# RUN: redc-run %s --device sim --kernel product_rows --arch sm_80 --plan-for tiny --size M=4 --size N=448
# PRODUCT: y: planned for {{[0-9]+}} rows
kernel product_rows(x: bf16[M, N], w: bf16[N, 8]) -> (y: bf16[8, M]) {
  y[a, i] = sum(x[i, k] * w[k, a] for k)
}

# Fusing replaces indices, so what was known of the subscripts that used them must be forgotten.
# RUN: redc-run %s --device sim --kernel one_point
kernel one_point(x: f32[1, 1], s: f32) -> (later: f16[1], total: f32[1], y: f64[1, 1]) {
  later[j] = sum(x[k, l] for k > j, l)
  total[j] = sum(x[j, k] for k)
  y[j, k]  = x[j, k] - s
}

# The plan samples a subscript that a thread's own loop computes.
# RUN: redc-run %s --device sim --kernel looped_subscript
kernel looped_subscript(x: i32[4, 6, 50], w: u8[4, 50], ends: i32[7]) -> (y: i64[4, 6]) {
  y[i, s in 0..6] = sum(x[i, s, sum(w[i, j] for m in ends[s]..ends[s + 1]) & 31] for j)
}

# A masked load of f8e8m0 gives 2^-127, so a sum must still leave it out.
# RUN: redc-run %s --device sim --kernel no_zero
kernel no_zero(x: f8e8m0[3, 3], w: f32[3, 3]) -> (y: f32[3], z: f32[3]) {
  y[j] = sum(x[j, k] for k > j)
  z[j] = sum(f8e8m0(w[j, k]) for k > j)
}

# The one row's range is empty. An idle thread's, at the next row, would not be.
# RUN: redc-run %s --device sim --kernel lone_row
kernel lone_row(x: f32[1, 129]) -> (y: f32[1]) {
  y[i] = sum(x[i, j] for j in 0..i * 2147483647)
}
