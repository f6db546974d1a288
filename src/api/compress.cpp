#include "zipflow/compress.hpp"

#include "api/arguments.hpp"
#include "device/nvtx.hpp"
#include "frames/arrays/arrays.hpp"
#include "runtime/loader.hpp"

namespace zipflow {

using namespace detail;

namespace {

Device working_device(Device asked, std::initializer_list<const void*> buffers) {
  if (asked.kind != Device::Kind::automatic) return asked.kind == Device::Kind::cpu ? Device::cpu() : asked;
  for (const void* buffer : buffers) {
    if (const std::optional<Device> holder = gpu_holding(buffer)) return *holder;
  }
  return Device::cpu();
}

// Errors and a profiler's range name the call.
template <class Work>
auto with_compressor(const char* call, const CompressOptions& options,
                     std::initializer_list<const void*> buffers, const Work& work) {
  const NvtxRange range(call);
  return at_place([&] { return call; },
                  [&] {
                    Compressor compressor(working_device(options.device, buffers), options.stream,
                                          options.threads);
                    return work(compressor);
                  });
}

// Waits for the array, and makes an automatic device its GPU.
CompressOptions options_for(const ArrowSchema& schema, const ArrowDeviceArray& array,
                            CompressOptions options) {
  const std::optional<Device> holder = await_array(schema, array);
  if (holder && options.device.kind == Device::Kind::automatic) options.device = *holder;
  return options;
}

template <class Work>
std::size_t with_writer(const ArrowSchema& schema, const ArrowDeviceArray& array,
                        const CompressOptions& options, const Work& work) {
  return with_compressor("compress", options_for(schema, array, options), {}, [&](Compressor& compressor) {
    return work(compressor, ArrayWriter(compressor, schema, array.array));
  });
}

u64 require_fit(u64 stored, u64 output_bytes, u64 bound) {
  if (stored == 0)
    fail(ErrorCode::too_small, "the output has {} bytes, and up to {} are needed", output_bytes, bound);
  return stored;
}

void require_end(u64 stored, std::span<const std::byte> compressed) {
  if (stored != compressed.size()) {
    fail(ErrorCode::corrupt, "the compressed bytes end after {} of the {} given", stored, compressed.size());
  }
}

FrameRun whole_run(Compressor& compressor, std::span<const std::byte> compressed) {
  compressor.require_reach(as_u8(compressed), "the input");
  FrameRun run = compressor.find_frames(as_u8(compressed));
  require_end(run.bytes.size(), compressed);
  return run;
}

}  // namespace

std::size_t compress_bound(std::size_t input_bytes) noexcept { return Compressor::bound(input_bytes); }

std::size_t compress_scratch_size(std::size_t input_bytes, const void* output) noexcept {
  return Compressor::scratch_to_compress(input_bytes, output);
}

std::size_t decompress_scratch_size(std::size_t compressed_bytes, const void* compressed) noexcept {
  return Compressor::scratch_to_decompress(compressed_bytes, compressed);
}

std::size_t compress(std::span<const std::byte> input, std::span<std::byte> output,
                     const CompressOptions& options) {
  return with_compressor("compress", options, {input.data(), output.data()}, [&](Compressor& compressor) {
    require_width(options.width);
    compressor.require_reach(as_u8(input), "the input");
    compressor.require_reach(as_u8(output), "the output");
    compressor.take_scratch(compress_scratch_size(input.size(), output.data()), as_u8(options.scratch));
    compressor.require_apart(as_u8(input), as_u8(output));
    return require_fit(compressor.compress(as_u8(input), as_u8(output), options.width), output.size(),
                       compress_bound(input.size()));
  });
}

std::size_t decompressed_size(std::span<const std::byte> compressed, const CompressOptions& options) {
  return with_compressor("decompressed_size", options, {compressed.data()}, [&](Compressor& compressor) {
    return whole_run(compressor, compressed).raw_bytes();
  });
}

std::size_t decompress(std::span<const std::byte> compressed, std::span<std::byte> output,
                       const CompressOptions& options) {
  return with_compressor(
      "decompress", options, {compressed.data(), output.data()}, [&](Compressor& compressor) {
        compressor.require_reach(as_u8(output), "the output");
        compressor.take_scratch(decompress_scratch_size(compressed.size(), compressed.data()),
                                as_u8(options.scratch));
        compressor.require_apart(as_u8(compressed), as_u8(output));
        const FrameRun run = whole_run(compressor, compressed);
        compressor.decompress(run, as_u8(output));
        return run.raw_bytes();
      });
}

std::size_t compress_bound(const ArrowSchema& schema, const ArrowDeviceArray& array,
                           const CompressOptions& options) {
  return with_writer(schema, array, options,
                     [](Compressor&, const ArrayWriter& writer) { return writer.bound(); });
}

std::size_t compress_scratch_size(const ArrowSchema& schema, const ArrowDeviceArray& array,
                                  const void* output, const CompressOptions& options) {
  return with_writer(schema, array, options,
                     [&](Compressor&, const ArrayWriter& writer) { return writer.scratch_bytes(output); });
}

std::size_t compress(const ArrowSchema& schema, const ArrowDeviceArray& array, std::span<std::byte> output,
                     const CompressOptions& options) {
  return with_writer(schema, array, options, [&](Compressor& compressor, const ArrayWriter& writer) {
    compressor.require_reach(as_u8(output), "the output");
    compressor.take_scratch(writer.scratch_bytes(output.data()), as_u8(options.scratch));
    return require_fit(writer.write(as_u8(output)), output.size(), writer.bound());
  });
}

void decompress(std::span<const std::byte> compressed, ArrowSchema* schema, ArrowDeviceArray* array,
                const CompressOptions& options, std::shared_ptr<Allocator> allocator) {
  with_compressor("decompress", options, {compressed.data()}, [&](Compressor& compressor) {
    if (schema == nullptr || array == nullptr)
      fail(ErrorCode::invalid_argument, "the schema or the array is null");
    compressor.require_reach(as_u8(compressed), "the input");
    compressor.take_scratch(decompress_scratch_size(compressed.size(), compressed.data()),
                            as_u8(options.scratch));
    compressor.require_apart(as_u8(compressed), {});
    const DecompressedArray result = decompress_array(
        compressor, as_u8(compressed),
        output_memory(compressor.card(), {.stream = options.stream, .allocator = std::move(allocator)}));
    require_end(result.stored_bytes, compressed);

    // Exporting allocates, so the array is let go again if the schema fails.
    ArrowDeviceArray exported;
    const bool on_gpu = compressor.card() != nullptr;
    export_array(result.array, on_gpu ? ARROW_DEVICE_CUDA : ARROW_DEVICE_CPU,
                 on_gpu ? compressor.device().index : -1, &exported);
    try {
      export_schema(result.schema, schema);
    } catch (...) {
      exported.array.release(&exported.array);
      throw;
    }
    *array = exported;
  });
}

}  // namespace zipflow
