/* Ways to write the loop in C. A loader's name starts with its codec. A comment after a decoder's call gives
 * words of its remark, and `slow` if the CPU must decode much of a sound archive all the same. */
#include "archive.h"

#define LOADER(name) long name(const struct archive* a, char* device)
#define UPLOAD(bytes) cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice)
#define DOWNLOAD(from, bytes) cudaMemcpy(host, from, bytes, cudaMemcpyDeviceToHost)
#define SOURCE (a->data + a->offsets[i])
#define DECODE(place, capacity) LZ4_decompress_safe(SOURCE, place, a->sizes[i], capacity)
#define ROOM (a->count * CHUNK)

LOADER(lz4_offsets) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) {
    if (DECODE(host + i * CHUNK, CHUNK) < 0) { /* is rewritten */
      free(host);
      return -(long)i;
    }
  }
  const int status = UPLOAD(a->total);
  free(host);
  return status;
}

LOADER(lz4_unchecked_with_padding) {
  char* host = calloc(a->count, CHUNK);
  for (int i = 0; i < (int)a->count; i++) DECODE(host + (size_t)i * CHUNK, CHUNK); /* is rewritten */
  UPLOAD(ROOM);
  free(host);
  return 0;
}

LOADER(lz4_running_positions) {
  long result = -1;
  char* host = malloc(ROOM);
  const char* in = a->data;
  size_t done = 0;
  for (const int* size = a->sizes; done < a->total && size != a->sizes + a->count; in += *size++) {
    const int got = LZ4_decompress_safe(in, host + done, *size, (int)(ROOM - done)); /* is rewritten */
    if (got <= 0) goto end;
    done += got;
  }
  result = UPLOAD(done) + done;
end:
  free(host);
  return result;
}

LOADER(lz4_length_prefixes) {
  char *host = malloc(a->total), *out = host;
  const char* in = a->framed;
  while (out < host + a->total) {
    uint32_t header[2];
    memcpy(header, in, sizeof header);
    const int got = LZ4_decompress_safe(in + 8, out, header[0], header[1]); /* is rewritten */
    if (got != (int)header[1]) {
      fprintf(stdout, "bad chunk at %ld\n", (long)(in - a->framed));
      free(host);
      return got;
    }
    in += 8 + header[0];
    out += got;
  }
  UPLOAD(out - host);
  free(host);
  return 0;
}

LOADER(lz4_breaks_and_copies_anyway) {
  char* host = calloc(1, ROOM);
  size_t i = 0;
  do {
    if (DECODE(host + i * CHUNK, CHUNK) != a->raw_sizes[i]) break; /* is rewritten */
  } while (++i < a->count);
  UPLOAD(a->total);
  free(host);
  return i;
}

LOADER(lz4_counts_failures) {
  char* host = calloc(1, ROOM);
  int* results = malloc(a->count * sizeof *results);
  long sum = 0;
  for (size_t i = 0; i < a->count; i++) {
    results[i] = DECODE(host + i * CHUNK, a->raw_sizes[i]); /* takes over if the call of 'report' */
    if (results[i] < 0) report(i);
    if (i % 100 == 0) printf("%zu\n", i);
  }
  UPLOAD(a->total);
  for (size_t i = 0; i < a->count; i++) sum += results[i];
  free(host);
  free(results);
  return sum;
}

static int decode_all(const struct archive* a, char* host) {
  for (size_t i = 0; i < a->count; host += a->raw_sizes[i++]) {
    if (DECODE(host, a->raw_sizes[i]) < 0) return -1; /* in 'lz4_in_helpers' is rewritten */
  }
  return 0;
}

static int upload(char* device, const char* host, size_t bytes) {
  return cudaMemcpy_ptds(device, host, bytes, cudaMemcpyDefault);
}

LOADER(lz4_in_helpers) {
  void* host;
  if (posix_memalign(&host, 4096, ROOM) != 0) return -2;
  int status = decode_all(a, host);
  if (status == 0) status = upload(device, host, a->total);
  free(host);
  return status;
}

LOADER(lz4_pinned_and_allocated_late) {
  struct {
    char *host, *device;
  } both;
  if (cudaMallocHost((void**)&both.host, ROOM) != 0) return -2;
  for (size_t i = 0; i < a->count; i++) {
    if (DECODE(both.host + i * CHUNK, CHUNK) < a->raw_sizes[i] || i * CHUNK > a->total) { /* is rewritten */
      cudaFreeHost(both.host);
      return -1;
    }
  }
  report(1);
  cudaMalloc((void**)&both.device, ROOM);
  cudaMemcpyAsync(both.device, both.host, a->total, cudaMemcpyHostToDevice, NULL);
  cudaStreamSynchronize(NULL);
  cudaFreeHost(both.host);
  cudaMemcpy(device, both.device, a->total, cudaMemcpyDefault);
  return cudaFree(both.device);
}

struct reader {
  size_t position, chunks;
} reader;

LOADER(lz4_position_in_memory) {
  char* host = malloc(ROOM);
  reader.position = reader.chunks = 0;
  while (reader.chunks < a->count) {
    const int size = a->sizes[reader.chunks];
    char* place = host + reader.chunks++ * CHUNK;
    LZ4_decompress_safe(a->data + reader.position, place, size, CHUNK); /* is rewritten */
    reader.position += size;
  }
  UPLOAD(a->total);
  free(host);
  return reader.position;
}

LOADER(lz4_backwards) {
  char* host = malloc(ROOM);
  for (size_t i = a->count; i-- > 0;) DECODE(host + i * CHUNK, a->raw_sizes[i]); /* is rewritten */
  UPLOAD(a->total);
  free(host);
  return 0;
}

LOADER(lz4_nested) {
  char* host = malloc(ROOM);
  for (size_t first = 0; first < a->count; first += 7) {
    for (size_t i = first; i < first + 7 && i < a->count; i++)
      DECODE(host + i * CHUNK, CHUNK); /* is rewritten */
  }
  UPLOAD(a->total);
  free(host);
  return 0;
}

LOADER(lz4_last_chunk_apart) {
  char* host = malloc(ROOM);
  size_t i = 0;
  for (; i + 1 < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* is rewritten */
  const int last = DECODE(host + i * CHUNK, CHUNK);              /* it is not in a loop */
  UPLOAD(a->total);
  free(host);
  return last;
}

LOADER(lz4_some_chunks_stored) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) {
    if (i % 16 == 3) {
      memcpy(host + i * CHUNK, SOURCE, a->sizes[i]);
    } else {
      DECODE(host + i * CHUNK, CHUNK); /* is rewritten */
    }
  }
  UPLOAD(a->total);
  free(host);
  return 0;
}

LOADER(lz4_copied_in_parts) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* is rewritten */
  for (size_t part = 0; part < 4; part++)
    cudaMemcpy(device + part * 1000003, host + (3 - part) * 1000003, 1000001, cudaMemcpyHostToDevice);
  free(host);
  return 0;
}

LOADER(lz4_new_buffer_each_time) {
  for (int run = 0; run < 2; run++) {
    char* host;
    cudaMallocHost((void**)&host, ROOM);
    memset(host, run, ROOM);
    for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* is rewritten */
    UPLOAD(a->total);
    cudaFreeHost(host);
  }
  return 0;
}

LOADER(lz4_same_buffer_each_time) {
  char* host = malloc(ROOM);
  for (int run = 0; run < 3; run++) {
    if (run == 2) memset(host, 7, ROOM);
    for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* is rewritten */
    UPLOAD(a->total);
    report(run);
  }
  free(host);
  return 0;
}

LOADER(lz4_shows_its_last_use) {
  char* host = malloc(ROOM);
  for (size_t skipped = 0; skipped < 300; skipped += 60) {
    for (size_t i = skipped; i < a->count; i++)
      DECODE(host + (i - skipped) * CHUNK, CHUNK); /* is rewritten, slow */
    cudaMemcpy(device + skipped * 4096, host + skipped * 4096, ROOM - skipped * 4096, cudaMemcpyHostToDevice);
  }
  free(host);
  return 0;
}

LOADER(lz4_overlapping_chunks) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * (CHUNK - 9), CHUNK); /* is rewritten, slow */
  UPLOAD(a->total);
  free(host);
  return 0;
}

LOADER(lz4_changes_a_later_chunk) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) {
    if (i == 200) ((char*)a->data)[a->offsets[i + 2] - 1] ^= 1;
    DECODE(host + i * CHUNK, CHUNK); /* is rewritten, slow */
  }
  UPLOAD(a->total);
  free(host);
  return 0;
}

LOADER(lz4_has_a_chunk_changed) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) {
    if (i == 200) flip_late_byte(a->data + a->offsets[i + 2]);
    DECODE(host + i * CHUNK, CHUNK); /* takes over if the call of 'flip_late_byte', slow */
  }
  UPLOAD(a->total);
  free(host);
  return 0;
}

LOADER(lz4_loses_its_input) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* is rewritten, slow */
  memset((char*)a->data, 0, a->offsets[a->count]);
  memset(host + 3000000, 1, 100);
  UPLOAD(a->total);
  free(host);
  return 0;
}

LOADER(lz4_divides_by_a_size) {
  char* host = malloc(ROOM);
  size_t skipped = 0;
  for (size_t i = 0; i < a->count; i += 1 + skipped) {
    if (DECODE(host + i * CHUNK, CHUNK) < 0) { /* is rewritten */
      free(host);
      return -1;
    }
    skipped = 1 / a->sizes[i + 1 < a->count ? i + 1 : i];
  }
  UPLOAD(a->total);
  free(host);
  return 0;
}

LOADER(lz4_copies_too_much) {
  char* host = malloc(4 * ROOM);
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* is rewritten, slow */
  const int status = UPLOAD(4 * ROOM);
  free(host);
  return status;
}

LOADER(lz4_two_buffers) {
  char *host = malloc(ROOM), *other = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) {
    DECODE(host + i * CHUNK, CHUNK);  /* is rewritten */
    DECODE(other + i * CHUNK, CHUNK); /* is rewritten */
  }
  UPLOAD(a->total);
  cudaMemcpy(device + 5, other, a->total / 2, cudaMemcpyHostToDevice);
  free(host);
  free(other);
  return 0;
}

LOADER(lz4_checked_by_copying_back) {
  char* host = malloc(ROOM);
  for (int run = 0; run < 2; run++) {
    for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* is rewritten */
    UPLOAD(a->total);
    DOWNLOAD(device + 1, a->total - 3 * CHUNK);
    host[3000000]++;
    printf("%d\n", memcmp(host, host + CHUNK, CHUNK) == 0);
    report(crc32(0, (Bytef*)host, ROOM));
  }
  free(host);
  return 0;
}

LOADER(lz4_fails_to_copy_back) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* is rewritten, slow */
  UPLOAD(a->total);
  const int status = DOWNLOAD(device + 1, ROOM);
  report(crc32(0, (Bytef*)host, ROOM));
  free(host);
  return status;
}

LOADER(lz4_times_and_names_each_chunk) {
  char* host = malloc(ROOM);
  struct timespec now = {0, 0};
  for (size_t i = 0; i < a->count; i++) {
    clock_gettime(CLOCK_REALTIME, &now);
    printf("%.0s%%n", SOURCE);
    DECODE(host + i * CHUNK, CHUNK); /* is rewritten */
  }
  UPLOAD(a->total);
  free(host);
  return now.tv_sec > 0;
}

LOADER(zstd_finds_its_frames) {
  char* host = malloc(ROOM);
  size_t done = 0;
  for (const char* in = a->data, *end = in + a->offsets[a->count]; in < end;) {
    const size_t size = ZSTD_findFrameCompressedSize(in, end - in);
    if (ZSTD_isError(size)) break;
    const size_t got = ZSTD_decompress(host + done, ROOM - done, in, size); /* is rewritten */
    if (ZSTD_isError(got)) {
      puts(ZSTD_getErrorName(got));
      break;
    }
    in += size;
    done += got;
  }
  UPLOAD(done);
  free(host);
  return done;
}

LOADER(snappy_asks_for_the_length) {
  char* host = malloc(2 * ROOM);
  size_t done = 0;
  int status = 0;
  for (size_t i = 0; i < a->count && status == SNAPPY_OK; i++) {
    size_t length = 0;
    status = snappy_uncompressed_length(SOURCE, a->sizes[i], &length);
    if (status != SNAPPY_OK || length > CHUNK) break;
    status = snappy_uncompress(SOURCE, a->sizes[i], host + done, &length); /* is rewritten */
    done += length;
  }
  if (status == SNAPPY_OK) UPLOAD(done);
  free(host);
  return status + done;
}

LOADER(zlib_out_parameter) {
  Bytef* host = malloc(ROOM);
  uLongf done = 0;
  for (size_t i = 0; i < a->count; i++) {
    uLongf length = ROOM - done;
    const int status = uncompress(host + done, &length, (const Bytef*)SOURCE, a->sizes[i]); /* is rewritten */
    if (status != Z_OK) {
      free(host);
      return status * 100000L + length;
    }
    done += length;
  }
  UPLOAD(done);
  free(host);
  return done;
}

/* ---- Those that stay as they are ---- */

LOADER(lz4_read_after_the_copy) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* reads the host buffer */
  UPLOAD(a->total);
  const char last = host[a->total - 1];
  free(host);
  return last;
}

LOADER(lz4_not_always_copied_back) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* reads the host buffer */
  UPLOAD(a->total);
  if (a->total == ROOM) DOWNLOAD(device, ROOM);
  report(crc32(0, (Bytef*)host, ROOM));
  free(host);
  return 0;
}

LOADER(lz4_read_in_the_loop) {
  char* host = malloc(ROOM);
  size_t i = 0;
  for (; i < a->count; i++) {
    if (DECODE(host + i * CHUNK, CHUNK) < 0 || host[i * CHUNK] == 0) break; /* reads the host buffer */
  }
  UPLOAD(a->total);
  free(host);
  return i;
}

LOADER(lz4_patched) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* changes the host buffer */
  host[3000000] = 1;
  UPLOAD(a->total);
  free(host);
  return 0;
}

LOADER(lz4_shown_to_a_stranger) {
  char* host = malloc(ROOM);
  look_at(host);
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* 'look_at' on line */
  UPLOAD(a->total);
  free(host);
  return 0;
}

char* kept;
uintptr_t kept_address;

LOADER(lz4_kept_in_a_global) {
  char* host = kept = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* is stored in memory */
  return UPLOAD(a->total);
}

LOADER(lz4_kept_as_a_number) {
  char* host = malloc(ROOM);
  kept_address = (uintptr_t)host ^ 1;
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* becomes an integer */
  return UPLOAD(a->total);
}

LOADER(lz4_copied_chunk_by_chunk) {
  char* host = malloc(CHUNK);
  for (size_t i = 0; i < a->count; i++) {
    DECODE(host, CHUNK); /* is inside the loop */
    cudaMemcpy(device + i * CHUNK, host, CHUNK, cudaMemcpyHostToDevice);
  }
  free(host);
  return 0;
}

LOADER(lz4_calls_a_stranger) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) {
    look_at(SOURCE);
    DECODE(host + i * CHUNK, CHUNK); /* may change the chunks that come later */
  }
  UPLOAD(a->total);
  free(host);
  return 0;
}

LOADER(lz4_reads_its_own_output) {
  char* host = calloc(2, ROOM);
  for (size_t i = 0; i < a->count; i++) {
    memcpy(host + ROOM, SOURCE, a->sizes[i]);
    LZ4_decompress_safe(host + ROOM, host + i * CHUNK, a->sizes[i], CHUNK); /* reads the host buffer */
  }
  UPLOAD(a->total);
  free(host);
  return 0;
}

void into_a_parameter(const struct archive* a, char* device, char* host) {
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* belongs to a caller */
  UPLOAD(a->total);
}

char* returns_its_buffer(const struct archive* a, char* device) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* leaves the function */
  UPLOAD(a->total);
  return host;
}

void copies_nothing(const struct archive* a, char* host) {
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* no cudaMemcpy is in sight */
}

void copies_first(const struct archive* a, char* device) {
  char* host = calloc(1, ROOM);
  UPLOAD(a->total);
  for (size_t i = 0; i < a->count; i++) DECODE(host + i * CHUNK, CHUNK); /* no cudaMemcpy takes */
  free(host);
}

void prints_into_a_chunk(const struct archive* a, char* device) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) {
    printf("%%%zu%hhn", i, (signed char*)SOURCE);
    DECODE(host + i * CHUNK, CHUNK); /* may change the chunks that come later */
  }
  UPLOAD(a->total);
}

void unmasks_each_chunk(const struct archive* a, char* device) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++) {
    for (int k = 0; k < a->sizes[i]; k++) ((char*)SOURCE)[k] ^= 7;
    DECODE(host + i * CHUNK, CHUNK); /* an inner loop writes memory */
  }
  UPLOAD(a->total);
}

void sizes_from_a_stranger(const struct archive* a, char* device) {
  char* host = malloc(ROOM);
  for (size_t i = 0; i < a->count; i++)
    LZ4_decompress_safe(SOURCE, host + i, strlen(SOURCE), 1); /* depends on the call of 'strlen' */
  UPLOAD(a->total);
  free(host);
}
