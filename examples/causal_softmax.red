# Attention weights: the softmax of scaled scores, in which a query sees no later key.
type T = f32

kernel causal_softmax(x: T[H, S, S], scale: f32 = 0.125) -> (y: T[H, S, S]) {
  score[h, q, k] = where(k <= q, x[h, q, k] * scale, -inf)
  peak[h, q]     = max(score[h, q, k] for k)
  e[h, q, k]     = exp(score[h, q, k] - peak[h, q])
  y[h, q, k]     = e[h, q, k] / sum(e[h, q, j] for j)
}
