/* An ordinary CUDA program, which decodes LZ4 chunks on the CPU and copies the result to the GPU. Compiled
 * with ZipFlow's pass, it decodes them on the GPU instead; docs/recompiling.md has the command. */
#include <cuda_runtime_api.h>
#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CHUNK_BYTES = 65536, CHUNKS = 4096 };

static int upload(const char* chunks, const int* sizes, void* device) {
  char* host = malloc((size_t)CHUNKS * CHUNK_BYTES);
  int is_sound = host != NULL;
  for (size_t i = 0; is_sound && i < CHUNKS; chunks += sizes[i++])
    is_sound = LZ4_decompress_safe(chunks, host + i * CHUNK_BYTES, sizes[i], CHUNK_BYTES) == CHUNK_BYTES;
  if (is_sound)
    is_sound = cudaMemcpy(device, host, (size_t)CHUNKS * CHUNK_BYTES, cudaMemcpyHostToDevice) == cudaSuccess;
  free(host);
  return is_sound;
}

static double milliseconds(void) {
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

int main(void) {
  static int values[CHUNK_BYTES / sizeof(int)], sizes[CHUNKS];
  static char chunks[CHUNKS * LZ4_COMPRESSBOUND(CHUNK_BYTES)];
  void* device;
  if (cudaMalloc(&device, (size_t)CHUNKS * CHUNK_BYTES) != cudaSuccess) {
    fputs("there is no GPU\n", stderr);
    return 1;
  }
  char* end = chunks;
  for (int i = 0; i < CHUNKS; end += sizes[i++]) {
    for (size_t k = 0; k < sizeof values / sizeof *values; k++) values[k] = i + (int)(k * k % 1009);
    sizes[i] = LZ4_compress_default((const char*)values, end, CHUNK_BYTES, LZ4_COMPRESSBOUND(CHUNK_BYTES));
  }
  for (int run = 0; run < 3; run++) {
    const double start = milliseconds();
    if (!upload(chunks, sizes, device)) return 1;
    printf("256 MiB in %.1f ms\n", milliseconds() - start);
  }
  return cudaFree(device) != cudaSuccess;
}
