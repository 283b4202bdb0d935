# The mean of the rows of a table that each bag names. An empty bag gives NaN.
type T = f32

kernel embedding_bag(table: T[K, D], ids: i64[N], offsets: i64[S + 1]) -> (y: T[S, D]) {
  y[s in 0..S, d] = mean(table[ids[j], d] for j in offsets[s]..offsets[s + 1])
}
