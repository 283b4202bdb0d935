# Ragged ranges, each with something that chunks and bins must carry along.

kernel positions(x: i16[N], offsets: i32[S + 1]) -> (top: i16[S], at: i64[S]) {
  top[s in 0..S] = max(x[j] for j in offsets[s]..offsets[s + 1])
  at[s in 0..S]  = argmin(x[j] for j in offsets[s]..offsets[s + 1] if x[j] % 3 != 0)
}

kernel spread(x: bf16[N], offsets: u32[S + 1]) -> (y: f32[S]) {
  y[s in 0..S] = sqrt(var(x[j] for j in offsets[s]..offsets[s + 1]))
}

kernel weighted(x: u8[N], w: i32[S], offsets: i64[S + 1]) -> (y: i64[S]) {
  y[s in 0..S] = sum((x[j] ^ w[s]) + j - offsets[s] for j in offsets[s]..offsets[s + 1])
}

kernel two_sweeps(x: i8[N], offsets: i64[S + 1]) -> (y: i64[S]) {
  low[s in 0..S] = min(x[j] for j in offsets[s]..offsets[s + 1])
  y[s in 0..S]   = sum(x[j] - low[s] for j in offsets[s]..offsets[s + 1])
}

kernel heads(x: i32[2, N], offsets: i64[S + 1]) -> (y: i64[2, S]) {
  y[h, s in 0..S] = sum(x[h, j] for j in offsets[s]..offsets[s + 1])
}

kernel batches(x: i32[2, N], offsets: i64[2, S + 1]) -> (y: i32[2, S]) {
  y[b, s in 0..S] = bitxor(x[b, j] for j in offsets[b, s]..offsets[b, s + 1])
}

kernel inner(x: i8[N, 3], offsets: i64[S + 1]) -> (y: i64[S]) {
  y[s in 0..S] = max(sum(x[j, c] for c) for j in offsets[s]..offsets[s + 1])
}
