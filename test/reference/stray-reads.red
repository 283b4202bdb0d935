# A read outside a tensor draws one warning, unless a condition makes it irrelevant.
# RUN: redc-run %s --reference -D N=5 2>&1 | FileCheck %s --implicit-check-not=warning

kernel k(x: f32[N], w: f32[N]) -> (y: f32[N], z: f32[N], rises: bool[N], total: f32) {
  # CHECK: stray-reads.red:[[@LINE+1]]:10: warning: subscript 5 is outside dimension 0 of 'x', whose extent is 5
  y[j] = x[j + 1]
  z[j] = where(j > 0, w[j - 1], 0)
  rises[j] = j > 0 and w[j - 1] < w[j]
  total = sum(w[j] * w[j + 2] for j if j + 2 < N)
}
