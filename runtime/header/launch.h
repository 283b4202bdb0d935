// What a header's four functions do, for any kernel. A kernel's launches are one array, and
// `entries` has the loaded function of each.
#ifndef REDC_RUNTIME_HEADER_LAUNCH_H
#define REDC_RUNTIME_HEADER_LAUNCH_H

static inline void redc_unload(CUmodule *module) {
  if (*module)
    cuModuleUnload(*module);
  *module = NULL;
}

static inline CUresult redc_load(const char *ptx, const redc_manifest_launch *launches, int count,
                                 CUmodule *module, CUfunction *entries) {
  CUmodule loaded = NULL;
  CUresult result = cuModuleLoadDataEx(&loaded, ptx, 0, NULL, NULL);
  *module = result ? NULL : loaded;
  for (int i = 0; !result && i < count; i++) {
    result = cuModuleGetFunction(&entries[i], loaded, launches[i].entry);
    if (!result && launches[i].sets_max_dynamic_shared)
      result = cuFuncSetAttribute(entries[i], CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                  launches[i].dynamic_shared);
    if (!result && launches[i].sets_non_portable_cluster)
      result =
          cuFuncSetAttribute(entries[i], CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  }
  if (result)
    redc_unload(module);
  return result;
}

static inline size_t redc_workspace_bytes(const redc_runtime_kernel *kernel, const int64_t *sizes) {
  redc_request request = {kernel, NULL, 0, sizes, kernel->sizes.count, NULL, 0};
  size_t bytes = 0;
  return redc_measure_workspace(&request, &bytes, NULL) ? bytes : 0;
}

static inline CUresult redc_launch_early(CUfunction entry, unsigned grid,
                                         const redc_manifest_launch *launch, CUstream stream,
                                         void **parameters) {
  CUlaunchAttribute early;
  memset(&early, 0, sizeof early);
  early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  early.value.programmaticStreamSerializationAllowed = 1;
  CUlaunchConfig shape = {
      grid,   1,      1, (unsigned)launch->block, 1, 1, (unsigned)launch->dynamic_shared,
      stream, &early, 1};
  return cuLaunchKernelEx(&shape, entry, parameters, NULL);
}

static inline CUresult redc_launch(const redc_request *request,
                                   const redc_manifest_launch *launches, const CUfunction *entries,
                                   CUstream stream) {
  redc_choice choice;
  const void *parameters[REDC_MANIFEST_MAX_PARAMETERS];
  if (!redc_choose(request, &choice, NULL))
    return CUDA_ERROR_INVALID_VALUE;
  redc_point_at_parameters(request, parameters);
  CUresult result = CUDA_SUCCESS;
  for (int i = 0; !result && i < choice.variant->launches.count; i++) {
    const redc_manifest_launch *launch = &choice.variant->launches.items[i];
    unsigned grid = redc_chosen_grid(&choice, launch);
    if (grid && redc_starts_early(&choice, launch))
      result =
          redc_launch_early(entries[launch - launches], grid, launch, stream, (void **)parameters);
    else if (grid)
      result = cuLaunchKernel(entries[launch - launches], grid, 1, 1, (unsigned)launch->block, 1, 1,
                              (unsigned)launch->dynamic_shared, stream, (void **)parameters, NULL);
  }
  return result;
}

#endif
