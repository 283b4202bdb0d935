# A product is rounded before its maximum is subtracted, however that is written, and even where the
# maximum folds away. Fused, the difference at the peak would be the rounding error, and for large
# products its exponential would be infinite. ptxas may fuse what has no `.rn`.
# DEFINE: %{check} = %ptxas | grep -v ^// | FileCheck %s --implicit-check-not=sub.f32
# RUN: redc %s -D M=64 -D N=1000 --kernel scaled | %{check} --implicit-check-not=fma
# RUN: redc %s -D M=64 -D N=1 --kernel scaled | %{check} --implicit-check-not=fma
# RUN: redc %s -D M=64 -D N=1000 --kernel built_in | %{check} --implicit-check-not=neg.f32
# RUN: redc %s -D M=64 -D N=1 --kernel built_in | %{check} --implicit-check-not=neg.f32
# CHECK: sub.rn.f32

kernel scaled(x: f32[M, N], scale: f32) -> (y: f32[M, N], z: f32[M, N]) {
  peak[i] = max(x[i, j] * scale for j)
  y[i, j] = exp(x[i, j] * scale - peak[i])
  z[i, j] = exp(-peak[i] + x[i, j] * scale)
}

kernel built_in(x: f32[M, N], scale: f32) -> (y: f32[M]) {
  y[i] = logsumexp(x[i, j] * scale for j)
}
