# A product is rounded before its maximum is subtracted. Fused, the difference at the maximum would
# be the rounding error, and for large products its exponential would be infinite.
# RUN: redc %s -D M=64 -D N=1000 | %ptxas | grep -v ^// | FileCheck %s --implicit-check-not=sub.f32 --implicit-check-not=neg.f32
# CHECK: sub.rn.f32

kernel scaled(x: f32[M, N], scale: f32) -> (y: f32[M, N], total: f32[M]) {
  peak[i] = max(x[i, j] * scale for j)
  y[i, j] = exp(x[i, j] * scale - peak[i])
  total[i] = logsumexp(x[i, j] * x[i, j] for j)
}
