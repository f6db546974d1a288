/* A tour of zipflow.h: it packs and loads a table, compresses a buffer and spills one. It uses a GPU if there
 * is one. A program that has nanoarrow, DuckDB or ADBC gets its ArrowArrayStream from them. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zipflow/zipflow.h>

enum { ROWS = 1 << 20 };

static int64_t ids[ROWS];
static int64_t returned[ROWS];
static zipflow_error error;

static void fail(const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(EXIT_FAILURE);
}

static void check(zipflow_status status) {
  if (status != ZIPFLOW_OK) fail(error.message);
}

/* Compares `returned` with `ids`, and clears it for its next use. */
static void check_returned(void) {
  if (memcmp(returned, ids, sizeof ids) != 0) fail("other bytes came back");
  memset(returned, 0, sizeof returned);
}

/* An Arrow stream of one batch, whose one column is `ids`. Its structs own no memory, so releasing one only
 * marks it. */

static void release_schema(struct ArrowSchema* schema) { schema->release = NULL; }
static void release_array(struct ArrowArray* array) { array->release = NULL; }
static void release_stream(struct ArrowArrayStream* stream) { stream->release = NULL; }

static int get_schema(struct ArrowArrayStream* stream, struct ArrowSchema* out) {
  static struct ArrowSchema field = {.format = "l", .name = "id", .release = release_schema};
  static struct ArrowSchema* fields[] = {&field};
  (void)stream;
  *out = (struct ArrowSchema){
      .format = "+s", .name = "", .n_children = 1, .children = fields, .release = release_schema};
  return 0;
}

static int get_next(struct ArrowArrayStream* stream, struct ArrowArray* out) {
  static const void* buffers[] = {NULL, ids}; /* with no validity buffer, nothing is null */
  static struct ArrowArray column = {
      .length = ROWS, .n_buffers = 2, .buffers = buffers, .release = release_array};
  static struct ArrowArray* columns[] = {&column};
  int* batches_left = stream->private_data;
  *out = (struct ArrowArray){
      .length = ROWS, .n_buffers = 1, .n_children = 1, .buffers = buffers, .children = columns};
  if (*batches_left == 0) return 0; /* an array with no `release` ends the stream */
  out->release = release_array;
  --*batches_left;
  return 0;
}

static const char* get_last_error(struct ArrowArrayStream* stream) {
  (void)stream;
  return NULL;
}

/* `zipflow_pack` and `zipflow_table_open` do the same with a file. */
static zipflow_table* pack_ids(void) {
  int batches_left = 1;
  struct ArrowArrayStream input = {get_schema, get_next, get_last_error, release_stream, &batches_left};
  const zipflow_bytes* packed;
  zipflow_table* table;
  check(zipflow_pack_to_memory(&input, NULL, &packed, &error));
  printf("packed %zu bytes into %" PRIu64 "\n", sizeof ids, packed->size);
  check(zipflow_table_open_bytes(packed->data, packed->size, NULL, NULL, &table, &error));
  zipflow_bytes_release(packed);
  return table;
}

static void show_tables(void) {
  zipflow_table* table = pack_ids();
  const char* columns[] = {"id"};
  const zipflow_load_options options = {.struct_size = sizeof options, .columns = columns, .column_count = 1};
  zipflow_batch_info info = {.struct_size = sizeof info};
  zipflow_batch* loaded;
  check(zipflow_table_load(table, &options, &loaded, &error));
  check(zipflow_batch_get_info(loaded, &info, &error));

  /* `zipflow_batch_export_device_array(loaded, ...)` would give pointers for your own kernels. */
  zipflow_batch* on_cpu;
  struct ArrowArray array;
  check(zipflow_batch_to_cpu(loaded, &on_cpu, &error));
  check(zipflow_batch_export_array(on_cpu, &array, &error));
  zipflow_table_release(table);
  zipflow_batch_release(loaded);
  zipflow_batch_release(on_cpu);

  const struct ArrowArray* column = array.children[0];
  const int64_t* values = (const int64_t*)column->buffers[1] + column->offset;
  int64_t sum = 0;
  for (int64_t row = 0; row < column->length; ++row) sum += values[row];
  array.release(&array);
  printf("loaded %" PRIu64 " rows on the %s; their sum is %" PRId64 "\n", info.rows,
         info.device.kind == ZIPFLOW_DEVICE_CUDA ? "GPU" : "CPU", sum);
}

/* With device pointers, the same calls run on their GPU. */
static void show_buffers(void) {
  const zipflow_compress_options options = {.struct_size = sizeof options, .width = sizeof ids[0]};
  const uint64_t bound = zipflow_compress_bound(sizeof ids);
  void* compressed = malloc(bound);
  uint64_t compressed_bytes;
  uint64_t bytes;
  if (compressed == NULL) fail("out of memory");
  check(zipflow_compress(ids, sizeof ids, compressed, bound, &options, &compressed_bytes, &error));
  check(zipflow_decompress(compressed, compressed_bytes, returned, sizeof returned, NULL, &bytes, &error));
  free(compressed);
  check_returned();
  printf("compressed %" PRIu64 " bytes into %" PRIu64 ", and got them back\n", bytes, compressed_bytes);
}

static void show_spill(void) {
  const zipflow_manager_options options = {.struct_size = sizeof options,
                                           .budgets[ZIPFLOW_TIER_DEVICE] = 256 << 20};
  zipflow_manager_info info = {.struct_size = sizeof info};
  zipflow_manager* manager;
  zipflow_buffer* buffer;
  check(zipflow_manager_create(&options, &manager, &error));
  check(zipflow_manager_copy(manager, ids, sizeof ids, NULL, NULL, &buffer, &error));

  /* The manager does this by itself when it needs room. */
  check(zipflow_buffer_spill(buffer, ZIPFLOW_TIER_COMPRESSED, &error));
  check(zipflow_manager_get_info(manager, &info, &error));

  zipflow_lease* lease;
  void* data;
  check(zipflow_buffer_lease(buffer, NULL, &lease, &data, &error));
  const zipflow_transfer_options transfer = {.struct_size = sizeof transfer, .device = info.device};
  check(zipflow_to_host(data, returned, sizeof returned, &transfer, NULL, &error));
  zipflow_lease_release(lease);
  zipflow_buffer_release(buffer);
  zipflow_manager_release(manager);
  check_returned();
  printf("spilled %" PRIu64 " bytes into %" PRIu64 ", and got them back\n",
         info.raw_bytes[ZIPFLOW_TIER_COMPRESSED], info.bytes[ZIPFLOW_TIER_COMPRESSED]);
}

int main(void) {
  for (int row = 0; row < ROWS; ++row) ids[row] = row + 1;
  printf("ZipFlow %s\n", zipflow_version());
  show_tables();
  show_buffers();
  show_spill();
  return EXIT_SUCCESS;
}
