# Scans with fields of every width, and with other work before, between and after them.
reducer latest(seen: bool = false, small: i8 = 0, half: f16 = 0, wide: f64 = 0) {
  seen  = left.seen | right.seen
  small = where(right.seen, right.small, left.small)
  half  = where(right.seen, right.half, left.half)
  wide  = where(right.seen, right.wide, left.wide)
}

kernel mixed(x: i8[M, N]) -> (seen: bool[M, N], a: i8[M, N], b: f16[M, N], c: f64[M, N]) {
  seen[i, j], a[i, j], b[i, j], c[i, j] = latest(true, x[i, k], x[i, k], x[i, k] for k <= j if x[i, k] % 7 == 0)
}

kernel widening(x: u8[M, N]) -> (y: i64[M, N]) {
  y[i, j] = sum(x[i, k] for k < j)
}

kernel upward(x: bf16[N, M]) -> (y: f32[N, M]) {
  y[j, i] = max(x[k, i] for k >= j) - x[j, i]
}

kernel best_so_far(x: f32[M, N]) -> (at: i64[M, N], average: f32[M, N]) {
  at[i, j] = argmax(x[i, k] for k <= j)
  average[i, j] = mean(x[i, k] for k <= j)
}

kernel twice(x: i32[M, N]) -> (y: i32[M, N]) {
  once[i, j in 0..N] = sum(x[i, k] for k <= j)
  y[i, j] = sum(once[i, k] for k <= j) + x[i, j]
}

kernel distribution(x: f32[M, N]) -> (y: f32[M, N], total: f32[M]) {
  total[i] = sum(abs(x[i, j]) for j)
  y[i, j] = sum(abs(x[i, k]) for k <= j) / total[i]
}

kernel in_place(x: i16[M, N]) -> (y: i16[M, N] overwrites x) {
  y[i, j] = bitxor(x[i, k] for k >= j)
}
