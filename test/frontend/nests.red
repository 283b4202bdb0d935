# Which reductions get a nest of their own, and what the passes may rely on in it.
# RUN: redc-opt %s --no-source | FileCheck %s
# RUN: redc-opt %s --no-source --kernel signature -D G=4 | FileCheck %s --check-prefix=FIXED

# Equal extents are one value, and dense strides are spelled out.
# CHECK-LABEL: kernel @signature
# CHECK-NEXT: %C = size
# CHECK-NEXT: %G = size
# CHECK-NEXT: %LD = size
# CHECK-NEXT: %s = input %C, 1 :
# CHECK-NEXT: [[GROUP:%.*]] = floordiv %C, %G
# CHECK-NEXT: %x = input %G, [[GROUP]], [[GROUP]], 1 :
# CHECK-NEXT: %w = input [[GROUP]], %LD :
# CHECK-NEXT: %y = output %G, [[GROUP]], [[GROUP]], 1 :
# CHECK-NEXT: overwrites %y, %x
# CHECK: require "C % G == 0"
# CHECK: nest "y" %G, [[GROUP]] (
# FIXED-NOT: %G
# FIXED: nest "y" 4,
kernel signature(s: f32[C], x: f32[G, C // G], w: f32[C // G] strides(LD))
    -> (y: f32[G, C // G] overwrites x) {
  require C % G == 0
  y[g, c] = x[g, c] * w[c]
}

# CHECK-LABEL: kernel @hoisted
# CHECK: %y.max = temporary %M : buffer<i16>
# CHECK-NEXT: nest "y" %M ({{.*}}) {vector = 2, threads = 64}
# CHECK-NEXT: reduce max<i16> 0, %N
# CHECK: nest "y" %M, %N ({{.*}}) {vector = 2, threads = 64}
# CHECK-NOT: reduce
# CHECK: read %y.max
# CHECK: nest "z" %N ({{.*}}) {vector = 2, threads = 32}
# CHECK-NEXT: reduce sum<i64> 0, %M
kernel hoisted(x: i16[M, N]) -> (y: i32[M, N], z: i64[N]) {
  schedule y { threads = 64 }
  y[i, j] = x[i, j] - max(x[i, k] for k)
  z[j] = sum(x[i, j] for i)
  schedule { vector = 2, threads = 32 }
}

# A table of all distances would be larger than either input, so it is not made.
# CHECK-LABEL: kernel @nested
# CHECK-NOT: temporary
# CHECK: reduce argmin<f32, i64> 0, %K
# CHECK-NEXT: reduce sum<f32> 0, %D
# CHECK: %peak.sum = temporary %N :
# CHECK: reduce max<f32> 0, %N
# CHECK-NEXT: read %peak.sum
kernel nested(x: f32[N, D], centre: f32[K, D]) -> (nearest: i64[N], peak: f32) {
  nearest[i] = argmin(sum((x[i, d] - centre[k, d]) ** 2 for d) for k)
  peak = max(sum(x[i, d] for d) for i)
}

# CHECK-LABEL: kernel @scans
# CHECK: nest "before" %M
# CHECK-NEXT: map %N
# CHECK: prefix sum<f32> %{{.*}} {exclusive}
# CHECK: nest "after" %M
# CHECK-NEXT: map %N
# CHECK-NEXT: sub
# CHECK: prefix max<f32> %{{.*}} {reverse}
# CHECK: nest "ranks" %M, %N
# CHECK-NOT: prefix
# CHECK: reduce sum<i64> 0, %{{[0-9]+}}
kernel scans(x: f32[M, N]) -> (before: f32[M, N], after: f32[M, N], ranks: i32[M, N]) {
  before[i, j] = sum(x[i, k] for k < j)
  after[i, j] = max(x[i, k] for k >= j)
  ranks[i, j] = sum(x[i, k] < x[i, j] for k < j)
}

# CHECK-LABEL: kernel @scans_of_rows
# CHECK: map %M
# CHECK-NEXT: reduce sum<f32> 0, %N
# CHECK: prefix sum<f32>
# CHECK: %z.max = temporary %M :
# CHECK: map %M
# CHECK-NEXT: read %z.max
kernel scans_of_rows(x: f32[M, N]) -> (y: f32[M], z: f32[M]) {
  y[i] = sum(x[k, j] for j, k <= i)
  z[i] = sum(max(x[k, j] for j) for k <= i)
}
