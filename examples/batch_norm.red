# Batch normalisation, in training, of a tensor whose last axis is the channel.
type T = f32

kernel batch_norm(x: T[M, C], w: T[C], b: T[C], eps: f32 = 1e-5) -> (y: T[M, C]) {
  mu[c]   = mean(x[i, c] for i)
  rstd[c] = rsqrt(var(x[i, c] for i) + eps)
  y[i, c] = (x[i, c] - mu[c]) * rstd[c] * w[c] + b[c]
}
