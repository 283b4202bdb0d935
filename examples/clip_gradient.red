# Scales a gradient down, in place, if its norm is above a limit.
type T = f32

kernel clip_gradient(g: T[N], limit: f32 = 1) -> (clipped: T[N] overwrites g, norm: f32) {
  norm       = sqrt(sum(g[j] * g[j] for j))
  clipped[j] = g[j] * min(limit / (norm + 1e-6), 1)
}
