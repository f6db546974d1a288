// The `load` suite, apart from nvCOMP: a whole table from the host to decoded columns on the GPU.
#include <algorithm>
#include <cstring>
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

// The ceiling: ZipFlow's bytes over the link, and no decoding. A link's speed wanders, so its runs alternate
// with those of the load.
class PlainCopy {
 public:
  explicit PlainCopy(Workload& work)
      : gpu_(work.gpu),
        scope_(gpu_.arena()),
        packed_{.name = "the packed table", .width = 1, .memory = HostBuffer(work.packed().size())},
        pinned_(pin(packed_.bytes())),
        output_(gpu_.arena().take(work.packed().size())) {
    std::ranges::copy(work.packed(), packed_.bytes().begin());
  }

  void run() {
    gpu_.poison({output_});
    times_.push_back(wall_ms([&] {
      gpu_.copy(output_.data(), packed_.bytes().data(), output_.size());
      gpu_.wait();
    }));
  }

  // Without the first run, which warms up.
  Result result() const {
    if (times_.size() < 2) throw std::runtime_error("it is timed with the load, which failed");
    return {Timing::of({times_.begin() + 1, times_.end()}),
            output_.size(),
            output_.size(),
            gpu_.matches({output_}, {&packed_, 1}),
            {{"untimed", "pinning, allocating"}}};
  }

 private:
  const Gpu& gpu_;
  Arena::Scope scope_;
  RawBuffer packed_;
  Pin pinned_;
  Bytes output_;
  std::vector<double> times_;
};

Result measure_pinned(Workload& work, const LoadOptions& options, const std::function<void()>& between = {}) {
  const auto& packed = work.packed();
  const Stopwatch watch;
  const Table opened = Table::open(packed);
  const double open_ms = watch.ms();
  const Table pinned = opened.pin(options.device);
  const double pin_ms = watch.ms() - open_ms;

  Result result = measure_call(work, pinned, options, work.data.buffers, between);
  result.fields = {{"pack_ms", work.pack_ms()},
                   {"open_ms", open_ms},
                   {"pin_ms", pin_ms},
                   {"memory", options.allocator ? "allocated ahead" : "the default pool"},
                   {"untimed", "packing, checksums (open), pinning, the first compile"}};
  return result;
}

// Each column and the first row group, with all that they pull in; and the whole table from the GPU's memory.
void measure_parts(Workload& work, const LoadOptions& options, Report& report) {
  const Settings& settings = work.settings;
  const std::string& name = work.data.name;
  if (settings.wants("zipflow-resident")) {
    report.add({"load", name, "zipflow-resident"}, [&] {
      return measure_call(work, Table::open(work.packed()).upload(options.device), options,
                          work.data.buffers);
    });
  }
  if (!settings.wants("zipflow-column") && !settings.wants("zipflow-row-group")) return;
  const Table pinned = Table::open(work.packed()).pin(options.device);
  for (std::size_t column = 0; column < work.data.columns.size() && settings.wants("zipflow-column");
       ++column) {
    LoadOptions one = options;
    one.columns = Names{work.data.columns[column]};
    report.add({"load", work.data.columns[column], "zipflow-column"},
               [&] { return measure_call(work, pinned, one, work.data.buffers_of(column)); });
  }
  if (!settings.wants("zipflow-row-group")) return;
  LoadOptions first = options;
  first.row_groups = std::vector<std::size_t>{0};
  report.add({"load", name, "zipflow-row-group"}, [&] {
    return measure_call(work, pinned, first, rows_of(work.data.buffers, 0, pinned.describe(0, 0).rows));
  });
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
  if (settings.wants("zipflow") || settings.wants("link")) {
    PlainCopy link(work);
    report.add({"load", work.data.name, "zipflow"},
               [&] { return measure_pinned(work, options, [&] { link.run(); }); });
    add("link", [&] { return link.result(); });
  }
  add("zipflow-default-pool", [&] { return measure_pinned(work, pooled); });
  add("zipflow-direct", [&] {
    return measure_kernels(work.gpu, work.settings.runs, work.packed(), options, {.read_host_directly = true},
                           work.data.buffers);
  });
  measure_parts(work, options, report);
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
