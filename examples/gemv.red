# A matrix times a vector.
type T = f32

kernel gemv(a: T[M, N], x: T[N]) -> (y: T[M]) {
  y[i] = sum(a[i, j] * x[j] for j)
}
