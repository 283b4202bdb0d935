# Softmax within each segment of a ragged array.
type T = f32

kernel segment_softmax(x: T[N], offsets: i64[S + 1]) -> (y: T[N]) {
  total[s in 0..S] = logsumexp(x[j] for j in offsets[s]..offsets[s + 1])
  y[e]             = exp(x[e] - total[segment(offsets, e)])
}
