// Opens the GPU, and keeps track of what a job takes from it.
#include "gpu_job.h"

static bool open_device(redc_gpu *gpu, redc_runtime_error *error) {
  const redc_driver *driver = &gpu->driver;
  return redc_driver_load(&gpu->driver, error) && REDC_CUDA(driver, error, cuInit, 0) &&
         REDC_CUDA(driver, error, cuDeviceGet, &gpu->device, 0) &&
         REDC_CUDA(driver, error, cuDeviceGetName, gpu->name, sizeof gpu->name - 1, gpu->device) &&
         redc_driver_sm(driver, gpu->device, &gpu->sm, error) &&
         REDC_CUDA(driver, error, cuDeviceGetAttribute, &gpu->multiprocessors,
                   REDC_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, gpu->device) &&
         REDC_CUDA(driver, error, cuDeviceGetAttribute, &gpu->cache_bytes,
                   REDC_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, gpu->device) &&
         REDC_CUDA(driver, error, cuDevicePrimaryCtxRetain, &gpu->context, gpu->device) &&
         REDC_CUDA(driver, error, cuCtxSetCurrent, gpu->context) &&
         REDC_CUDA(driver, error, cuStreamCreate, &gpu->stream, 0);
}

redc_gpu_status redc_gpu_open(redc_gpu **gpu, redc_text *error) {
  redc_arena *arena = redc_arena_create();
  *gpu = REDC_NEW(arena, redc_gpu);
  (*gpu)->arena = arena;
  redc_runtime_error why;
  if (open_device(*gpu, &why))
    return REDC_GPU_OK;
  redc_append(error, "%s", why.message);
  redc_gpu_close(*gpu);
  *gpu = NULL;
  return REDC_GPU_DRIVER;
}

void redc_gpu_close(redc_gpu *gpu) {
  if (!gpu)
    return;
  if (gpu->ceiling_kernels)
    gpu->driver.cuModuleUnload(gpu->ceiling_kernels);
  if (gpu->stream)
    gpu->driver.cuStreamDestroy(gpu->stream);
  if (gpu->context)
    gpu->driver.cuDevicePrimaryCtxRelease(gpu->device);
  redc_arena_destroy(gpu->arena);
}

const char *redc_gpu_name(const redc_gpu *gpu) {
  return gpu->name;
}

int redc_gpu_sm(const redc_gpu *gpu) {
  return gpu->sm;
}

// ---- Jobs ----

redc_job redc_job_begin(redc_gpu *gpu) {
  return (redc_job){.gpu = gpu, .arena = redc_arena_create()};
}

redc_gpu_status redc_job_end(redc_job *job, redc_text *error) {
  redc_job_free_memory(job);
  redc_runtime_unload(job->module);
  redc_arena_destroy(job->arena);
  if (job->status)
    redc_append(error, "%s", job->error.message);
  return job->status;
}

// The first failure is the cause, so it is the one kept.
bool redc_job_check(redc_job *job, unsigned result, const char *what) {
  if (!job->status && !redc_driver_check(&job->gpu->driver, result, what, &job->error))
    job->status = REDC_GPU_DRIVER;
  return !job->status;
}

bool redc_job_allocate(redc_job *job, size_t bytes, cuda_address *address) {
  *address = 0;
  if (!bytes)
    return true;
  if (!REDC_JOB_CUDA(job, cuMemAlloc, address, bytes))
    return false;
  REDC_PUSH(job->arena, job->allocations, *address);
  return true;
}

void redc_job_free_memory(redc_job *job) {
  job->gpu->driver.cuStreamSynchronize(job->gpu->stream);
  while (job->allocations.count)
    job->gpu->driver.cuMemFree(job->allocations.items[--job->allocations.count]);
}

// ---- A call of a kernel ----

static bool succeeds(redc_job *job, redc_runtime_status status) {
  if (status)
    job->status = status == REDC_RUNTIME_DRIVER ? REDC_GPU_DRIVER : REDC_GPU_WRONG;
  return !status;
}

static bool refuse(redc_job *job, const char *what, const char *name) {
  job->status = REDC_GPU_WRONG;
  return redc_runtime_fail(&job->error, "the PTX and the call disagree on %s '%s'", what, name);
}

// By name: the PTX may have fixed a size that the call leaves open.
static bool describe_sizes(redc_job *job, const redc_call *call) {
  const redc_runtime_kernel *kernel = job->request.kernel;
  int64_t *sizes = REDC_ARRAY(job->arena, int64_t, kernel->sizes.count);
  for (int i = 0; i < kernel->sizes.count; i++) {
    const redc_call_size *size = redc_call_size_named(call, kernel->sizes.items[i]);
    if (!size)
      return refuse(job, "size", kernel->sizes.items[i]);
    sizes[i] = size->value;
  }
  job->request.sizes = sizes;
  job->request.size_count = kernel->sizes.count;
  return true;
}

static bool describe_arguments(redc_job *job, const redc_call *call) {
  const redc_runtime_kernel *kernel = job->request.kernel;
  if (call->argument_count != kernel->arguments.count)
    return refuse(job, "the arguments of", call->kernel);
  job->arguments = REDC_ARRAY(job->arena, redc_runtime_argument, call->argument_count);
  for (int i = 0; i < call->argument_count; i++) {
    const redc_call_argument *given = &call->arguments[i];
    const redc_manifest_argument *wanted = &kernel->arguments.items[i];
    if (given->element != wanted->element ||
        given->is_scalar != (wanted->declared.role == REDC_RUNTIME_SCALAR))
      return refuse(job, "the type of", given->name);
    job->arguments[i] = (redc_runtime_argument){given->is_scalar ? &given->bits : NULL, given->rank,
                                                given->extents, given->strides};
  }
  job->request.arguments = job->arguments;
  job->request.argument_count = call->argument_count;
  return true;
}

static bool give_workspace(redc_job *job) {
  redc_request *request = &job->request;
  cuda_address workspace = 0;
  if (!succeeds(job,
                redc_runtime_workspace_bytes(request->kernel, request->sizes, request->size_count,
                                             &request->workspace_bytes, &job->error)) ||
      !redc_job_allocate(job, request->workspace_bytes, &workspace))
    return false;
  request->workspace = redc_device_pointer(workspace);
  return !workspace || REDC_JOB_CUDA(job, cuMemsetD8, workspace, 0, request->workspace_bytes);
}

bool redc_job_load(redc_job *job, const char *ptx, const redc_call *call) {
  if (!succeeds(job, redc_runtime_load(ptx, &job->module, &job->error)))
    return false;
  job->request.kernel = redc_runtime_kernel_named(job->module, call->kernel);
  if (!job->request.kernel)
    return refuse(job, "kernel", call->kernel);
  return describe_sizes(job, call) && describe_arguments(job, call) && give_workspace(job);
}

bool redc_job_launch(redc_job *job) {
  const redc_request *r = &job->request;
  return succeeds(job, redc_runtime_launch(r->kernel, r->arguments, r->argument_count, r->sizes,
                                           r->size_count, r->workspace, r->workspace_bytes,
                                           job->gpu->stream, &job->error));
}
