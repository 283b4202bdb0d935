// The ceiling: how fast a kernel that computes nothing can read, or copy, so many bytes. Its PTX is
// written here, so it owes nothing to the compiler that it judges.
#include "gpu_task.h"

#include <math.h>
#include <stdlib.h>

enum { VECTOR_BYTES = 16, MOST_LOADS = 8, FINALISTS = 3 };

typedef struct {
  bool copies, streams;
  int loads; // in flight in one thread
} bare_kernel;

// With no blocks per multiprocessor, there is a block for each trip.
static const struct {
  int threads, blocks_per_multiprocessor;
} shapes[] = {{128, 0}, {256, 0}, {512, 0}, {256, 4}, {512, 4}};

// ---- The kernels. Each takes a source, a destination, and a count of 16-byte vectors. ----

// Without the bounds, ptxas saves registers by keeping fewer loads in flight.
static const char preamble[] = "(.param .u64 from, .param .u64 to, .param .u64 count)\n"
                               ".maxntid 512 .minnctapersm 2 {\n"
                               "  .reg .pred %more;\n"
                               "  .reg .b32 %word, %sum, %x<8>, %y<8>, %z<8>, %w<8>;\n"
                               "  .reg .b64 %from, %to, %count, %last, %threads, %block, %blocks;\n"
                               "  .reg .b64 %first, %trip, %step, %address, %index<8>;\n"
                               "  ld.param.u64 %from, [from];\n"
                               "  ld.param.u64 %to, [to];\n"
                               "  ld.param.u64 %count, [count];\n"
                               "  sub.u64 %last, %count, 1;\n"
                               "  cvta.to.global.u64 %from, %from;\n"
                               "  cvta.to.global.u64 %to, %to;\n"
                               "  mov.u32 %word, %tid.x;\n"
                               "  cvt.u64.u32 %first, %word;\n"
                               "  mov.u32 %word, %ntid.x;\n"
                               "  cvt.u64.u32 %threads, %word;\n"
                               "  mov.u32 %word, %ctaid.x;\n"
                               "  cvt.u64.u32 %block, %word;\n"
                               "  mov.u32 %word, %nctaid.x;\n"
                               "  cvt.u64.u32 %blocks, %word;\n"
                               "  mov.b32 %sum, 0;\n";

// Each trip of a block covers `loads` vectors a thread, and the grid strides over the trips.
// Threads past the end repeat the last vector: masked, a copy's loads would wait for its stores.
static void open_loop(redc_text *ptx, const char *name, int loads) {
  redc_append(ptx,
              ".visible .entry %s%s"
              "  mul.lo.u64 %%trip, %%threads, %d;\n"
              "  mul.lo.u64 %%step, %%trip, %%blocks;\n"
              "  mad.lo.u64 %%first, %%trip, %%block, %%first;\n"
              "again:\n"
              "  .pragma \"nounroll\";\n",
              name, preamble, loads);
  for (int i = 0; i < loads; i++)
    redc_append(ptx,
                "  mad.lo.u64 %%index%d, %%threads, %d, %%first;\n"
                "  min.u64 %%index%d, %%index%d, %%last;\n",
                i, i, i, i);
}

// A store that all but never happens keeps the sum, and so the loads, alive.
static void close_loop(redc_text *ptx) {
  redc_append(ptx, "%s",
              "  add.u64 %first, %first, %step;\n"
              "  setp.lt.u64 %more, %first, %count;\n"
              "  @%more bra again;\n"
              "  setp.eq.b32 %more, %sum, 0x5EED1E55;\n"
              "  @%more st.global.b32 [%to], %sum;\n"
              "  ret;\n"
              "}\n");
}

static void write_load(redc_text *ptx, int i, bool streams) {
  redc_append(ptx, "  mad.lo.u64 %%address, %%index%d, %d, %%from;\n", i, VECTOR_BYTES);
  redc_append(ptx, "  ld.global.nc%s.v4.b32 {%%x%d, %%y%d, %%z%d, %%w%d}, [%%address];\n",
              streams ? ".L1::no_allocate" : "", i, i, i, i);
}

static void write_store(redc_text *ptx, int i) {
  redc_append(ptx, "  mad.lo.u64 %%address, %%index%d, %d, %%to;\n", i, VECTOR_BYTES);
  redc_append(ptx, "  st.global.v4.b32 [%%address], {%%x%d, %%y%d, %%z%d, %%w%d};\n", i, i, i, i);
}

static const char *name_of(redc_arena *arena, bare_kernel kernel) {
  return redc_format(arena, "%s_%d%s", kernel.copies ? "copy" : "read", kernel.loads,
                     kernel.streams ? "_streaming" : "");
}

static void write_kernel(redc_text *ptx, bare_kernel kernel) {
  open_loop(ptx, name_of(ptx->arena, kernel), kernel.loads);
  for (int i = 0; i < kernel.loads; i++)
    write_load(ptx, i, kernel.streams);
  for (int i = 0; i < kernel.loads; i++) {
    if (kernel.copies)
      write_store(ptx, i);
    for (const char *part = "xyzw"; !kernel.copies && *part; part++)
      redc_append(ptx, "  xor.b32 %%sum, %%sum, %%%c%d;\n", *part, i);
  }
  close_loop(ptx);
}

// Constant data draws less power than the random data that a kernel is timed on.
static void write_scrambler(redc_text *ptx) {
  open_loop(ptx, "scramble", 1);
  redc_append(ptx, "  cvt.u32.u64 %%word, %%first;\n");
  for (const char *part = "xyzw"; *part; part++)
    redc_append(ptx,
                "  mad.lo.u32 %%word, %%word, 747796405, 1013904223;\n"
                "  shr.u32 %%%c0, %%word, 15;\n"
                "  xor.b32 %%word, %%word, %%%c0;\n"
                "  mov.b32 %%%c0, %%word;\n",
                *part, *part, *part);
  write_store(ptx, 0);
  close_loop(ptx);
}

static bool load_kernels(redc_gpu_task *task) {
  redc_text ptx = redc_text_in(task->arena);
  redc_append(&ptx, ".version 7.4\n.target sm_80\n.address_size 64\n");
  write_scrambler(&ptx);
  for (int kind = 0; kind < 4; kind++)
    for (int loads = 1; loads <= MOST_LOADS; loads *= 2)
      write_kernel(&ptx, (bare_kernel){kind / 2, kind % 2, loads});
  if (!redc_driver_load_ptx(&task->gpu->driver, ptx.chars, &task->gpu->ceiling_kernels,
                            &task->error))
    task->status = REDC_GPU_DRIVER;
  return !task->status;
}

// ---- The race between them ----

typedef struct {
  cuda_address from, to;
  size_t from_pitch, to_pitch;
  uint64_t vectors;
  cuda_function function;
  unsigned grid, threads;
  double microseconds;
} contender;

static bool queue_contender(redc_gpu_task *task, const void *context, int copy) {
  const contender *c = context;
  cuda_address from = c->from + c->from_pitch * (size_t)copy,
               to = c->to + c->to_pitch * (size_t)copy;
  uint64_t vectors = c->vectors;
  void *parameters[] = {&from, &to, &vectors};
  return REDC_TASK_CUDA(task, cuLaunchKernel, c->function, c->grid, 1, 1, c->threads, 1, 1, 0,
                        task->gpu->stream, parameters, NULL);
}

static bool prepare(redc_gpu_task *task, contender *c, const char *name, int loads, int shape) {
  c->threads = (unsigned)shapes[shape].threads;
  uint64_t trip = (uint64_t)c->threads * (uint64_t)loads, trips = (c->vectors + trip - 1) / trip;
  int resident = shapes[shape].blocks_per_multiprocessor * task->gpu->multiprocessors;
  uint64_t most = resident ? (uint64_t)resident : INT32_MAX;
  c->grid = (unsigned)(trips < most ? trips : most);
  return REDC_TASK_CUDA(task, cuModuleGetFunction, &c->function, task->gpu->ceiling_kernels, name);
}

static bool allocate(redc_gpu_task *task, contender *data, bool copies, int rotation) {
  data->from_pitch = redc_pitch(data->vectors * VECTOR_BYTES);
  data->to_pitch = copies ? data->from_pitch : 0;
  size_t total = data->from_pitch * (size_t)rotation;
  if (!redc_task_allocate(task, total, &data->from) ||
      !redc_task_allocate(task, copies ? total : VECTOR_BYTES, &data->to))
    return false;
  contender scrambler = {.from = data->from, .to = data->from, .vectors = total / VECTOR_BYTES};
  return prepare(task, &scrambler, "scramble", 1, 0) && queue_contender(task, &scrambler, 0);
}

static bool time_contender(redc_gpu_task *task, contender *c, int rotation, int replays) {
  return redc_time(task, (redc_workload){queue_contender, c, rotation}, replays, &c->microseconds);
}

static int fastest_first(const void *left, const void *right) {
  double a = ((const contender *)left)->microseconds, b = ((const contender *)right)->microseconds;
  return (a > b) - (a < b);
}

// A few replays of every contender pick the ones worth timing in full.
static bool race(redc_gpu_task *task, redc_ceiling *ceiling) {
  int rotation =
      redc_rotation(task->gpu, ceiling->bytes, ceiling->bytes * (ceiling->copies ? 2 : 1));
  contender next = {.vectors = ceiling->bytes / VECTOR_BYTES};
  if (!allocate(task, &next, ceiling->copies, rotation))
    return false;
  REDC_LIST(contender) field = {0};
  for (int loads = 1; loads <= MOST_LOADS; loads *= 2) {
    for (int i = 0; i < 2 * REDC_COUNT(shapes); i++) {
      const char *name = name_of(task->arena, (bare_kernel){ceiling->copies, i % 2, loads});
      if (!prepare(task, &next, name, loads, i / 2) ||
          !time_contender(task, &next, rotation, REDC_SCREENING_REPLAYS))
        return false;
      REDC_PUSH(task->arena, field, next);
    }
  }
  qsort(field.items, (size_t)field.count, sizeof(contender), fastest_first);
  for (int i = 0; i < FINALISTS; i++) {
    if (!time_contender(task, &field.items[i], rotation, REDC_REPLAYS))
      return false;
    ceiling->microseconds = fmin(ceiling->microseconds, field.items[i].microseconds);
  }
  return true;
}

bool redc_time_ceiling(redc_gpu_task *task, size_t bytes, bool copies, double *microseconds) {
  redc_gpu *gpu = task->gpu;
  size_t vectors = bytes ? (bytes + VECTOR_BYTES - 1) / VECTOR_BYTES : 1;
  redc_ceiling wanted = {vectors * VECTOR_BYTES, copies, INFINITY};
  for (int i = 0; i < gpu->ceilings.count; i++)
    if (gpu->ceilings.items[i].bytes == wanted.bytes && gpu->ceilings.items[i].copies == copies)
      wanted = gpu->ceilings.items[i];
  if (isinf(wanted.microseconds)) {
    if (!(gpu->ceiling_kernels || load_kernels(task)) || !race(task, &wanted))
      return false;
    REDC_PUSH(gpu->arena, gpu->ceilings, wanted);
  }
  *microseconds = wanted.microseconds;
  return true;
}
