// The part of the CUDA driver API that ZipFlow calls. Its binary interface is stable, so it is declared here
// and the build needs no CUDA headers. Handles and device addresses are pointers; results are CUresult.
#pragma once

#include "base/numbers.hpp"
#include "device/shared_library.hpp"

namespace zipflow::detail {

struct Driver {
  // Opens and initialises it once. Throws `no_device` if that fails.
  static const Driver& get();
  // Neither loads nor starts it. Null unless someone in the process has loaded one that is recent enough.
  static const Driver* if_loaded() noexcept;
  void check(int result, const char* action) const;

  static constexpr int out_of_memory = 2;
  static constexpr int block_threads = 1;
  static constexpr int block_shared_bytes = 8;
  static constexpr int processors = 16;
  static constexpr int integrated = 18;
  static constexpr int memory_bus_bits = 37;
  static constexpr int l2_cache_bytes = 38;
  static constexpr int processor_threads = 39;
  static constexpr int compute_capability_major = 75;
  static constexpr int compute_capability_minor = 76;
  static constexpr int processor_shared_bytes = 81;
  static constexpr int processor_registers = 82;
  static constexpr int can_use_registered_host_pointer = 91;
  static constexpr int uses_host_page_tables = 100;
  static constexpr int processor_blocks = 106;
  static constexpr int reserved_shared_bytes = 111;
  static constexpr int memory_pools_supported = 115;
  static constexpr int function_shared_percent = 9;
  static constexpr u32 host_portable_and_mapped = 3;
  static constexpr u32 stream_non_blocking = 1;
  static constexpr u32 event_without_timing = 2;
  static constexpr int relaxed_capture = 2;

  static constexpr int pointer_memory_type = 2;
  static constexpr int pointer_is_managed = 8;
  static constexpr int pointer_device = 9;
  static constexpr int pointer_range_start = 11;
  static constexpr int pointer_range_size = 12;
  static constexpr u32 device_memory_type = 2;

  // CUmemLocation, CUmemAllocationProp and CUmemAccessDesc.
  struct Location {
    int type = 1;  // a device
    int device = 0;
  };
  struct SlabProperties {
    int type = 1;  // never migrates
    int handle_types = 0;
    Location location;
    void* windows_metadata = nullptr;
    u64 flags = 0;
  };
  struct Access {
    Location location;
    int flags = 3;  // read and write
  };

  // CUmemcpyAttributes.
  struct CopyAttributes {
    int source_order = 1;  // that of the stream
    int location_hints[4] = {};
    u32 flags = 1;  // leaves the processors to the kernels
  };
  using CopyBatch = int (*)(void* const*, const void* const*, const std::size_t*, std::size_t,
                            const CopyAttributes*, const std::size_t*, std::size_t, void*);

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
  int (*context_current)(void**) = Symbol{library, "cuCtxGetCurrent"};
  int (*context_device)(int*) = Symbol{library, "cuCtxGetDevice"};
  int (*context_state)(int, u32*, int*) = Symbol{library, "cuDevicePrimaryCtxGetState"};
  int (*context_release)(int) = Symbol{library, "cuDevicePrimaryCtxRelease_v2"};
  // Null before CUDA 12.
  int (*context_id)(void*, u64*) = reinterpret_cast<int (*)(void*, u64*)>(dlsym(library, "cuCtxGetId"));
  int (*context_synchronize)() = Symbol{library, "cuCtxSynchronize"};
  // Null before CUDA 12.5.
  int (*context_record)(void*,
                        void*) = reinterpret_cast<int (*)(void*, void*)>(dlsym(library, "cuCtxRecordEvent"));

  int (*allocate)(void**, std::size_t) = Symbol{library, "cuMemAlloc_v2"};
  int (*free)(void*) = Symbol{library, "cuMemFree_v2"};
  int (*allocate_async)(void**, std::size_t, void*) = Symbol{library, "cuMemAllocAsync"};
  int (*free_async)(void*, void*) = Symbol{library, "cuMemFreeAsync"};
  int (*host_allocate)(void**, std::size_t, u32) = Symbol{library, "cuMemHostAlloc"};
  int (*host_free)(void*) = Symbol{library, "cuMemFreeHost"};
  int (*host_register)(void*, std::size_t, u32) = Symbol{library, "cuMemHostRegister_v2"};
  int (*host_unregister)(void*) = Symbol{library, "cuMemHostUnregister"};
  int (*copy)(void*, const void*, std::size_t, void*) = Symbol{library, "cuMemcpyAsync"};
  // Null before CUDA 13.
  CopyBatch copy_batch = reinterpret_cast<CopyBatch>(dlsym(library, "cuMemcpyBatchAsync_v2"));
  int (*fill)(void*, u8, std::size_t, void*) = Symbol{library, "cuMemsetD8Async"};
  int (*pointer_attributes)(u32, const int*, void**, const void*) = Symbol{library, "cuPointerGetAttributes"};

  int (*memory_info)(std::size_t*, std::size_t*) = Symbol{library, "cuMemGetInfo_v2"};
  int (*granularity)(std::size_t*, const SlabProperties*, int) = Symbol{library,
                                                                        "cuMemGetAllocationGranularity"};
  int (*address_reserve)(void**, std::size_t, std::size_t, void*, u64) = Symbol{library,
                                                                                "cuMemAddressReserve"};
  int (*address_free)(void*, std::size_t) = Symbol{library, "cuMemAddressFree"};
  int (*slab_create)(u64*, std::size_t, const SlabProperties*, u64) = Symbol{library, "cuMemCreate"};
  int (*slab_release)(u64) = Symbol{library, "cuMemRelease"};
  int (*map)(void*, std::size_t, std::size_t, u64, u64) = Symbol{library, "cuMemMap"};
  int (*unmap)(void*, std::size_t) = Symbol{library, "cuMemUnmap"};
  int (*set_access)(void*, std::size_t, const Access*, std::size_t) = Symbol{library, "cuMemSetAccess"};

  int (*stream_create)(void**, u32) = Symbol{library, "cuStreamCreate"};
  int (*stream_destroy)(void*) = Symbol{library, "cuStreamDestroy_v2"};
  int (*stream_wait)(void*, void*, u32) = Symbol{library, "cuStreamWaitEvent"};
  int (*stream_synchronize)(void*) = Symbol{library, "cuStreamSynchronize"};
  int (*stream_is_capturing)(void*, int*) = Symbol{library, "cuStreamIsCapturing"};
  int (*exchange_capture_mode)(int*) = Symbol{library, "cuThreadExchangeStreamCaptureMode"};
  int (*event_create)(void**, u32) = Symbol{library, "cuEventCreate"};
  int (*event_destroy)(void*) = Symbol{library, "cuEventDestroy_v2"};
  int (*event_record)(void*, void*) = Symbol{library, "cuEventRecord"};
  int (*event_query)(void*) = Symbol{library, "cuEventQuery"};
  int (*event_synchronize)(void*) = Symbol{library, "cuEventSynchronize"};
  int (*event_elapsed)(float*, void*, void*) = Symbol{library, "cuEventElapsedTime"};

  int (*module_load)(void**, const void*) = Symbol{library, "cuModuleLoadData"};
  int (*module_function)(void**, void*, const char*) = Symbol{library, "cuModuleGetFunction"};
  int (*function_set)(void*, int, int) = Symbol{library, "cuFuncSetAttribute"};
  int (*launch)(void*, u32, u32, u32, u32, u32, u32, u32, void*, const void**, void**) = Symbol{
      library, "cuLaunchKernel"};
};

}  // namespace zipflow::detail
