// One kernel of the suite in CUB, as a library that torch_peers.py calls. It is built once for each
// kernel, named by a macro, and for each INPUT and OUTPUT type.
#include <cub/cub.cuh>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cstdint>
#include <limits>
#include <type_traits>

using f16 = __half;
using bf16 = __nv_bfloat16;
using f32 = float;
using f64 = double;
using i8 = int8_t;
using u8 = uint8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;

// Narrow floats accumulate in f32, as they do everywhere else.
using accumulator = std::conditional_t<std::is_arithmetic_v<OUTPUT>, OUTPUT, f32>;

struct row_start {
  int columns;
  __host__ __device__ int operator()(int row) const {
    return row * columns;
  }
};

extern "C" int cub_version() {
  return CUB_VERSION;
}

// With null `scratch`, it only sets `*bytes`. `rows` counts segments where there are `offsets`.
extern "C" int cub_call(void *scratch, size_t *bytes, const INPUT *x, const i64 *offsets, OUTPUT *y,
                        int rows, int columns, cudaStream_t stream) {
  [[maybe_unused]] auto each_row = [&](auto starts, auto combine, accumulator identity) {
    return cub::DeviceSegmentedReduce::Reduce(scratch, *bytes, x, y, rows, starts, starts + 1,
                                              combine, identity, stream);
  };
  [[maybe_unused]] auto starts =
      thrust::make_transform_iterator(thrust::make_counting_iterator(0), row_start{columns});
  [[maybe_unused]] cuda::std::plus<accumulator> plus;
#if defined(ROW_SUM) || defined(ROW_SUM_I32)
  return each_row(starts, plus, 0);
#elif defined(ROW_MIN)
  return each_row(starts, cuda::minimum<accumulator>(), std::numeric_limits<accumulator>::max());
#elif defined(ROW_XOR)
  return each_row(starts, cuda::std::bit_xor<accumulator>(), 0);
#elif defined(SEGMENT_SUM)
  return each_row(offsets, plus, 0);
#elif defined(TOTAL) || defined(TOTAL_I32)
  return cub::DeviceReduce::Reduce(scratch, *bytes, x, y, columns, plus, accumulator(0), stream);
#elif defined(CUMSUM_ALL)
  return cub::DeviceScan::InclusiveSum(scratch, *bytes, x, y, columns, stream);
#elif defined(ARGMAX_ALL)
  // The largest value, which nobody asked for, goes in front of CUB's own scratch memory.
  constexpr size_t front = 256;
  size_t rest = scratch ? *bytes - front : 0;
  cudaError_t result = cub::DeviceReduce::ArgMax(scratch ? (char *)scratch + front : nullptr, rest,
                                                 x, (INPUT *)scratch, y, columns, stream);
  *bytes = front + rest;
  return result;
#endif
}
