/* ZipFlow for C99, and for every language that can call C. These rules hold for all of it.
 *
 * Errors. A function that can fail returns a status, and takes a `zipflow_error` last. It sets every output,
 * after a failure too: handles to null, numbers to zero, Arrow's structs to released. The contents of a
 * caller's buffer are then unspecified.
 *
 * Pointers. One that is passed in is borrowed until the call returns, unless its comment says otherwise. Only
 * `options` and its fields, `error`, a stream, an empty buffer or list and what is called optional may be
 * null. A list in options is copied, so a reader does not need it later.
 *
 * Handles. The caller owns each that it gets, and gives it once to its `_release` function, which accepts
 * null. Any order will do, since everything keeps alive what it needs, exported Arrow structs too. Any number
 * of threads may use a handle at once, except for a reader.
 *
 * Structs with a `struct_size` may grow at their end in later releases. Zero one, and set that to its
 * `sizeof`. A zero field asks for the default, and an option that this library does not know is refused.
 * Where the library fills one in, it zeroes what it does not know, and lowers `struct_size` to what it does.
 *
 * Callbacks must return, and may be called on any thread unless their comment says otherwise. */
#pragma once

#include <stdint.h>

#include "zipflow/arrow_c.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors and bytes ---- */

/* The numbers never change. Later releases may add more. */
typedef int32_t zipflow_status;
enum {
  ZIPFLOW_OK = 0,
  ZIPFLOW_ERROR_INVALID_ARGUMENT = 1, /* a null pointer, an unknown column, a malformed plan or array */
  ZIPFLOW_ERROR_UNSUPPORTED = 2,      /* a type, a size, a format or an option that this release lacks */
  ZIPFLOW_ERROR_CORRUPT = 3,          /* damaged or cut bytes */
  ZIPFLOW_ERROR_IO = 4,               /* the operating system or the input stream refused */
  ZIPFLOW_ERROR_OUT_OF_MEMORY = 5,    /* an allocation failed, or the work does not fit the memory limit */
  ZIPFLOW_ERROR_NO_DEVICE = 6,        /* a GPU was asked for and cannot be used */
  ZIPFLOW_ERROR_DEVICE = 7,           /* the driver or the kernel compiler failed */
  ZIPFLOW_ERROR_TOO_SMALL = 8,        /* the caller's output or scratch cannot hold what it must */
  ZIPFLOW_ERROR_CANCELLED = 9,        /* the caller asked for a stop */
  ZIPFLOW_ERROR_UNEXPECTED = 100      /* a callback threw a C++ exception, or ZipFlow has a fault */
};

/* One line of valid UTF-8 that names the file, the place and the cause, and ends in "..." if it was cut.
 * Empty after a success. */
typedef struct zipflow_error {
  char message[1024];
} zipflow_error;

/* A handle whose contents can be read. If they are text, a NUL follows them, which `size` does not count. */
typedef struct zipflow_bytes {
  const char* data;
  uint64_t size;
} zipflow_bytes;

void zipflow_bytes_release(const zipflow_bytes* bytes);

/* The library's release, as "major.minor.patch". The text is static. */
const char* zipflow_version(void);

/* ---- Devices, streams and memory ---- */

enum { ZIPFLOW_DEVICE_AUTOMATIC = 0, ZIPFLOW_DEVICE_CPU = 1, ZIPFLOW_DEVICE_CUDA = 2 };

/* Automatic is the first GPU if it can be used, or else the CPU. */
typedef struct zipflow_device {
  int32_t kind;
  int32_t index; /* of a CUDA device, and otherwise 0 */
} zipflow_device;

/* Accepts "auto", "cpu", "cuda" and "cuda:N". */
zipflow_status zipflow_device_parse(const char* text, zipflow_device* device, zipflow_error* error);
/* The device that a load would use, never automatic. For a GPU that cannot be used, the error says why. */
zipflow_status zipflow_device_resolve(zipflow_device device, zipflow_device* resolved, zipflow_error* error);
/* Looks for the driver, NVRTC and cards, runs a kernel on each card and measures its link. */
zipflow_status zipflow_diagnose(const zipflow_bytes** json, zipflow_error* error);

/* A cudaStream_t or CUstream of the device's primary context. Null is the legacy default stream. It stays the
 * caller's. A result on a GPU is freed in its order, so it must outlive the result, and a reader too. */
typedef void* zipflow_stream;

/* Supplies memory on one device, in the order of `stream` on a GPU. Blocks are aligned to at least 16 bytes.
 * Where options name none, memory comes from the driver's stream-ordered pool or from the heap. */
typedef struct zipflow_allocator zipflow_allocator;
/* Returns null to refuse. */
typedef void* (*zipflow_allocate_callback)(void* context, uint64_t bytes, zipflow_stream stream);
typedef void (*zipflow_deallocate_callback)(void* context, void* block, uint64_t bytes,
                                            zipflow_stream stream);
/* Called once, when the library needs `context` no longer: at once, if the call that took it fails. */
typedef void (*zipflow_release_callback)(void* context);

/* `context` must last as long as the handle and all that was allocated. It and `release` are optional. */
zipflow_status zipflow_allocator_create(zipflow_allocate_callback allocate,
                                        zipflow_deallocate_callback deallocate,
                                        zipflow_release_callback release, void* context,
                                        zipflow_allocator** allocator, zipflow_error* error);
/* The caller gives the block back, with the same size, before it releases the allocator. */
zipflow_status zipflow_allocator_allocate(const zipflow_allocator* allocator, uint64_t bytes,
                                          zipflow_stream stream, void** block, zipflow_error* error);
/* Does nothing if the allocator or the block is null. */
void zipflow_allocator_deallocate(const zipflow_allocator* allocator, void* block, uint64_t bytes,
                                  zipflow_stream stream);
void zipflow_allocator_release(zipflow_allocator* allocator);

/* ---- Cancelling and tracing ---- */

/* After a request, which cannot be taken back, every load, scan and transfer that has it in its options fails
 * with ZIPFLOW_ERROR_CANCELLED. */
typedef struct zipflow_stop zipflow_stop;

zipflow_status zipflow_stop_create(zipflow_stop** stop, zipflow_error* error);
/* From any thread or callback, but not from a signal handler. */
zipflow_status zipflow_stop_request(zipflow_stop* stop, zipflow_error* error);
void zipflow_stop_release(zipflow_stop* stop);

/* A timeline of the loads, scans and transfers that have it in their options. A call shows once it has
 * returned. */
typedef struct zipflow_trace zipflow_trace;

zipflow_status zipflow_trace_create(zipflow_trace** trace, zipflow_error* error);
/* In the Chrome trace format, which Perfetto opens. */
zipflow_status zipflow_trace_json(const zipflow_trace* trace, const zipflow_bytes** json,
                                  zipflow_error* error);
/* One line for people. */
zipflow_status zipflow_trace_bottleneck(const zipflow_trace* trace, const zipflow_bytes** text,
                                        zipflow_error* error);
void zipflow_trace_release(zipflow_trace* trace);

/* ---- Packing a table ---- */

/* Where loads will take the packed bytes from. The faster that is, the more decoding time counts. */
enum {
  ZIPFLOW_TARGET_PCIE = 0,      /* host memory, over PCIe */
  ZIPFLOW_TARGET_FAST_LINK = 1, /* host memory, over a link such as NVLink-C2C */
  ZIPFLOW_TARGET_RESIDENT = 2   /* the GPU's own memory */
};

enum {
  ZIPFLOW_PACK_OVERWRITE = 1,  /* replace a file that is there */
  ZIPFLOW_PACK_INDEPENDENT = 2 /* store no column in terms of another, unless a forced plan says so */
};

/* Such as {"x", "rle(delta, bitpack)"}. The planner picks whatever children a plan leaves out. */
typedef struct zipflow_forced_plan {
  const char* column; /* a name, or a dotted path for a nested field */
  const char* plan;
} zipflow_forced_plan;

typedef struct zipflow_column_set {
  const char* const* columns;
  uint64_t column_count;
} zipflow_column_set;

/* Of one machine, as `zipflow_measured_speeds` gives them. */
typedef struct zipflow_speeds {
  uint64_t struct_size;
  double link_bytes_per_second; /* from pinned host memory */
  double decode_factor;         /* how many times faster its GPU decodes than the fixed targets assume */
} zipflow_speeds;

typedef struct zipflow_pack_progress {
  uint64_t struct_size;
  uint64_t rows;
  uint64_t stored_bytes;
} zipflow_pack_progress;

/* Called on the calling thread after each row group. Anything but 0 cancels the pack. */
typedef int32_t (*zipflow_progress_callback)(void* context, const zipflow_pack_progress* progress);

typedef struct zipflow_pack_options {
  uint64_t struct_size;
  uint32_t flags;               /* ZIPFLOW_PACK_... */
  uint32_t threads;             /* every core by default; the output is the same at any count */
  uint64_t row_group_rows;      /* 524,288 by default; a row group ends earlier once it holds 128 MiB */
  int64_t target;               /* ZIPFLOW_TARGET_... */
  const zipflow_speeds* speeds; /* prices plans for that machine, in place of the target's figures */
  const zipflow_forced_plan* plans;
  uint64_t plan_count;
  zipflow_progress_callback progress;
  void* progress_context;
  /* The sets of columns that loads and scans will read. A column is then stored in terms of another only
   * where these reads gain by it. By default all are read together. */
  const zipflow_column_set* read_together;
  uint64_t read_together_count;
} zipflow_pack_options;

/* Packs a stream of record batches into a .zf file, which appears whole or not at all. It releases `input`,
 * after a failure too. `total` is optional. */
zipflow_status zipflow_pack(struct ArrowArrayStream* input, const char* path,
                            const zipflow_pack_options* options, zipflow_pack_progress* total,
                            zipflow_error* error);
/* The same bytes, in memory. */
zipflow_status zipflow_pack_to_memory(struct ArrowArrayStream* input, const zipflow_pack_options* options,
                                      const zipflow_bytes** packed, zipflow_error* error);

/* Loads an encoding that zipflow-cc made, for the rest of the process. It is a shared library, and runs as
 * one. */
zipflow_status zipflow_load_plugin(const char* path, zipflow_error* error);

/* ---- Opening a table ---- */

typedef struct zipflow_table zipflow_table;

typedef struct zipflow_table_info {
  uint64_t struct_size;
  uint64_t format_version;
  uint64_t rows;
  uint64_t columns;
  uint64_t row_groups;
  uint64_t stored_bytes;
} zipflow_table_info;

/* A .zf or Parquet file, or a folder of Parquet files. It reads the footers, and each load reads and checks
 * the bytes that it needs. */
zipflow_status zipflow_table_open(const char* path, zipflow_table** table, zipflow_error* error);
/* Parquet files, or folders of them, as one table. They must have the same columns. */
zipflow_status zipflow_table_open_files(const char* const* paths, uint64_t count, zipflow_table** table,
                                        zipflow_error* error);
/* Checks all of the bytes now, if they are packed. If `release` is null, they are copied. Otherwise they are
 * used where they are, and must stay unchanged until it is called with `context`. */
zipflow_status zipflow_table_open_bytes(const void* data, uint64_t bytes, zipflow_release_callback release,
                                        void* context, zipflow_table** table, zipflow_error* error);
/* A checked copy of the packed bytes in host memory, pinned if `device` is a GPU: the fastest source. */
zipflow_status zipflow_table_pin(const zipflow_table* table, zipflow_device device, zipflow_table** pinned,
                                 zipflow_error* error);
/* A checked copy of the packed bytes in a GPU's memory. Loads to that GPU then only decode. */
zipflow_status zipflow_table_upload(const zipflow_table* table, zipflow_device device,
                                    zipflow_table** uploaded, zipflow_error* error);
zipflow_status zipflow_table_get_info(const zipflow_table* table, zipflow_table_info* info,
                                      zipflow_error* error);
/* A struct with a child for each column. The caller releases what any `_export_` function fills in. */
zipflow_status zipflow_table_export_schema(const zipflow_table* table, struct ArrowSchema* schema,
                                           zipflow_error* error);
/* Why a load would refuse this column of a Parquet table, as a JSON string; "" if it would not. */
zipflow_status zipflow_table_obstacle(const zipflow_table* table, uint64_t column, const zipflow_bytes** json,
                                      zipflow_error* error);
/* The plans and sizes of a column within one row group. */
zipflow_status zipflow_table_describe(const zipflow_table* table, uint64_t column, uint64_t row_group,
                                      const zipflow_bytes** json, zipflow_error* error);
/* The kernels that decode it, in launch order. Needs no GPU. */
zipflow_status zipflow_table_explain(const zipflow_table* table, uint64_t column, uint64_t row_group,
                                     const zipflow_bytes** json, zipflow_error* error);
void zipflow_table_release(zipflow_table* table);

/* ---- Loading a table ---- */

/* Loaded, scanned or transferred rows on one device. They are complete, so there is no event to wait for. */
typedef struct zipflow_batch zipflow_batch;
/* Loads a table piece by piece. Every batch has the same schema and holds whole row groups. */
typedef struct zipflow_reader zipflow_reader;

enum {
  ZIPFLOW_LOAD_NARROW_DECIMALS = 1,  /* wider decimals of at most 18 digits arrive as decimal64 */
  ZIPFLOW_LOAD_VIEWS_AS_OFFSETS = 2, /* string and binary views arrive as offsets and bytes */
  ZIPFLOW_LOAD_NO_TUNING = 4         /* a large load times no schedules for kernels that are not tuned yet */
};

typedef struct zipflow_load_options {
  uint64_t struct_size;
  uint32_t flags;   /* ZIPFLOW_LOAD_... */
  uint32_t threads; /* every core by default */
  zipflow_device device;
  zipflow_stream stream;
  const zipflow_allocator* allocator; /* must suit the device, so resolve an automatic one first */
  const zipflow_stop* stop;
  zipflow_trace* trace;
  const char* const* columns; /* in the order given; all of them if null */
  uint64_t column_count;
  const uint64_t* row_groups; /* likewise */
  uint64_t row_group_count;
  /* The most that one batch may take on its device, working space included. By default a load has no limit,
   * and a reader gives a batch for each row group. */
  uint64_t memory_limit;
} zipflow_load_options;

typedef struct zipflow_batch_info {
  uint64_t struct_size;
  zipflow_device device;
  uint64_t rows;
  uint64_t bytes;        /* of its Arrow buffers */
  uint64_t stored_bytes; /* that it was decoded from, or that crossed the link in a transfer */
} zipflow_batch_info;

/* One array a column. Strings and lists whose offsets would overflow 32 bits arrive as their large types. */
zipflow_status zipflow_table_load(const zipflow_table* table, const zipflow_load_options* options,
                                  zipflow_batch** batch, zipflow_error* error);
/* For tables larger than the device: batches that each fit the memory limit. */
zipflow_status zipflow_table_batches(const zipflow_table* table, const zipflow_load_options* options,
                                     zipflow_reader** reader, zipflow_error* error);

zipflow_status zipflow_batch_get_info(const zipflow_batch* batch, zipflow_batch_info* info,
                                      zipflow_error* error);
/* A copy in host memory, or the same memory if it is there already. */
zipflow_status zipflow_batch_to_cpu(const zipflow_batch* batch, zipflow_batch** copy, zipflow_error* error);
/* A struct with a child for each column, or the type that a transfer was given. */
zipflow_status zipflow_batch_export_schema(const zipflow_batch* batch, struct ArrowSchema* schema,
                                           zipflow_error* error);
/* Shares the batch's memory, and may be called any number of times. */
zipflow_status zipflow_batch_export_device_array(const zipflow_batch* batch, struct ArrowDeviceArray* array,
                                                 zipflow_error* error);
/* The same, for a batch on the CPU only. */
zipflow_status zipflow_batch_export_array(const zipflow_batch* batch, struct ArrowArray* array,
                                          zipflow_error* error);
void zipflow_batch_release(zipflow_batch* batch);

/* Gives null at the end. Release a batch before asking for the next to stay within the memory limit. */
zipflow_status zipflow_reader_next(zipflow_reader* reader, zipflow_batch** batch, zipflow_error* error);
zipflow_status zipflow_reader_export_schema(const zipflow_reader* reader, struct ArrowSchema* schema,
                                            zipflow_error* error);
/* Hands the remaining batches to an Arrow stream. All that the reader is then good for is to be released. */
zipflow_status zipflow_reader_export_device_stream(zipflow_reader* reader,
                                                   struct ArrowDeviceArrayStream* batches,
                                                   zipflow_error* error);
/* The same, for a reader that loads on the CPU only. */
zipflow_status zipflow_reader_export_stream(zipflow_reader* reader, struct ArrowArrayStream* batches,
                                            zipflow_error* error);
void zipflow_reader_release(zipflow_reader* reader);

/* ---- Scanning ----
 *
 * A query that runs inside the decoding: a filter, computed columns and aggregates. Rows keep their order and
 * arrive on the device. Aggregates arrive in host memory, sorted by their keys. The options are those of a
 * load, with no `columns`. A bad query is an invalid argument; overflow and too many groups are unsupported.
 */

enum {
  ZIPFLOW_KEYS_INT64 = 0, /* `count` keys, in any order and with any repeats */
  ZIPFLOW_KEYS_INT32 = 1, /* the same */
  ZIPFLOW_KEYS_BITMAP =
      2,                /* `count` bits, the lowest of a byte first; bit i is set if `first + i` is a key */
  ZIPFLOW_KEYS_MASK = 3 /* `count` bytes; byte i is not 0 if `first + i` is a key */
};

/* Integers for `x IN $name` to look for. */
typedef struct zipflow_key_set {
  const char* name; /* with no `$` */
  int64_t form;     /* ZIPFLOW_KEYS_... */
  /* In host memory, or on the scan's GPU, where it is read in the order of the scan's stream. It is not
   * copied, so for a reader it must stay unchanged until the last batch has been read. */
  const void* data;
  uint64_t count;
  int64_t first;
} zipflow_key_set;

/* The clauses of one SELECT, in SQL's spelling. Each is optional. A reader needs only the keys' `data` later.
 */
typedef struct zipflow_query {
  uint64_t struct_size;
  const char*
      select; /* "a, b * 2 AS c" or "flag, sum(b)"; by default every column, or else the group's keys */
  const char* where;
  const char* group_by;
  const zipflow_key_set* keys;
  uint64_t key_set_count;
} zipflow_query;

zipflow_status zipflow_scan(const zipflow_table* table, const zipflow_query* query,
                            const zipflow_load_options* options, zipflow_batch** batch, zipflow_error* error);
/* For results larger than the device. No batch is empty, except that aggregates always come as one. */
zipflow_status zipflow_scan_batches(const zipflow_table* table, const zipflow_query* query,
                                    const zipflow_load_options* options, zipflow_reader** reader,
                                    zipflow_error* error);
/* The same over a record batch that is not packed, where it lies. It waits for the array's `sync_event`, and
 * releases nothing. */
zipflow_status zipflow_array_scan(const struct ArrowSchema* schema, const struct ArrowDeviceArray* array,
                                  const zipflow_query* query, const zipflow_load_options* options,
                                  zipflow_batch** batch, zipflow_error* error);

/* ---- Tuning ----
 *
 * What is found is kept on disk, and changes only the speed of later loads and transfers.
 * These need a GPU. */

/* Times the kernels that loading `tables` with `options` takes, or with no tables those of common plans. */
zipflow_status zipflow_tune(zipflow_table* const* tables, uint64_t table_count,
                            const zipflow_load_options* options, const zipflow_bytes** json,
                            zipflow_error* error);
/* As `zipflow_tune` found them, or else measured now. */
zipflow_status zipflow_measured_speeds(zipflow_device device, zipflow_speeds* speeds, zipflow_error* error);

/* ---- Compressing a buffer or an array where it lies ----
 *
 * A GPU reads what the CPU wrote, and the other way round. Buffers may be at any address, and may not
 * overlap. A call works in the order of its stream, and is done when it returns. */

typedef struct zipflow_compress_options {
  uint64_t struct_size;
  uint32_t width;   /* of a buffer's elements: 1, 2, 4 or 8 bytes; guessed by default */
  uint32_t threads; /* on the CPU; every core by default */
  /* Must be able to address every buffer. Automatic: the GPU that holds one of them, or else the CPU. */
  zipflow_device device;
  zipflow_stream stream;
  const zipflow_allocator* allocator; /* for the buffers of a decompressed array */
  void* scratch;                      /* on the device, and aligned to 16 bytes; allocated if null */
  uint64_t scratch_bytes;
} zipflow_compress_options;

/* An output of this size is never too small. */
uint64_t zipflow_compress_bound(uint64_t input_bytes);
/* The scratch that a call takes. The addresses are optional and not read: only their alignment matters. */
uint64_t zipflow_compress_scratch_size(uint64_t input_bytes, const void* output);
uint64_t zipflow_decompress_scratch_size(uint64_t compressed_bytes, const void* compressed);

/* An output below the bound will do if the bytes fit. */
zipflow_status zipflow_compress(const void* input, uint64_t input_bytes, void* output, uint64_t output_bytes,
                                const zipflow_compress_options* options, uint64_t* compressed_bytes,
                                zipflow_error* error);
/* `compressed` is exactly the bytes that `zipflow_compress` wrote. Only their headers are checked. */
zipflow_status zipflow_decompressed_size(const void* compressed, uint64_t compressed_bytes,
                                         const zipflow_compress_options* options, uint64_t* bytes,
                                         zipflow_error* error);
/* Verifies the checksums. */
zipflow_status zipflow_decompress(const void* compressed, uint64_t compressed_bytes, void* output,
                                  uint64_t output_bytes, const zipflow_compress_options* options,
                                  uint64_t* decompressed_bytes, zipflow_error* error);

/* The same for a record batch, or an array of any type that can be packed. These wait for its `sync_event`,
 * and release nothing. An automatic device is the array's. */
zipflow_status zipflow_array_compress_bound(const struct ArrowSchema* schema,
                                            const struct ArrowDeviceArray* array,
                                            const zipflow_compress_options* options, uint64_t* bytes,
                                            zipflow_error* error);
/* `output` is optional and not read. */
zipflow_status zipflow_array_compress_scratch_size(const struct ArrowSchema* schema,
                                                   const struct ArrowDeviceArray* array, const void* output,
                                                   const zipflow_compress_options* options, uint64_t* bytes,
                                                   zipflow_error* error);
zipflow_status zipflow_array_compress(const struct ArrowSchema* schema, const struct ArrowDeviceArray* array,
                                      void* output, uint64_t output_bytes,
                                      const zipflow_compress_options* options, uint64_t* compressed_bytes,
                                      zipflow_error* error);
/* The caller releases `schema` and `array`. */
zipflow_status zipflow_array_decompress(const void* compressed, uint64_t compressed_bytes,
                                        const zipflow_compress_options* options, struct ArrowSchema* schema,
                                        struct ArrowDeviceArray* array, zipflow_error* error);

/* ---- The standard byte codecs ----
 *
 * A GPU reads what the CPU wrote, and the other way round, and so do the formats' own libraries. Any input is
 * safe to decode. Buffers may be at any address, and no output may overlap another buffer. */

typedef int32_t zipflow_codec;
enum {
  ZIPFLOW_CODEC_LZ4_BLOCK = 1,
  ZIPFLOW_CODEC_LZ4_FRAME = 2,
  ZIPFLOW_CODEC_SNAPPY_RAW = 3,
  ZIPFLOW_CODEC_SNAPPY_FRAMED = 4,
  ZIPFLOW_CODEC_DEFLATE = 5,
  ZIPFLOW_CODEC_ZLIB = 6,
  ZIPFLOW_CODEC_GZIP = 7,
  ZIPFLOW_CODEC_ZSTD = 8,
  ZIPFLOW_CODEC_RANS = 9, /* these two are ZipFlow's own */
  ZIPFLOW_CODEC_HUFFMAN = 10
};

/* A name is the end of a constant above, in lower case, such as "lz4_frame". The text is static. */
zipflow_status zipflow_codec_parse(const char* name, zipflow_codec* codec, zipflow_error* error);
zipflow_status zipflow_codec_name(zipflow_codec codec, const char** name, zipflow_error* error);

typedef struct zipflow_codec_options {
  uint64_t struct_size;
  uint32_t threads;     /* on the CPU; every core by default */
  uint32_t chunk_bytes; /* that `zipflow_encode_buffer` cuts: 1 KiB to 1 GiB, and 64 KiB by default */
  /* One that is named must be able to address every buffer. Automatic: the side that should finish first. */
  zipflow_device device;
  zipflow_stream stream;
  const zipflow_allocator* allocator; /* for a GPU's scratch */
  uint64_t scratch_limit;             /* a GPU meets it by working in waves; none by default */
  const int32_t* level; /* as the format's library counts. With it, an automatic device is the CPU. */
} zipflow_codec_options;

typedef struct zipflow_chunk {
  const void* input;
  uint64_t input_bytes;
  void* output;
  uint64_t output_bytes;
} zipflow_chunk;

typedef struct zipflow_chunk_result {
  zipflow_status status; /* OK, TOO_SMALL, CORRUPT or UNSUPPORTED */
  uint32_t reserved;
  uint64_t size;     /* that was written; 0 after an error */
  const char* cause; /* static, and empty after a success */
} zipflow_chunk_result;

/* A batch that may still be running on its stream. Its chunks' bytes must stay until it is done, but the list
 * of them need not. Releasing it waits for it. */
typedef struct zipflow_coding zipflow_coding;

/* A chunk's output of this size is never too small, on any device and at any level. */
zipflow_status zipflow_encoded_bound(zipflow_codec codec, uint64_t input_bytes, uint64_t* bytes,
                                     zipflow_error* error);
/* A chunk that fails does not fail these calls, or any other chunk. */
zipflow_status zipflow_encode_chunks(zipflow_codec codec, const zipflow_chunk* chunks, uint64_t count,
                                     const zipflow_codec_options* options, zipflow_coding** coding,
                                     zipflow_error* error);
zipflow_status zipflow_decode_chunks(zipflow_codec codec, const zipflow_chunk* chunks, uint64_t count,
                                     const zipflow_codec_options* options, zipflow_coding** coding,
                                     zipflow_error* error);
zipflow_status zipflow_coding_is_done(const zipflow_coding* coding, int32_t* is_done, zipflow_error* error);
/* `count` is that of the chunks. */
zipflow_status zipflow_coding_wait(const zipflow_coding* coding, zipflow_chunk_result* results,
                                   uint64_t count, zipflow_error* error);
void zipflow_coding_release(zipflow_coding* coding);

/* One large buffer as one standard stream, in parallel where the format allows. These are done when they
 * return. */
zipflow_status zipflow_encoded_buffer_bound(zipflow_codec codec, uint64_t input_bytes,
                                            const zipflow_codec_options* options, uint64_t* bytes,
                                            zipflow_error* error);
zipflow_status zipflow_encode_buffer(zipflow_codec codec, const void* input, uint64_t input_bytes,
                                     void* output, uint64_t output_bytes,
                                     const zipflow_codec_options* options, uint64_t* encoded_bytes,
                                     zipflow_error* error);
zipflow_status zipflow_decode_buffer(zipflow_codec codec, const void* input, uint64_t input_bytes,
                                     void* output, uint64_t output_bytes,
                                     const zipflow_codec_options* options, uint64_t* decoded_bytes,
                                     zipflow_error* error);

#define ZIPFLOW_SIZE_UNSTATED UINT64_MAX
/* What the stream's framing states, or else ZIPFLOW_SIZE_UNSTATED. Only decoding shows whether it is true. */
zipflow_status zipflow_decoded_size(zipflow_codec codec, const void* input, uint64_t input_bytes,
                                    const zipflow_codec_options* options, uint64_t* bytes,
                                    zipflow_error* error);

/* ---- Streams of any length ----
 *
 * gzip, zlib, Zstandard, LZ4 frames or framed Snappy, from a reader to a writer. Blocks are coded in parallel
 * and written in order, in memory that does not grow with the stream. A callback returns 0, or else a value
 * of `errno`, which ends the call with ZIPFLOW_ERROR_IO. None runs once the call has returned. */

/* On the calling thread. It sets `bytes` to what it put in `room`, which is 0 only at the end. */
typedef int32_t (*zipflow_read_callback)(void* context, void* room, uint64_t room_bytes, uint64_t* bytes);
/* It takes all of `data`. Its calls come one at a time, but while the reader runs. */
typedef int32_t (*zipflow_write_callback)(void* context, const void* data, uint64_t bytes);

/* For decoding: each frame's format is told by its first bytes. */
enum { ZIPFLOW_CODEC_DETECT = 0 };

enum {
  ZIPFLOW_STREAM_RSYNCABLE = 1,     /* end blocks where their content says, so that changes stay local */
  ZIPFLOW_STREAM_SINGLE_MEMBER = 2, /* for gzip readers that stop after the first member */
  ZIPFLOW_STREAM_PASS_THROUGH = 4   /* in decoding, copy the input from where it is in no known format */
};

typedef struct zipflow_stream_options {
  uint64_t struct_size;
  uint32_t flags;        /* ZIPFLOW_STREAM_... */
  uint32_t threads;      /* every core by default; the output is the same at any count */
  zipflow_device device; /* automatic is the CPU */
  const zipflow_stop* stop;
  /* The rest are for encoding. */
  const int32_t* level; /* as the format's library counts; a GPU ignores it */
  const char* name;     /* of the file, for a gzip header: up to 1,023 bytes */
  uint32_t modified;    /* its time, in seconds since 1970 */
  uint32_t chunk_bytes; /* of a block: 1 KiB to 1 GiB; by default, what suits the format and the device */
} zipflow_stream_options;

typedef struct zipflow_stream_report {
  uint64_t struct_size;
  uint64_t input_bytes; /* without any junk */
  uint64_t output_bytes;
  zipflow_codec codec;       /* of the first frame; ZIPFLOW_CODEC_DETECT if decoding found none */
  int32_t has_trailing_junk; /* decoding ended at bytes that are neither a frame nor zeros */
  /* From the first gzip header. The name is any bytes that its writer chose: do not trust it as a path. */
  uint64_t modified;
  char name[1024];
} zipflow_stream_report;

/* `report` and the contexts are optional. */
zipflow_status zipflow_encode_stream(zipflow_codec codec, zipflow_read_callback read, void* read_context,
                                     zipflow_write_callback write, void* write_context,
                                     const zipflow_stream_options* options, zipflow_stream_report* report,
                                     zipflow_error* error);
zipflow_status zipflow_decode_stream(zipflow_codec codec, zipflow_read_callback read, void* read_context,
                                     zipflow_write_callback write, void* write_context,
                                     const zipflow_stream_options* options, zipflow_stream_report* report,
                                     zipflow_error* error);

/* ---- Moving data that was never packed ----
 *
 * It is encoded on one side of the link and decoded on the other, wherever that is faster than a copy. A call
 * works in the order of its stream, and is done when it returns. The CPU stands in for a GPU by copying. */

typedef struct zipflow_transfer_options {
  uint64_t struct_size;
  uint32_t width;   /* of a buffer's elements: 1, 2, 4 or 8 bytes; guessed by default */
  uint32_t threads; /* every core by default */
  /* The far end. Automatic: the one that holds the buffer or the array there, or else as for a load. */
  zipflow_device device;
  zipflow_stream stream;
  const zipflow_allocator* allocator; /* for a batch's buffers, on the side where it arrives */
  const zipflow_stop* stop;
  zipflow_trace* trace;
} zipflow_transfer_options;

/* Host memory may be pageable or pinned. `link_bytes` is optional, and gets what crossed the link. */
zipflow_status zipflow_to_device(const void* host, void* device, uint64_t bytes,
                                 const zipflow_transfer_options* options, uint64_t* link_bytes,
                                 zipflow_error* error);
zipflow_status zipflow_to_host(const void* device, void* host, uint64_t bytes,
                               const zipflow_transfer_options* options, uint64_t* link_bytes,
                               zipflow_error* error);

/* A record batch, or an array of any type that can be packed. These release nothing. */
zipflow_status zipflow_array_to_device(const struct ArrowSchema* schema, const struct ArrowArray* array,
                                       const zipflow_transfer_options* options, zipflow_batch** batch,
                                       zipflow_error* error);
/* Waits for the array's `sync_event`. */
zipflow_status zipflow_array_to_host(const struct ArrowSchema* schema, const struct ArrowDeviceArray* array,
                                     const zipflow_transfer_options* options, zipflow_batch** batch,
                                     zipflow_error* error);
/* All of an Arrow stream's batches as one. It releases `input`, after a failure too. */
zipflow_status zipflow_batches_to_device(struct ArrowArrayStream* input,
                                         const zipflow_transfer_options* options, zipflow_batch** batch,
                                         zipflow_error* error);

/* ---- Reading chunked arrays, such as those of HDF5 and Zarr ---- */

/* The numbers never change. */
typedef int32_t zipflow_filter;
enum {
  ZIPFLOW_FILTER_ZLIB = 1, /* which HDF5 calls deflate or gzip */
  ZIPFLOW_FILTER_GZIP = 2,
  ZIPFLOW_FILTER_ZSTD = 3,
  ZIPFLOW_FILTER_SHUFFLE = 4,
  ZIPFLOW_FILTER_FLETCHER32 = 5,
  ZIPFLOW_FILTER_CRC32C = 6
};

/* A file, or if the path is null, bytes in host memory. */
typedef struct zipflow_chunk_source {
  const char* path;
  const void* data;
  uint64_t bytes;
} zipflow_chunk_source;

/* As a size: the chunk is all of its source, and was never written if there is no such file. */
#define ZIPFLOW_WHOLE_SOURCE UINT64_MAX

typedef struct zipflow_stored_chunk {
  uint64_t index; /* among the array's chunks, in row-major order */
  uint64_t offset;
  uint64_t size;
  uint32_t source;
  uint32_t skipped; /* bit k is set if filter k was not applied */
} zipflow_stored_chunk;

typedef struct zipflow_chunked_array {
  uint64_t struct_size;
  uint32_t rank;
  uint32_t item_bytes;
  uint32_t swap_bytes;    /* for big-endian items: the size of their numbers, which are reversed */
  uint32_t shuffle_bytes; /* what the shuffle took for an item's size; `item_bytes` by default */
  const uint64_t* shape;
  const uint64_t* chunk_shape;   /* a chunk at the edge is stored at this size too */
  const uint32_t* axis_order;    /* optional: within a chunk, from the slowest axis to the fastest */
  const void* fill;              /* optional: the output's item where no chunk was written */
  const zipflow_filter* filters; /* in the order in which they were applied; at most one compresses */
  uint64_t filter_count;
  const zipflow_chunk_source* sources;
  uint64_t source_count;
  const zipflow_stored_chunk* chunks; /* in any order */
  uint64_t chunk_count;
} zipflow_chunked_array;

typedef struct zipflow_slice {
  uint64_t start;
  uint64_t count;
  uint64_t step;
} zipflow_slice;

typedef struct zipflow_read_options {
  uint64_t struct_size;
  const zipflow_slice* slices; /* one for each axis; the whole array by default */
  uint32_t slice_count;
  uint32_t threads; /* every core by default */
  /* What undoes the filters. Automatic: the CPU for an output on the host, or else the faster side. */
  zipflow_device decoder;
  zipflow_stream stream;
  uint64_t memory_limit;              /* of working memory; by default 4 GiB, or what one chunk needs */
  const zipflow_allocator* allocator; /* for that memory on a GPU */
  const zipflow_stop* stop;
  zipflow_trace* trace;
} zipflow_read_options;

/* Fills `output`, on the host or a GPU, with the slices' items in row-major order. It has just their size.
 * The call works in the order of its stream, and is done when it returns. */
zipflow_status zipflow_read_array(const zipflow_chunked_array* array, void* output, uint64_t output_bytes,
                                  const zipflow_read_options* options, zipflow_error* error);

/* ---- Spilling ---- */

/* Holds GPU memory, makes room by compressing buffers, and moves them only if that is not enough. */
typedef struct zipflow_manager zipflow_manager;
/* Memory of a manager's, which may be anywhere while it is not leased. */
typedef struct zipflow_buffer zipflow_buffer;
/* Keeps a buffer on the device and in its place. */
typedef struct zipflow_lease zipflow_lease;

/* Where a buffer is, nearest first. With no GPU the first two are host memory, and the next is the disk. */
typedef int32_t zipflow_tier;
enum {
  ZIPFLOW_TIER_DEVICE = 0,
  ZIPFLOW_TIER_COMPRESSED = 1,
  ZIPFLOW_TIER_PINNED = 2,
  ZIPFLOW_TIER_PAGEABLE = 3,
  ZIPFLOW_TIER_DISK = 4,
  ZIPFLOW_TIER_COUNT = 5
};

enum { ZIPFLOW_MANAGER_NO_COMPRESSION = 1 /* move buffers as they are */ };
/* A budget of no bytes, since 0 asks for the default. */
enum { ZIPFLOW_BUDGET_EMPTY = -1 };

typedef struct zipflow_manager_options {
  uint64_t struct_size;
  uint64_t flags; /* ZIPFLOW_MANAGER_... */
  zipflow_device device;
  /* In bytes, by tier. The defaults follow from the machine. The device's includes the compressed tier's. */
  int64_t budgets[ZIPFLOW_TIER_COUNT];
  const char* folder; /* for the disk's tier; by default the system's folder for temporary files */
} zipflow_manager_options;

/* Counters of one moment. The arrays go by tier. */
typedef struct zipflow_manager_info {
  uint64_t struct_size;
  zipflow_device device;
  uint64_t pool_bytes; /* held from the driver */
  uint64_t free_bytes; /* the part of those that one allocation can take */
  uint64_t reserve_bytes;
  uint64_t budgets[ZIPFLOW_TIER_COUNT];
  uint64_t bytes[ZIPFLOW_TIER_COUNT]; /* taken now */
  uint64_t peak_bytes[ZIPFLOW_TIER_COUNT];
  uint64_t raw_bytes[ZIPFLOW_TIER_COUNT]; /* of the data in it now */
  uint64_t arrivals[ZIPFLOW_TIER_COUNT];
} zipflow_manager_info;

typedef struct zipflow_buffer_options {
  uint64_t struct_size;
  uint32_t width;   /* of an element: 1, 2, 4 or 8 bytes; guessed by default */
  int32_t priority; /* lower ones are spilled first */
} zipflow_buffer_options;

typedef struct zipflow_buffer_info {
  uint64_t struct_size;
  uint64_t bytes;
  int64_t tier; /* the furthest that holds a part of it */
} zipflow_buffer_info;

zipflow_status zipflow_manager_create(const zipflow_manager_options* options, zipflow_manager** manager,
                                      zipflow_error* error);
zipflow_status zipflow_manager_get_info(const zipflow_manager* manager, zipflow_manager_info* info,
                                        zipflow_error* error);
/* An uninitialised buffer. Spills others to make room. */
zipflow_status zipflow_manager_allocate(zipflow_manager* manager, uint64_t bytes,
                                        const zipflow_buffer_options* options, zipflow_buffer** buffer,
                                        zipflow_error* error);
/* A buffer with a copy of `data`, which is on the device or the host. The copy is made in the order of
 * `stream`, so device or pinned memory must stay unchanged until the stream has got that far. */
zipflow_status zipflow_manager_copy(zipflow_manager* manager, const void* data, uint64_t bytes,
                                    zipflow_stream stream, const zipflow_buffer_options* options,
                                    zipflow_buffer** buffer, zipflow_error* error);
/* As a copy and then a spill, for data on the device. It is compressed on its way in, so the pool need not
 * hold it raw. */
zipflow_status zipflow_manager_store(zipflow_manager* manager, const void* data, uint64_t bytes,
                                     zipflow_tier tier, zipflow_stream stream,
                                     const zipflow_buffer_options* options, zipflow_buffer** buffer,
                                     zipflow_error* error);
/* For blocks that stay put. It spills buffers to make room. */
zipflow_status zipflow_manager_allocator(zipflow_manager* manager, zipflow_allocator** allocator,
                                         zipflow_error* error);
/* Makes room in the pool: less than asked only if nothing more can be spilled. `freed_bytes` is optional. */
zipflow_status zipflow_manager_try_free(zipflow_manager* manager, uint64_t bytes, uint64_t* freed_bytes,
                                        zipflow_error* error);
/* Gives up to about `bytes` of the pool's free memory back to the driver. Slow. `freed_bytes` is optional. */
zipflow_status zipflow_manager_trim(zipflow_manager* manager, uint64_t bytes, uint64_t* freed_bytes,
                                    zipflow_error* error);
/* For another allocator that has just failed to get `bytes`: spills if need be, and trims. `retry` gets 1 if
 * the driver got any memory back, and otherwise 0. */
zipflow_status zipflow_manager_reclaim(zipflow_manager* manager, uint64_t bytes, int32_t* retry,
                                       zipflow_error* error);
void zipflow_manager_release(zipflow_manager* manager);

zipflow_status zipflow_buffer_get_info(const zipflow_buffer* buffer, zipflow_buffer_info* info,
                                       zipflow_error* error);
zipflow_status zipflow_buffer_set_priority(zipflow_buffer* buffer, int32_t priority, zipflow_error* error);
/* Restores it if need be. `stream` waits for that and for the work of every lease that has ended, and must
 * outlive the lease. `data` is good until the lease ends, and may differ from one lease to the next. */
zipflow_status zipflow_buffer_lease(zipflow_buffer* buffer, zipflow_stream stream, zipflow_lease** lease,
                                    void** data, zipflow_error* error);
/* Copies all of it to the device's memory, in the order of `stream`, and leaves it in its tier. */
zipflow_status zipflow_buffer_read(zipflow_buffer* buffer, void* output, uint64_t output_bytes,
                                   zipflow_stream stream, zipflow_error* error);
/* Starts to restore it, and does not wait. */
zipflow_status zipflow_buffer_prefetch(zipflow_buffer* buffer, zipflow_error* error);
/* Sends it at least as far as `tier`, unless it is leased. What does not compress goes further. */
zipflow_status zipflow_buffer_spill(zipflow_buffer* buffer, zipflow_tier tier, zipflow_error* error);
void zipflow_buffer_release(zipflow_buffer* buffer);

/* Work that uses the buffer must by now be queued on the lease's stream, or ordered before it. */
void zipflow_lease_release(zipflow_lease* lease);

/* ---- Recompiled loops ----
 *
 * Only for the code that ZipFlow's compiler pass writes, which proves what these take for granted. A loop
 * starts as null, stands for one host buffer, and belongs to one thread. None of them fails. */

typedef struct zipflow_loop zipflow_loop;
typedef int32_t (*zipflow_loop_copier)(void* to, const void* from, uint64_t bytes, int32_t kind,
                                       zipflow_stream stream);

typedef int32_t zipflow_loop_event;
enum {
  ZIPFLOW_LOOP_LISTED = 0,
  ZIPFLOW_LOOP_WRITES = 1, /* every byte of the range */
  ZIPFLOW_LOOP_MAY_WRITE = 2,
  ZIPFLOW_LOOP_WRITES_ELSEWHERE = 3, /* anywhere but in the buffer */
  ZIPFLOW_LOOP_LEAVES = 4
};

/* Before each iteration. After a 1, the calls to come are listed with the next two, until one gives 0 or -1.
 */
int32_t zipflow_loop_step(zipflow_loop** loop, int32_t may_start_cuda);
int32_t zipflow_loop_can_read(zipflow_loop* loop, const void* address, uint64_t bytes);
/* Gives the chunk's likely size. */
int64_t zipflow_loop_list(zipflow_loop* loop, zipflow_codec codec, const void* input, uint64_t input_bytes,
                          uint64_t capacity);
/* These two stand in for a call of `decoder` or `copier`, and return what it would. */
int64_t zipflow_loop_decode(zipflow_loop* loop, zipflow_codec codec, void (*decoder)(void), const void* input,
                            uint64_t input_bytes, void* output, uint64_t* output_bytes);
int32_t zipflow_loop_copy(zipflow_loop* loop, zipflow_loop_copier copier, void* to, const void* from,
                          uint64_t bytes, int32_t kind, zipflow_stream stream);
void zipflow_loop_note(zipflow_loop* loop, zipflow_loop_event event, const void* address, uint64_t bytes);
/* Once nothing will read what the buffer holds. */
void zipflow_loop_end(zipflow_loop** loop);

#ifdef __cplusplus
}
#endif
