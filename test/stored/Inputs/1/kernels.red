type T = f32

reducer hash(scale: u32 = 1, value: u32 = 0) {
  scale = left.scale * right.scale
  value = left.value * right.scale + right.value
}

kernel clip(g: T[N], limit: f32 = 1) -> (clipped: T[N] overwrites g, norm: f32) {
  require limit > 0
  norm       = sqrt(sum(g[j] * g[j] for j))
  clipped[j] = g[j] * min(limit / (norm + 1e-6), 1)
}

kernel segments(x: u32[N], offsets: i64[M + 1]) -> (y: u32[M]) {
  _, y[s in 0..M] = hash(x[j] | 1, x[j] for j in offsets[s]..offsets[s + 1])
}

kernel running(x: T[N, M]) -> (y: T[N, M]) {
  schedule { threads = 8, blocks = 3 }
  y[j, i] = sum(x[k, i] for k <= j)
}
