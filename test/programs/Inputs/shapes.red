# Ways to walk a tensor, each with a sum.
type T = f32

kernel strided(x: T[M, N] strides(LD, 1)) -> (y: T[M]) {
  y[i] = sum(x[i, j] for j)
}

kernel transposed(x: T[M, N] strides(1, M)) -> (y: T[M]) {
  y[i] = sum(x[i, j] for j)
}

kernel every_other(x: T[M, N] strides(2 * N, 2)) -> (y: T[M] strides(3)) {
  y[i] = sum(x[i, j] for j)
}

kernel broadcast(x: T[M, N] strides(0, 1), s: T[M]) -> (y: T[M]) {
  y[i] = sum(x[i, j] * s[i] for j)
}

kernel gather(x: T[N], at: i32[M, K]) -> (y: T[M]) {
  y[i] = sum(x[at[i, k]] for k)
}

kernel masked(x: T[M, N], length: i32[M], keep: bool[M, N]) -> (y: T[M], top: T[M], m: f32[M]) {
  y[i]   = sum(x[i, j] for j if j < length[i])
  top[i] = max(x[i, j] for j if keep[i, j])
  m[i]   = mean(x[i, j] for j if keep[i, j])
}

kernel pool(x: T[M, 2 * N]) -> (y: T[M, N]) {
  y[i, p] = max(x[i, j] for j in 2 * p - 1..2 * p + 2)
}

kernel blur(x: T[N], w: T[5]) -> (y: T[N]) {
  y[i] = sum(x[i + k - 2] * w[k] for k)
}

kernel whole(x: T[M, N]) -> (y: T, at: i64) {
  y  = sum(x[i, j] for j, i)
  at = argmax(x[i, j] for i, j)
}

kernel apart(x: T[2, M, 3, N]) -> (y: T[M, N], z: T[3, 2]) {
  y[i, j] = sum(x[a, i, b, j] for a, b)
  z[b, a] = sum(x[a, i, b, j] for i, j)
}

kernel nearest(a: T[M, 3], b: T[N, 3]) -> (y: f32[M]) {
  y[i] = min(sum((a[i, k] - b[j, k]) ** 2 for k) for j)
}

kernel triangle(x: T[N, N]) -> (y: T[N], total: T) {
  y[i]  = sum(x[i, j] for j <= i)
  total = sum(x[i, j] for i, j < i)
}

kernel elementwise(x: T[M, N], s: T[N]) -> (y: T[M, N], t: T[N, M]) {
  y[i, j] = x[i, j] * s[j] + 1
  t[j, i] = x[i, j]
}

kernel column_softmax(x: T[M, N]) -> (y: T[M, N]) {
  peak[j] = max(x[i, j] for i)
  y[i, j] = exp(x[i, j] - peak[j]) / sum(exp(x[k, j] - peak[j]) for k)
}

kernel reverse_in_place(x: T[M, N]) -> (y: T[M, N] overwrites x) {
  y[i, j] = x[i, N - 1 - j] - max(x[i, k] for k)
}

kernel center_in_place(x: T[M, N]) -> (y: T[M, N] overwrites x) {
  y[i, j] = x[i, j] - max(x[i, k] for k)
}
