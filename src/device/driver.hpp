// The part of the CUDA driver API that ZipFlow calls. Its binary interface is stable, so it is declared here
// and the build needs no CUDA headers. Handles and device addresses are pointers; results are CUresult.
#pragma once

#include "base/numbers.hpp"
#include "device/shared_library.hpp"

namespace zipflow::detail {

struct Driver {
  // Opens and initialises it once. Throws `no_device` if that fails.
  static const Driver& get();
  void check(int result, const char* action) const;

  static constexpr int out_of_memory = 2;
  static constexpr int compute_capability_major = 75;
  static constexpr int compute_capability_minor = 76;
  static constexpr int can_use_registered_host_pointer = 91;
  static constexpr int memory_pools_supported = 115;
  static constexpr u32 host_portable_and_mapped = 3;
  static constexpr u32 stream_non_blocking = 1;
  static constexpr u32 event_without_timing = 2;

  void* library;
  int (*init)(u32) = Symbol{library, "cuInit"};
  int (*version)(int*) = Symbol{library, "cuDriverGetVersion"};
  int (*error_text)(int, const char**) = Symbol{library, "cuGetErrorString"};

  int (*device_count)(int*) = Symbol{library, "cuDeviceGetCount"};
  int (*device_get)(int*, int) = Symbol{library, "cuDeviceGet"};
  int (*device_name)(char*, int, int) = Symbol{library, "cuDeviceGetName"};
  int (*device_attribute)(int*, int, int) = Symbol{library, "cuDeviceGetAttribute"};
  int (*device_memory)(std::size_t*, int) = Symbol{library, "cuDeviceTotalMem_v2"};
  int (*context_retain)(void**, int) = Symbol{library, "cuDevicePrimaryCtxRetain"};
  int (*context_push)(void*) = Symbol{library, "cuCtxPushCurrent_v2"};
  int (*context_pop)(void**) = Symbol{library, "cuCtxPopCurrent_v2"};

  int (*allocate)(void**, std::size_t) = Symbol{library, "cuMemAlloc_v2"};
  int (*free)(void*) = Symbol{library, "cuMemFree_v2"};
  int (*allocate_async)(void**, std::size_t, void*) = Symbol{library, "cuMemAllocAsync"};
  int (*free_async)(void*, void*) = Symbol{library, "cuMemFreeAsync"};
  int (*host_allocate)(void**, std::size_t, u32) = Symbol{library, "cuMemHostAlloc"};
  int (*host_free)(void*) = Symbol{library, "cuMemFreeHost"};
  int (*host_register)(void*, std::size_t, u32) = Symbol{library, "cuMemHostRegister_v2"};
  int (*host_unregister)(void*) = Symbol{library, "cuMemHostUnregister"};
  int (*copy)(void*, const void*, std::size_t, void*) = Symbol{library, "cuMemcpyAsync"};
  int (*fill)(void*, u8, std::size_t, void*) = Symbol{library, "cuMemsetD8Async"};

  int (*stream_create)(void**, u32) = Symbol{library, "cuStreamCreate"};
  int (*stream_destroy)(void*) = Symbol{library, "cuStreamDestroy_v2"};
  int (*stream_wait)(void*, void*, u32) = Symbol{library, "cuStreamWaitEvent"};
  int (*stream_synchronize)(void*) = Symbol{library, "cuStreamSynchronize"};
  int (*event_create)(void**, u32) = Symbol{library, "cuEventCreate"};
  int (*event_destroy)(void*) = Symbol{library, "cuEventDestroy_v2"};
  int (*event_record)(void*, void*) = Symbol{library, "cuEventRecord"};
  int (*event_synchronize)(void*) = Symbol{library, "cuEventSynchronize"};

  int (*module_load)(void**, const void*) = Symbol{library, "cuModuleLoadData"};
  int (*module_function)(void**, void*, const char*) = Symbol{library, "cuModuleGetFunction"};
  int (*launch)(void*, u32, u32, u32, u32, u32, u32, u32, void*, const void**, void**) = Symbol{
      library, "cuLaunchKernel"};
};

}  // namespace zipflow::detail
