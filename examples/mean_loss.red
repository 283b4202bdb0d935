# Mean cross-entropy of a batch: one launch for the rows, and one for their mean.
type T = f32

kernel mean_loss(x: T[M, N], target: i64[M]) -> (loss: f32) {
  each[i] = logsumexp(x[i, j] - x[i, target[i]] for j)
  loss    = mean(each[i] for i)
}
