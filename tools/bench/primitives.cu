// The loop around one collective. primitives.py appends the kernels, and builds them with nvcc
// around CUB's collectives and with clang around redc's.
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using f32 = float;

#ifdef __NVCC__
#include <cub/cub.cuh>
#define THREAD threadIdx.x
#define BLOCK blockIdx.x

using add = cuda::std::plus<>;
using minimum = cuda::minimum<>;

template <class T, class Op, int threads> __device__ T warp_reduce(T x) {
  using reduce = cub::WarpReduce<T>;
  __shared__ typename reduce::TempStorage storage[(threads + 31) / 32];
  reduce warp(storage[THREAD / 32]);
  constexpr bool adds = cuda::std::is_same_v<Op, add>;
  if (threads % 32 && THREAD >= threads / 32 * 32)
    return adds ? warp.Sum(x, threads % 32) : warp.Reduce(x, Op{}, threads % 32);
  return adds ? warp.Sum(x) : warp.Reduce(x, Op{});
}

// CUB leaves the barrier before its storage is used again to the caller.
template <class T, class Op, int threads> __device__ T block_reduce(T x) {
  using reduce = cub::BlockReduce<T, threads>;
  __shared__ typename reduce::TempStorage storage;
  T result = cuda::std::is_same_v<Op, add> ? reduce(storage).Sum(x) : reduce(storage).Reduce(x, Op{});
  __syncthreads();
  return result;
}

template <class T, class Op, int threads, cub::BlockScanAlgorithm algorithm = cub::BLOCK_SCAN_RAKING>
__device__ T block_scan(T x) {
  using scan = cub::BlockScan<T, threads, algorithm>;
  __shared__ typename scan::TempStorage storage;
  if constexpr (cuda::std::is_same_v<Op, add>)
    scan(storage).InclusiveSum(x, x);
  else
    scan(storage).InclusiveScan(x, x, Op{});
  __syncthreads();
  return x;
}
#else
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __launch_bounds__(threads) __attribute__((launch_bounds(threads)))
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define BLOCK __nvvm_read_ptx_sreg_ctaid_x()
#endif

// One thread in `spacing` has the result.
#define KERNEL(name, T, threads, spacing, ...)                                                     \
  extern "C" __global__ void __launch_bounds__(threads) name(T *out, int step) {                   \
    T x = T((THREAD * 37 + BLOCK) % 101), total = 0, increment = T(step);                          \
    _Pragma("unroll 4") for (int round = 0; round < 512; round++) {                                \
      total += __VA_ARGS__(x);                                                                     \
      x += increment;                                                                              \
    }                                                                                              \
    out[BLOCK * threads + THREAD] = THREAD % spacing ? T(0) : total;                               \
  }
