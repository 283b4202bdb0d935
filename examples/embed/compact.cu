// Each block moves the positive numbers of its row to the front, in order, and gives their count
// and their greatest common divisor. It needs clang, and no CUDA toolkit.
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))

__device__ int sum_before(int) asm("redc.block.exclusive_scan.add.i32");
__device__ int sum_of_all(int) asm("redc.block.allreduce.add.i32");
__device__ int reduce_with(int, int (*)(int, int), int identity) asm("redc.block.reduce.with.i32");

static __device__ int gcd(int a, int b) {
  return b ? gcd(b, a % b) : a;
}

extern "C" __global__ void compact(const int *x, int *kept, int *summary, int columns) {
  int thread = __nvvm_read_ptx_sreg_tid_x(), row = __nvvm_read_ptx_sreg_ctaid_x();
  int count = 0, divisor = 0;
  for (int first = 0; first < columns; first += __nvvm_read_ptx_sreg_ntid_x()) {
    int value = first + thread < columns ? x[row * columns + first + thread] : 0;
    int place = count + sum_before(value > 0);
    if (value > 0) {
      kept[row * columns + place] = value;
      divisor = gcd(divisor, value);
    }
    count += sum_of_all(value > 0);
  }
  divisor = reduce_with(divisor, gcd, 0);
  if (thread == 0) {
    summary[2 * row] = count;
    summary[2 * row + 1] = divisor;
  }
}
