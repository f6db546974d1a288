// The `load` suite, apart from nvCOMP: a whole table from the host to decoded columns on the GPU.
#include <algorithm>
#include <fstream>

#include "gpu/workload.hpp"

namespace zipflow::bench {
namespace {

Result measure_copy(const Workload& work, RawBuffers pinned) {
  const Gpu& gpu = work.gpu;
  const Arena::Scope scope(gpu.arena());
  const auto outputs = gpu.arena().take_like(pinned);
  const Timing timing = repeat(work.settings.runs, [&] {
    gpu.poison(outputs);
    return wall_ms([&] {
      for (std::size_t index = 0; index < outputs.size(); ++index) {
        gpu.copy(outputs[index].data(), pinned[index].bytes().data(), outputs[index].size());
      }
      gpu.wait();
    });
  });
  const std::uint64_t size = total_bytes(pinned);
  return {timing, size, size, gpu.matches(outputs, pinned), {{"untimed", "pinning, allocating"}}};
}

// The ceiling: ZipFlow's bytes over the link, and no decoding.
Result measure_link(Workload& work) {
  const RawBuffer packed{.name = "the packed table", .width = 1, .memory = HostBuffer(work.packed().size())};
  std::copy(work.packed().begin(), work.packed().end(), packed.bytes().begin());
  const Pin pinned = pin(packed.bytes());
  return measure_copy(work, {&packed, 1});
}

Result measure_pinned(Workload& work, const LoadOptions& options) {
  const auto& packed = work.packed();
  const Stopwatch watch;
  const Table opened = Table::open(packed);
  const double open_ms = watch.ms();
  const Table pinned = opened.pin(options.device);
  const double pin_ms = watch.ms() - open_ms;

  Result result = measure_call(work, pinned, options, work.data.buffers);
  result.fields = {{"pack_ms", work.pack_ms()},
                   {"open_ms", open_ms},
                   {"pin_ms", pin_ms},
                   {"memory", options.allocator ? "allocated ahead" : "the default pool"},
                   {"untimed", "packing, checksums (open), pinning, the first compile"}};
  return result;
}

void write_file(const std::filesystem::path& path, const std::vector<std::byte>& bytes) {
  std::ofstream file(path, std::ios::binary);
  file.write(reinterpret_cast<const char*>(bytes.data()), std::streamsize(bytes.size()));
  if (!file.flush()) throw std::runtime_error("cannot write " + path.string());
}

}  // namespace

void measure_load(Workload& work, Report& report) {
  const Phase phase("load " + work.data.name);
  const Settings& settings = work.settings;
  const auto add = [&](const std::string& subject, const std::function<Result()>& measure) {
    if (settings.wants(subject)) report.add({"load", work.data.name, subject}, measure);
  };
  const LoadOptions options = raw_layout_options(work.gpu);
  LoadOptions pooled = options;
  pooled.allocator = nullptr;

  add("raw", [&] { return measure_copy(work, work.data.buffers); });
  add("link", [&] { return measure_link(work); });
  add("zipflow", [&] { return measure_pinned(work, options); });
  add("zipflow-default-pool", [&] { return measure_pinned(work, pooled); });
  add("zipflow-direct", [&] {
    return measure_kernels(work.gpu, work.settings.runs, work.packed(), options, {.read_host_directly = true},
                           work.data.buffers);
  });
  if (!settings.wants("zipflow-file") && !settings.wants("zipflow-first")) return;

  const ScratchFolder scratch(settings.data);
  const auto file = scratch.path() / "table.zf";
  write_file(file, work.packed());
  add("zipflow-file", [&] {
    Result result = measure_call(work, Table::open(file), options, work.data.buffers);
    result.fields = {
        {"untimed", "packing, reading the footer, the first compile; the file is in the page cache"}};
    return result;
  });
  if (settings.wants("zipflow-first")) measure_first_loads(work, file, report);
}

}  // namespace zipflow::bench
