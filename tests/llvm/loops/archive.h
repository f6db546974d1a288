/* What every loader takes, and the part of CUDA's runtime that they call. */
#pragma once

#include <lz4.h>
#include <snappy-c.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <zlib.h>
#include <zstd.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { CHUNK = 16384 }; /* no chunk decodes to more */

struct archive {
  size_t count;
  size_t total;
  const char* data;
  const size_t* offsets; /* one more than there are chunks */
  const int* sizes;
  const int* raw_sizes;
  const char* framed; /* each chunk after its size and its raw size, in 32 bits each */
  size_t framed_bytes;
};

enum { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost = 2, cudaMemcpyDefault = 4 };
int cudaMalloc(void** block, size_t bytes);
int cudaFree(void* block);
int cudaMallocHost(void** block, size_t bytes);
int cudaFreeHost(void* block);
int cudaMemcpy(void* to, const void* from, size_t bytes, int kind);
int cudaMemcpy_ptds(void* to, const void* from, size_t bytes, int kind);
int cudaMemcpyAsync(void* to, const void* from, size_t bytes, int kind, void* stream);
int cudaStreamSynchronize(void* stream);

/* The driver's, so the compiler cannot see what they do. */
void report(size_t number);
void look_at(const void* bytes);
void flip_late_byte(const char* chunk);

#ifdef __cplusplus
}
#endif
