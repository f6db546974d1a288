// Packs the table, and times and verifies ZipFlow's loads of it.
#include "gpu/workload.hpp"

#include <fmt/core.h>

#include <optional>

#include "zipflow/pack.hpp"

namespace zipflow::bench {
namespace {

// `loaded` keeps the memory alive after the exported array is released.
template <class Loaded>
std::vector<Bytes> exported_buffers(const Loaded& loaded, const std::vector<std::size_t>& sizes) {
  ArrowDeviceArray exported{};
  loaded.export_array(&exported);
  std::vector<const void*> starts;
  for (const ArrowArray* column : std::span(exported.array.children, exported.array.n_children)) {
    starts.insert(starts.end(), column->buffers + 1, column->buffers + column->n_buffers);
  }
  exported.array.release(&exported.array);
  if (starts.size() != sizes.size()) {
    throw std::runtime_error(fmt::format("the load gave {} buffers, not {}", starts.size(), sizes.size()));
  }
  std::vector<Bytes> buffers(sizes.size());
  for (std::size_t index = 0; index < sizes.size(); ++index) {
    buffers[index] = {static_cast<std::byte*>(const_cast<void*>(starts[index])), sizes[index]};
  }
  return buffers;
}

}  // namespace

Workload::Workload(const Settings& asked, const Gpu& card, const Dataset& table)
    : settings(asked), gpu(card), data(table) {
  const Phase phase("pin the raw layout");
  for (const RawBuffer& buffer : data.buffers) pins_.push_back(pin(buffer.bytes()));
}

const std::vector<std::byte>& Workload::packed(Target usual) {
  const Target target = settings.target.value_or(usual);
  if (std::exchange(target_, target) != target || packed_.empty()) {
    const Phase phase("pack " + data.name);
    ArrowArrayStream stream{};
    export_stream(data.source, &stream);
    pack_ms_ = wall_ms(
        [&] { packed_ = pack_to_memory(&stream, {.target = target, .independent = settings.independent}); });
  }
  return packed_;
}

LoadOptions raw_layout_options(const Gpu& gpu) {
  return {.device = Device::cuda(),
          .narrow_decimals = true,
          .views_as_offsets = true,
          .stream = gpu.stream(),
          .allocator = gpu.allocator()};
}

std::vector<std::size_t> sizes_of(RawBuffers buffers) {
  std::vector<std::size_t> sizes;
  for (const RawBuffer& buffer : buffers) sizes.push_back(buffer.bytes().size());
  return sizes;
}

std::vector<Bytes> device_buffers(const Batch& batch, const std::vector<std::size_t>& sizes) {
  return exported_buffers(batch, sizes);
}

Result measure_call(const Workload& work, const Table& table, const LoadOptions& options, RawBuffers expected,
                    const std::function<void()>& between) {
  const std::uint64_t rows =
      options.row_groups ? table.describe(0, options.row_groups->at(0)).rows : work.data.rows;
  return measure_call(
      work, [&] { return table.load(options); }, rows, expected, between);
}

Result measure_call(const Workload& work, const std::function<Batch()>& load, std::uint64_t expected_rows,
                    RawBuffers expected, const std::function<void()>& between) {
  const Gpu& gpu = work.gpu;
  const Arena::Scope scope(gpu.arena());
  const auto sizes = sizes_of(expected);
  std::optional<Batch> batch;
  Result result{.raw_bytes = total_bytes(expected)};
  std::vector<Bytes> outputs;
  std::uint64_t rows = 0;
  result.timing = repeat(work.settings.runs, [&] {
    if (between) between();
    gpu.poison(outputs);  // the next load is given the same memory
    batch.reset();
    scope.rewind();
    const Stopwatch watch;
    const Batch& loaded = batch.emplace(load());
    const double time = watch.ms();
    outputs = device_buffers(loaded, sizes);
    rows = loaded.rows();
    result.stored_bytes = loaded.stored_bytes();
    return time;
  });
  result.verified = rows == expected_rows && gpu.matches(outputs, expected);
  return result;
}

Result measure_kernels(const Gpu& gpu, unsigned runs, std::span<const std::byte> packed,
                       const LoadOptions& options, const detail::Tuning& tuning, RawBuffers expected) {
  const Arena::Scope scope(gpu.arena());
  detail::PreparedLoad load(packed, options, tuning);
  std::vector<Bytes> outputs;
  const Timing timing = repeat(runs, [&] {
    gpu.poison(outputs);
    const double time = tuning.read_host_directly ? wall_ms([&] {
      load.launch();
      gpu.wait();
    })
                                                  : gpu.device_ms([&] { load.launch(); });
    load.check();
    outputs = exported_buffers(load, sizes_of(expected));
    return time;
  });
  return {.timing = timing,
          .raw_bytes = total_bytes(expected),
          .stored_bytes = load.stored_bytes(),
          .verified = gpu.matches(outputs, expected),
          .fields = {
              {"stages", load.stages()},
              {"untimed", "packing, placing the packed bytes, allocating, compiling, uploading arguments"}}};
}

}  // namespace zipflow::bench
