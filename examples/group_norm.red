# Group normalisation of a tensor laid out as batch, channel, pixel.
type T = f32
const G = 4

kernel group_norm(x: T[B, C, S], w: T[C], b: T[C], eps: f32 = 1e-5) -> (y: T[B, C, S]) {
  require C % G == 0
  mu[n, g in 0..G]     = mean(x[n, g * (C // G) + d, s] for d in 0..C // G, s)
  spread[n, g in 0..G] = var(x[n, g * (C // G) + d, s] for d in 0..C // G, s)
  y[n, c, s] = (x[n, c, s] - mu[n, c // (C // G)]) *
               rsqrt(spread[n, c // (C // G)] + eps) * w[c] + b[c]
}
