# A sparse matrix in compressed rows, times a dense vector.
type T = f32

kernel csr_spmv(values: T[N], columns: i32[N], offsets: i32[M + 1], x: T[K]) -> (y: T[M]) {
  y[i in 0..M] = sum(values[j] * x[columns[j]] for j in offsets[i]..offsets[i + 1])
}
