# The IR of awkward ranges, run in the simulator, agrees with the reference evaluator.
# DEFINE: %{run} = redc-run %s --device sim --passes=
# RUN: %{run} -D M=5 -D N=7
# RUN: %{run} -D M=7 -D N=4 --seed 2
# RUN: %{run} -D M=1 -D N=0
# RUN: %{run} -D M=0 -D N=3

reducer affine(a: i32 = 1, b: i32 = 0) {
  a = left.a * right.a
  b = left.b * right.a + right.b
}

# The scanned index and the one that bounds it have different extents.
kernel uneven_scans(x: i32[N], v: f32[N])
    -> (a: i64[M], b: i64[M], c: i32[M], d: i32[M], e: f32[M], f: f32[M], g: i64[M], h: i64[M]) {
  a[j] = sum(x[k] for k <= j)
  b[j] = sum(x[k] for k > j)
  _, c[j] = affine(x[k] | 1, k for k >= j)
  _, d[j] = affine(x[k] | 1, k for k < j if k % 3 != 1)
  e[j] = mean(v[k] for k >= j)
  f[j] = mean(v[k] for k <= j if v[k] > 0)
  g[j] = argmax(v[k] for k > j)
  h[j] = sum(k for k <= j)
}

kernel nested_scans(x: i32[M, N], n: i32[M]) -> (a: i64[M], b: i64[M], c: i64, d: i64[M, N]) {
  a[i] = max(sum(x[i, k] for k <= j) for j in 0..N)
  b[i] = sum(x[i, j] * sum(x[i, k] for k > j) for j in n[i] % 3..N)
  c = sum(sum(n[k] for k <= j) for j in -2..M + 2)
  d[i, j] = sum(sum(x[p, q] for q <= j) for p <= i)
}

kernel wide_scans(x: i32[M, N], v: f32[M, N])
    -> (a: i64[N], b: f32[M], c: i32[M], d: i32[N], e: i64[N], f: i64[M, N], g: i64[N]) {
  a[j] = sum(x[i, k] for i, k <= j)
  b[p] = mean(v[i, k] for i > p, k in 0..i)
  _, c[p] = affine(x[i, k] | 1, x[i, k] for i >= p, k)
  _, d[j] = affine(x[i, k] | 1, x[i, k] for i, k <= j)
  e[j] = argmax(v[i, k] for i, k < j if i != 1)
  f[p, j] = sum(x[i, k] for i <= p, k <= j)
  g[j] = max(sum(x[i, k] for k) for i >= j)
}

kernel dependent(x: i32[M, N], v: f32[M, N]) -> (a: i64, b: f32, c: i32, d: i64, e: i64[M], f: f32) {
  a = sum(x[i, j] for i, j <= i)
  b = mean(v[i, j] for i, j in i..i + 2)
  _, c = affine(x[i, j] | 1, x[i, j] for i, j > i)
  d = argmin(v[i, j] for i in 1..M, j in i..N)
  e[i] = sum(max(x[p, j] for j) * sum(x[p, j] for j in 0..p) for p in 2..M) + i
  f = var(v[i, j] for i, j < i)
}

kernel temporaries(x: i32[N], m: i32[M, N]) -> (a: i32[N], b: i64, c: i32[N, M], d: i32[M, N]) {
  step[k in 1..N] = x[k] - x[k - 1]
  a[k] = step[k]
  inner[k in 0..N - 2] = x[k + 1]
  b = sum(inner[k] for k) + sum(1 for k in 0..N - 5)
  c[j, i], d[i, j] = affine(m[i, k] | 1, 3 for k in 0..j + 2)
}

kernel expansions(x: i32[N], n: u8[N]) -> (a: i32[N], b: i64[N], c: u32[N], d: i64[M], e: i64) {
  a[j] = (x[j] % 5 - 2) ** (i32(n[j]) % 9 - 3)
  b[j] = 2 ** (i64(n[j]) - 100)
  c[j] = u32(x[j]) ** n[j] + x[j] ** 5
  ends[j in 0..N] = j // 2 * 3
  d[i] = segment(ends, 2 * i - 1)
  e = sum(j for j in 0..3 ** (N % 3))
}
