# Constant expressions follow Python's precedence, are evaluated in 64 bits, and are rounded once.
# RUN: redc-opt %s --no-source | FileCheck %s
# RUN: redc-opt %s --no-source -D 'BIG=1<<20' -D T=f64 | FileCheck %s --check-prefix=DEFINED

type T = f32
const BIG = 1 << 40

# CHECK-LABEL: kernel @folded
kernel folded(a: i64 = -2 ** 2, b: i64 = 2 ** 3 ** 2, c: i64 = -7 // 2 * 10 + -7 % 3,
              d: i64 = 1 | 6 ^ 3 & 5 << 1, e: bool = 3 > 2 > 1 and not 1 == 2, f: f64 = 2 ** -1,
              g: i64 = -9223372036854775808, h: u64 = 0xFFFFFFFFFFFFFFFF // 2, i: i64 = BIG >> 38,
              j: f32 = 16777216.0 + 1 + 1, k: f32 = f32(16777216) + 1 + 1, l: i8 = 200,
              m: u8 = 300.5, n: i32 = 7 // 0, o: f32 = bitcast(f32, 0xBF800000)) -> (y: f16) {
  # CHECK-NEXT: %a = scalar -4 :
  # CHECK-NEXT: %b = scalar 512 :
  # CHECK-NEXT: %c = scalar -38 :
  # CHECK-NEXT: %d = scalar 5 :
  # CHECK-NEXT: %e = scalar true :
  # CHECK-NEXT: %f = scalar 0.5:f64 :
  # CHECK-NEXT: %g = scalar -9223372036854775808 :
  # CHECK-NEXT: %h = scalar 0x7fffffffffffffff:u64 :
  # CHECK-NEXT: %i = scalar 4 :
  # DEFINED: %i = scalar 0 :
  # CHECK-NEXT: %j = scalar 16777218.0:f32 :
  # CHECK-NEXT: %k = scalar 16777216.0:f32 :
  # CHECK-NEXT: %l = scalar -56:i8 :
  # CHECK-NEXT: %m = scalar 255:u8 :
  # CHECK-NEXT: %n = scalar 0:i32 :
  # CHECK-NEXT: %o = scalar -1.0:f32 :

  # Just above a tie of f16, which rounding through f32 would turn into the tie, and then into 1.
  y = 1 + 2 ** -11 + 2 ** -40
  # CHECK: write %y, 1.00{{09|1}}{{[0-9]*}}:f16
}

# A constant takes the type that it meets, if it fits.
# CHECK-LABEL: kernel @meeting
kernel meeting(x: T, i: i32, u: u32, b: i8) -> (y: f32) {
  t1 = i + 1
  # CHECK: add %i, 1:i32 : i32
  t2 = i + 3000000000
  # CHECK: add %{{.*}}, 3000000000 : i64
  t3 = u & 0xFFFFFFF0
  # CHECK: and %u, 0xfffffff0:u32 : u32
  t4 = b * 0.1
  # CHECK: mul %{{.*}}, 0.1:f32 : f32
  # DEFINED: mul %{{.*}}, 0.1:f64 : f64
  t5 = i << i64(u)
  # CHECK: shl %i, %{{.*}} : i32
  t6 = where(i > 0, 1, 2.5)
  # CHECK: select %{{.*}}, 1.0:f32, 2.5:f32 : f32
  y = i / 4
  # CHECK: div %{{.*}}, 4.0:f32 : f32
}
