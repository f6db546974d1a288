// The C functions that compress buffers and arrays.
#include "api/c/handles.hpp"

using namespace zipflow;
using namespace zipflow::detail::c;

namespace {

CompressOptions compress_options(const zipflow_compress_options* given) {
  const zipflow_compress_options options = read_struct(given);
  return {.device = from_c(options.device),
          .stream = options.stream,
          .width = options.width,
          .threads = options.threads,
          .scratch = bytes_at(options.scratch, options.scratch_bytes, "scratch")};
}

}  // namespace

uint64_t zipflow_compress_bound(uint64_t input_bytes) {
  const u64 bound = compress_bound(input_bytes);
  return bound < input_bytes ? UINT64_MAX : bound;
}

uint64_t zipflow_compress_scratch_size(uint64_t input_bytes, const void* output) {
  return compress_scratch_size(input_bytes, output);
}

uint64_t zipflow_decompress_scratch_size(uint64_t compressed_bytes, const void* compressed) {
  return decompress_scratch_size(compressed_bytes, compressed);
}

zipflow_status zipflow_compress(const void* input, uint64_t input_bytes, void* output, uint64_t output_bytes,
                                const zipflow_compress_options* options, uint64_t* compressed_bytes,
                                zipflow_error* error) {
  return produce(compressed_bytes, "compressed_bytes", error, [&] {
    return compress(bytes_at(input, input_bytes, "input"), bytes_at(output, output_bytes, "output"),
                    compress_options(options));
  });
}

zipflow_status zipflow_decompressed_size(const void* compressed, uint64_t compressed_bytes,
                                         const zipflow_compress_options* options, uint64_t* bytes,
                                         zipflow_error* error) {
  return produce(bytes, "bytes", error, [&] {
    return decompressed_size(bytes_at(compressed, compressed_bytes, "compressed"), compress_options(options));
  });
}

zipflow_status zipflow_decompress(const void* compressed, uint64_t compressed_bytes, void* output,
                                  uint64_t output_bytes, const zipflow_compress_options* options,
                                  uint64_t* decompressed_bytes, zipflow_error* error) {
  return produce(decompressed_bytes, "decompressed_bytes", error, [&] {
    return decompress(bytes_at(compressed, compressed_bytes, "compressed"),
                      bytes_at(output, output_bytes, "output"), compress_options(options));
  });
}

zipflow_status zipflow_array_compress_bound(const ArrowSchema* schema, const ArrowDeviceArray* array,
                                            const zipflow_compress_options* options, uint64_t* bytes,
                                            zipflow_error* error) {
  return produce(bytes, "bytes", error, [&] {
    return compress_bound(*required(schema, "schema"), *required(array, "array"), compress_options(options));
  });
}

zipflow_status zipflow_array_compress_scratch_size(const ArrowSchema* schema, const ArrowDeviceArray* array,
                                                   const void* output,
                                                   const zipflow_compress_options* options, uint64_t* bytes,
                                                   zipflow_error* error) {
  return produce(bytes, "bytes", error, [&] {
    return compress_scratch_size(*required(schema, "schema"), *required(array, "array"), output,
                                 compress_options(options));
  });
}

zipflow_status zipflow_array_compress(const ArrowSchema* schema, const ArrowDeviceArray* array, void* output,
                                      uint64_t output_bytes, const zipflow_compress_options* options,
                                      uint64_t* compressed_bytes, zipflow_error* error) {
  return produce(compressed_bytes, "compressed_bytes", error, [&] {
    return compress(*required(schema, "schema"), *required(array, "array"),
                    bytes_at(output, output_bytes, "output"), compress_options(options));
  });
}

zipflow_status zipflow_array_decompress(const void* compressed, uint64_t compressed_bytes,
                                        const zipflow_compress_options* options, ArrowSchema* schema,
                                        ArrowDeviceArray* array, zipflow_error* error) {
  const auto work = [&] {
    decompress(bytes_at(compressed, compressed_bytes, "compressed"), required(schema, "schema"),
               required(array, "array"), compress_options(options),
               held_if_any(read_struct(options).allocator));
  };
  return guarded(error, work, schema, array);
}
