# Scans whose tiles can pass through shared memory. N is the length of the scan.
reducer hash(scale: u16 = 1, value: u16 = 0) {
  scale = u16(left.scale * right.scale)
  value = u16(left.value * right.scale + right.value)
}

kernel down(x: bf16[N, M]) -> (y: bf16[N, M]) {
  y[j, i] = sum(x[k, i] for k <= j)
}

kernel up_ordered(x: u16[N, M]) -> (y: u16[N, M]) {
  _, y[j, i] = hash(x[k, i] | 1, x[k, i] for k > j)
}

kernel down_widening(x: u8[N, M]) -> (y: i32[N, M]) {
  y[j, i] = sum(x[k, i] for k < j)
}

kernel down_padded(x: i16[N, M] strides(M + 6, 1)) -> (y: i16[N, M] strides(M + 6, 1)) {
  y[j, i] = max(x[k, i] for k <= j)
}

kernel up_in_place(x: i8[N, M]) -> (y: i8[N, M] overwrites x) {
  y[j, i] = bitxor(x[k, i] for k >= j)
}

kernel down_among_others(x: i16[N, M], gate: i8[N, M], w: i16[N]) -> (y: i16[N, M], z: i8[N, M]) {
  y[j, i] = sum(x[k, i] * w[k] for k <= j if gate[k, i] > 0) - x[j, i]
  z[j, i] = gate[j, i] ^ 1
}

kernel down_over_gate(x: i16[N, M], gate: i16[N, M]) -> (y: i16[N, M] overwrites gate) {
  y[j, i] = sum(x[k, i] for k <= j if gate[k, i] > 0)
}

kernel along_beside_overwrite(x: i16[M, N]) -> (y: i16[M, N], z: i16[M, N] overwrites x) {
  y[i, j] = sum(x[i, k] for k <= j)
  z[i, j] = y[i, j] ^ 1
}

kernel along(x: f16[M, N]) -> (y: f16[M, N]) {
  y[i, j] = sum(x[i, k] for k <= j)
}

kernel along_back_ordered(x: u16[M, N]) -> (y: u16[M, N]) {
  _, y[i, j] = hash(x[i, k] | 1, x[i, k] for k > j)
}

kernel along_widening(x: i8[M, N]) -> (y: i32[M, N]) {
  y[i, j] = sum(x[i, k] for k <= j)
}
