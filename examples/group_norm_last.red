# Group normalisation of a tensor laid out as batch, pixel, group, channel in the group.
type T = f32

kernel group_norm_last(x: T[B, S, G, D], w: T[G, D], b: T[G, D], eps: f32 = 1e-5)
    -> (y: T[B, S, G, D]) {
  mu[n, g]      = mean(x[n, s, g, d] for s, d)
  rstd[n, g]    = rsqrt(var(x[n, s, g, d] for s, d) + eps)
  y[n, s, g, d] = (x[n, s, g, d] - mu[n, g]) * rstd[n, g] * w[g, d] + b[g, d]
}
