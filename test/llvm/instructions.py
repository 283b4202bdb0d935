# Which instructions each op becomes, on each target.
# RUN: %python %s sm_80 | redc - | %ptxas | FileCheck %s --check-prefixes=CHECK,OLD
# RUN: %python %s sm_90 | redc - | %ptxas | FileCheck %s --check-prefixes=CHECK,NEW
# RUN: %python %s sm_120 | redc - | %ptxas | FileCheck %s --check-prefixes=CHECK,NEW
import sys

from Inputs.kernels import kernel, module

kernels = []


def case(name, operands, *steps):
    """Each step is an op and its type. Step N's result is %N."""
    names = [*(f"%{number}" for number in range(len(steps) - 1)), "%r"]
    body = "\n".join(f"{result} = {step}" for result, step in zip(names, steps, strict=True))
    kernels.append(kernel(name, body, operands, steps[-1].split(" : ")[-1]))


# No function is a call.
# CHECK-NOT: .func

# CHECK-LABEL: .entry contracted_0(
# CHECK: fma.rn.f32
case("contracted", ["f32"] * 3, "mul %a, %b : f32", "add %0, %c : f32")

# CHECK-LABEL: .entry exact_0(
# CHECK: mul.rn.f32
# CHECK: add.rn.f32
# CHECK: div.rn.f64
# CHECK: sqrt.rn.f32
case(
    "exact",
    ["f32"] * 3,
    "mul %a, %b {exact} : f32",
    "add %0, %c {exact} : f32",
    "cast %1 : f64",
    "div 3.0:f64, %2 : f64",
    "cast %3 : f32",
    "sqrt %4 {exact} : f32",
)

# CHECK-LABEL: .entry one_reciprocal_0(
# CHECK: rcp.approx.ftz.f32
# CHECK-NOT: {{rcp|div}}.
case("one_reciprocal", ["f32"] * 3, "div %a, %c : f32", "div %b, %c : f32", "max %0, %1 : f32")

# CHECK-LABEL: .entry approximate_0(
# CHECK: mul.rn.f32 {{.*}}, 0f3FB8AA3B;
# CHECK-NEXT: ex2.approx.ftz.f32
# CHECK-NEXT: lg2.approx.ftz.f32
# CHECK-NEXT: mul.rn.f32 {{.*}}, 0f3F317218;
# CHECK-NEXT: rsqrt.approx.ftz.f32
# CHECK-NEXT: sqrt.approx.f32
# CHECK-NEXT: min.NaN.f32
case(
    "approximate",
    ["f32"],
    "exp %a : f32",
    "log %0 : f32",
    "rsqrt %1 : f32",
    "sqrt %2 : f32",
    "min %3, %a : f32",
)

# CHECK-LABEL: .entry by_constants_0(
# CHECK-NOT: {{div|rem}}.
# CHECK: mul.hi.u64
# CHECK-NOT: {{div|rem}}.
# CHECK: mul.hi.u32
# CHECK-NOT: {{div|rem}}.
case("by_constants", ["i64"], "floordiv %a, 48 : i64", "cast %0 : u32", "mod %1, 7:u32 : u32")


def pair(name, element, result):
    steps = [f"extract %a {{slot = {slot}}} : {element}" for slot in (2, 3)]
    steps += ["cast %0 : f32", "cast %1 : f32", f"cast %2 : {result}", f"cast %3 : {result}"]
    case(name, [f"<4 x {element}>"], *steps, f"tile %4, %5 : <2 x {result}>")


# CHECK-LABEL: .entry bf16_to_f16_0(
# CHECK: shl.b32 [[LOW:%r[0-9]+]], [[WORD:%r[0-9]+]], 16;
# CHECK-NEXT: and.b32 [[HIGH:%r[0-9]+]], [[WORD]], -65536;
# CHECK-NEXT: cvt.rn.f16x2.f32 {{.*}}, [[HIGH]], [[LOW]];
# CHECK-NOT: cvt.rn
pair("bf16_to_f16", "bf16", "f16")

# CHECK-LABEL: .entry i8_to_bf16_0(
# CHECK: prmt.b32 {{.*}}, 0xaaa2U;
# CHECK: prmt.b32 {{.*}}, 0xbbb3U;
# CHECK: cvt.rn.bf16x2.f32
# CHECK-NOT: cvt.rn
pair("i8_to_bf16", "i8", "bf16")

# CHECK-LABEL: .entry f8_0(
# OLD-NOT: {{e4m3x2|e5m2x2}}
# NEW: cvt.rn.f16x2.e4m3x2
# NEW-NOT: e4m3x2
# NEW: cvt.rn.satfinite.e5m2x2.f32
# NEW-NOT: e5m2x2
pair("f8", "f8e4m3", "f8e5m2")

# CHECK-LABEL: .entry packed_bf16_0(
# CHECK-COUNT-2: max.NaN.bf16x2
case("packed_bf16", ["<4 x bf16>"] * 2, "max %a, %b : <4 x bf16>")

# CHECK-LABEL: .entry packed_f16_0(
# CHECK: min.NaN.f16x2
case("packed_f16", ["<2 x f16>"] * 2, "min %a, %b : <2 x f16>")

# CHECK-LABEL: .entry packed_u16_0(
# OLD-COUNT-2: min.u16
# NEW: min.u16x2
case("packed_u16", ["<2 x u16>"] * 2, "min %a, %b : <2 x u16>")

# CHECK-LABEL: .entry by_words_0(
# CHECK-COUNT-2: xor.b32
# CHECK-NOT: xor
case("by_words", ["<8 x i8>"] * 2, "xor %a, %b : <8 x i8>")

# CHECK-LABEL: .entry across_0(
# CHECK-COUNT-2: dp4a.s32.s32
# CHECK-COUNT-2: dp2a.lo.u32.u32
case(
    "across", ["i32", "<8 x i8>", "<4 x u16>"], "add_across %a, %b : i32", "add_across %0, %c : i32"
)

# CHECK-LABEL: .entry shuffles_0(
# CHECK-COUNT-2: shfl.sync.bfly.b32 {{.*}}, 4, 31, -1;
# CHECK-COUNT-2: shfl.sync.up.b32 {{.*}}, 2, 0, 255;
# CHECK-COUNT-2: shfl.sync.idx.b32 {{.*}}, 7, 31, -1;
case(
    "shuffles",
    ["f64"],
    "shuffle.xor %a, 4:i32, 0xffffffff:u32 : f64",
    "shuffle.up %0, 2:i32, 255:u32 : f64",
    "shuffle.from %1, 7:i32, 0xffffffff:u32 : f64",
)

# CHECK-LABEL: .entry redux_0(
# CHECK: redux.sync.min.s32
# CHECK: redux.sync.max.u32
# CHECK: vote.sync.any.pred {{.*}}, 3;
# CHECK: vote.sync.ballot.b32 {{.*}}, 7;
case(
    "redux",
    ["i32"],
    "redux.min %a, 255:u32 : i32",
    "cast %0 : u32",
    "redux.max %1, 15:u32 : u32",
    "cast %2 : bool",
    "vote.any %3, 3:u32 : bool",
    "vote.ballot %4, 7:u32 : u32",
)

# CHECK-LABEL: .entry field_0(
# CHECK-NOT: cvt.rn
case("field", ["i32"], "shr %a, 20:i32 : i32", "and %0, 15:i32 : i32", "cast %1 : f32")

# CHECK-LABEL: .entry either_0(
# CHECK: or.pred
# CHECK: selp
# CHECK-NOT: selp
case(
    "either",
    ["f32"] * 3,
    "lt %a, %b : bool",
    "lt %c, %a : bool",
    "or %0, %1 : bool",
    "select %2, %b, %c : f32",
)

# CHECK-LABEL: .entry rough_0(
# CHECK: tanh.approx.f32
case("rough", ["f32"], "tanh %a : f32", "cast %0 : bf16")

# CHECK-LABEL: .entry wide_0(
# CHECK-NOT: {{call|div}}.
case("wide", ["f64"], "exp %a : f64", "log %0 : f64", "sin %1 : f64", "pow %2, %a : f64")

print(module(sys.argv[1], kernels))
