# A running sum that starts again wherever `start` is set, as for sequences packed end to end.
type T = f32

reducer restarting(started: bool = false, total: f32 = 0) {
  started = left.started | right.started
  total   = where(right.started, right.total, left.total + right.total)
}

kernel cumsum_with_resets(x: T[N], start: bool[N]) -> (y: T[N]) {
  _, y[j] = restarting(start[k], x[k] for k <= j)
}
