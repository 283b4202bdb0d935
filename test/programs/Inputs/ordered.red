# A reducer that does not commute, with fields of two types: the hash of a sequence, exactly.
reducer hash(scale: u32 = 1, value: u64 = 0) {
  scale = left.scale * right.scale
  value = (left.value * right.scale + right.value) & 0xFFFFFFFF
}

commutative reducer span(low: i16 = 32767, high: f32 = -inf) {
  low  = min(left.low, right.low)
  high = max(left.high, right.high)
}

kernel rows(x: u32[M, N]) -> (y: u64[M]) {
  _, y[i] = hash(x[i, j] | 1, x[i, j] for j)
}

kernel columns(x: u32[N, M]) -> (y: u64[M]) {
  _, y[i] = hash(x[j, i] | 1, x[j, i] for j)
}

kernel segments(x: u32[N], offsets: i64[M + 1]) -> (y: u64[M]) {
  _, y[s in 0..M] = hash(x[j] | 1, x[j] for j in offsets[s]..offsets[s + 1])
}

kernel spans(x: i16[M, N]) -> (low: i16[M], high: f32[M]) {
  low[i], high[i] = span(x[i, j], x[i, j] for j)
}

kernel scan_rows(x: u32[M, N]) -> (y: u64[M, N]) {
  _, y[i, j] = hash(x[i, k] | 1, x[i, k] for k <= j)
}

kernel scan_back(x: u32[M, N]) -> (y: u64[M, N]) {
  _, y[i, j] = hash(x[i, k] | 1, x[i, k] for k > j)
}

kernel scan_columns(x: u32[N, M]) -> (y: u64[N, M]) {
  _, y[j, i] = hash(x[k, i] | 1, x[k, i] for k < j)
}
