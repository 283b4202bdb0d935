// A program that has two emitted headers and the CUDA driver, and nothing else. It verifies
// softmax, then whole-array sums on 8 threads and in a graph, and that no device memory is lost.
#if __has_include("total.h") // ship.py makes them

#include "softmax.h"
#include "total.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                         \
  ((condition) ? (void)0 : (printf("line %d: not %s\n", __LINE__, #condition), exit(1)))
#define CUDA(call) check(call, __LINE__)

enum { LANES = 8, COUNT = 1 << 22, CALLS = 200, REPLAYS = 1000 };

// One stream's share of the work. Its sums are exact in f32.
typedef struct {
  CUstream stream;
  CUdeviceptr x, sums, workspace;
  int number;
} lane;

static CUcontext context;
static total_kernel total;

static void check(CUresult result, int line) {
  const char *name = "an unknown error";
  if (!result)
    return;
  cuGetErrorName(result, &name);
  printf("line %d: %s\n", line, name);
  exit(1);
}

static CUdeviceptr zeroed(size_t bytes) {
  CUdeviceptr address = 0;
  if (bytes) {
    CUDA(cuMemAlloc(&address, bytes));
    CUDA(cuMemsetD8(address, 0, bytes));
    CUDA(cuCtxSynchronize());
  }
  return address;
}

// The input is ln 1, ln 2, ..., so the output is 1, 2, ... over their sum. `offset` misaligns it.
static void verify_softmax(const softmax_kernel *kernel, int rows, int columns, int offset) {
  size_t count = (size_t)rows * (size_t)columns, bytes = count * sizeof(float);
  float *values = malloc(bytes);
  for (size_t i = 0; i < count; i++)
    values[i] = (float)(log((double)(i % (size_t)columns + 1)) - (double)(i / (size_t)columns % 5));
  CUdeviceptr memory = zeroed(2 * bytes + 16), x = memory + 4 * (size_t)offset, y = x + bytes;
  CUdeviceptr workspace = zeroed(softmax_workspace_bytes(kernel, rows, columns));
  CUDA(cuMemcpyHtoD(x, values, bytes));
  CUDA(softmax_launch(kernel, x, y, rows, columns, workspace, NULL));
  CUDA(cuMemcpyDtoH(values, y, bytes));
  for (size_t i = 0; i < count; i++) {
    double wanted = (double)(i % (size_t)columns + 1) / (columns * (columns + 1.0) / 2);
    REQUIRE(fabs(values[i] - wanted) < 1e-4 * wanted);
  }
  REQUIRE(softmax_launch(kernel, x, x, rows, columns, workspace, NULL) == CUDA_ERROR_INVALID_VALUE);
  CUDA(cuMemFree(memory));
  if (workspace)
    CUDA(cuMemFree(workspace));
  free(values);
}

static int64_t count_of(const lane *l, int call) {
  return COUNT - 1000 * l->number - call;
}

static void sum(const lane *l, int call) {
  CUDA(total_launch(&total, l->x, l->sums + 4 * (size_t)call, count_of(l, call), l->workspace,
                    l->stream));
}

static void *sum_on_thread(void *argument) {
  const lane *l = argument;
  float sums[CALLS];
  CUDA(cuCtxSetCurrent(context));
  for (int call = 0; call < CALLS; call++)
    sum(l, call);
  CUDA(cuStreamSynchronize(l->stream));
  CUDA(cuMemcpyDtoH(sums, l->sums, sizeof sums));
  for (int call = 0; call < CALLS; call++)
    REQUIRE(sums[call] == (float)count_of(l, call));
  return NULL;
}

static void verify_threads(lane *lanes) {
  pthread_t threads[LANES];
  for (int i = 0; i < LANES; i++)
    REQUIRE(!pthread_create(&threads[i], NULL, sum_on_thread, &lanes[i]));
  for (int i = 0; i < LANES; i++)
    pthread_join(threads[i], NULL);
}

static CUgraph capture_siblings(const lane *lanes, CUstream root) {
  CUevent event;
  CUgraph graph;
  CUDA(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
  CUDA(cuStreamBeginCapture(root, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CUDA(cuEventRecord(event, root));
  for (int i = 0; i < LANES; i++) {
    CUDA(cuStreamWaitEvent(lanes[i].stream, event, 0));
    sum(&lanes[i], i);
  }
  for (int i = 0; i < LANES; i++) {
    CUDA(cuEventRecord(event, lanes[i].stream));
    CUDA(cuStreamWaitEvent(root, event, 0));
  }
  CUDA(cuStreamEndCapture(root, &graph));
  CUDA(cuEventDestroy(event));
  return graph;
}

// The lanes share `sums` here, and each writes its own element.
static void verify_graph(lane *lanes) {
  CUstream root;
  CUgraphExec executable;
  size_t roots = 0;
  float sums[LANES];
  lane siblings[LANES];
  for (int i = 0; i < LANES; i++) {
    siblings[i] = lanes[i];
    siblings[i].sums = lanes[0].sums;
  }
  CUDA(cuStreamCreate(&root, CU_STREAM_NON_BLOCKING));
  CUgraph graph = capture_siblings(siblings, root);
  CUDA(cuGraphGetRootNodes(graph, NULL, &roots));
  REQUIRE(roots == LANES);
  CUDA(cuGraphInstantiateWithFlags(&executable, graph, 0));
  for (int replay = 0; replay < REPLAYS; replay++) {
    CUDA(cuMemsetD8Async(lanes[0].sums, 0, sizeof sums, root));
    CUDA(cuGraphLaunch(executable, root));
    CUDA(cuMemcpyDtoHAsync(sums, lanes[0].sums, sizeof sums, root));
    CUDA(cuStreamSynchronize(root));
    for (int i = 0; i < LANES; i++)
      REQUIRE(sums[i] == (float)count_of(&lanes[i], i));
  }
  CUDA(cuGraphExecDestroy(executable));
  CUDA(cuGraphDestroy(graph));
  CUDA(cuStreamDestroy(root));
}

static size_t most_workspace(const lane *l) {
  size_t most = 0;
  for (int call = 0; call < CALLS; call++) {
    size_t bytes = total_workspace_bytes(&total, count_of(l, call));
    most = bytes > most ? bytes : most;
  }
  return most;
}

// Gives the free memory afterwards.
static size_t verify_all(void) {
  softmax_kernel softmax;
  CUDA(softmax_load(&softmax));
  const int shapes[][2] = {{1, 1}, {300, 3}, {64, 1024}, {33, 4099}, {2, 200000}};
  for (int i = 0; i < 10; i++)
    verify_softmax(&softmax, shapes[i / 2][0], shapes[i / 2][1], i % 2);
  softmax_unload(&softmax);

  CUDA(total_load(&total));
  lane lanes[LANES];
  for (int i = 0; i < LANES; i++) {
    lanes[i] = (lane){.x = zeroed(4 * COUNT), .sums = zeroed(4 * CALLS), .number = i};
    CUDA(cuMemsetD32(lanes[i].x, 0x3f800000, COUNT)); // 1.0
    CUDA(cuStreamCreate(&lanes[i].stream, CU_STREAM_NON_BLOCKING));
    lanes[i].workspace = zeroed(most_workspace(&lanes[i]));
    REQUIRE(lanes[i].workspace);
  }
  verify_threads(lanes);
  verify_graph(lanes);
  for (int i = 0; i < LANES; i++) {
    CUDA(cuStreamDestroy(lanes[i].stream));
    CUDA(cuMemFree(lanes[i].x));
    CUDA(cuMemFree(lanes[i].sums));
    CUDA(cuMemFree(lanes[i].workspace));
  }
  total_unload(&total);
  size_t free_bytes, all_bytes;
  CUDA(cuCtxSynchronize());
  CUDA(cuMemGetInfo(&free_bytes, &all_bytes));
  return free_bytes;
}

// The first round fills the driver's caches. Other processes change the free memory too, so the
// later rounds wait for the end of the standard input.
int main(void) {
  CUdevice device;
  CUDA(cuInit(0));
  CUDA(cuDeviceGet(&device, 0));
  CUDA(cuDevicePrimaryCtxRetain(&context, device));
  CUDA(cuCtxSetCurrent(context));
  verify_all();
  getchar();
  size_t before = verify_all(), after = verify_all();
  printf("softmax, %d threads and %d replays are right; free bytes: %zu, then %zu\n", LANES,
         REPLAYS, before, after);
  return after < before;
}

#endif
