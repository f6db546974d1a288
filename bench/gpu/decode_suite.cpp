// The `decode` suite, apart from nvCOMP: one column at a time, its packed bytes already on the GPU.
#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>

#include "gpu/workload.hpp"

namespace zipflow::bench {
namespace {

// The driver's cuMemsetD32Async, which the runtime does not offer.
using FillWords = int (*)(void* device, unsigned word, std::size_t count, cudaStream_t stream);

FillWords find_fill_words() {
  void* function = nullptr;
  must(cudaGetDriverEntryPointByVersion("cuMemsetD32Async", &function, 12000, cudaEnableLegacyStream));
  if (function == nullptr) throw std::runtime_error("the driver has no cuMemsetD32Async");
  return reinterpret_cast<FillWords>(function);
}

Bytes take_large_block(const Gpu& gpu) {
  return gpu.arena().take(std::min(2048 * mib, gpu.arena().rest().size() / 2 / mib * mib));
}

constexpr unsigned char fill_byte = 0x3C;

Result measure_fill(const Workload& work, Bytes block, const std::function<void()>& enqueue) {
  const Gpu& gpu = work.gpu;
  const Timing timing = repeat(work.settings.runs, [&] {
    gpu.poison({block});
    return gpu.device_ms(enqueue);
  });
  const std::vector filled(mib, fill_byte);
  std::atomic<bool> verified = true;
  gpu.read_back(block, mib, [&](std::size_t, Bytes part) {
    if (std::memcmp(part.data(), filled.data(), part.size()) != 0) verified = false;
  });
  return {.timing = timing, .raw_bytes = block.size(), .verified = verified};
}

Result measure_write_ceiling(const Workload& work) {
  const Gpu& gpu = work.gpu;
  const Arena::Scope scope(gpu.arena());
  const Bytes block = take_large_block(gpu);
  const FillWords fill_words = find_fill_words();
  Result bytes = measure_fill(
      work, block, [&] { must(cudaMemsetAsync(block.data(), fill_byte, block.size(), gpu.stream())); });
  Result words = measure_fill(work, block, [&] {
    const int status = fill_words(block.data(), fill_byte * 0x01010101U, block.size() / 4, gpu.stream());
    if (status != 0) throw std::runtime_error(fmt::format("cuMemsetD32Async gave {}", status));
  });
  bytes.fields = {{"call", "cudaMemsetAsync"}};
  words.fields = {{"call", "cuMemsetD32Async"}};
  return bytes.timing.median_ms < words.timing.median_ms ? bytes : words;
}

Result measure_copy_ceiling(const Workload& work) {
  const Gpu& gpu = work.gpu;
  const Arena::Scope scope(gpu.arena());
  const Bytes to = take_large_block(gpu);
  const Bytes from = gpu.arena().take(to.size());
  must(cudaMemsetAsync(from.data(), fill_byte, from.size(), gpu.stream()));
  Result result = measure_fill(work, to, [&] { gpu.copy(to.data(), from.data(), to.size()); });
  result.raw_bytes *= 2;
  result.fields = {{"counted", "bytes read and bytes written"}};
  return result;
}

std::string first_plan(const Table& table, std::size_t column) {
  std::vector<std::string> plans;
  for (const PartInfo& part : table.describe(column, 0).parts) plans.push_back(part.plan);
  return fmt::format("{}", fmt::join(plans, "; "));
}

}  // namespace

void measure_decode(Workload& work, const std::vector<std::size_t>& columns, Report& report) {
  const Phase phase("decode");
  const Settings& settings = work.settings;
  report.add({"decode", "ceiling", "write"}, [&] { return measure_write_ceiling(work); });
  report.add({"decode", "ceiling", "copy"}, [&] { return measure_copy_ceiling(work); });
  if (!settings.wants("zipflow") && !settings.wants("unfused") && !settings.wants("zipflow-call")) return;

  const Table table = Table::open(work.packed(Target::resident));
  std::optional<Table> uploaded;
  for (const std::size_t column : columns) {
    const std::string& name = work.data.columns[column];
    const RawBuffers expected = work.data.buffers_of(column);
    LoadOptions options = raw_layout_options(work.gpu);
    options.columns = Names{name};
    const auto add_kernels = [&](const std::string& subject, const detail::Tuning& tuning) {
      report.add({"decode", name, subject}, [&] {
        Result result = measure_kernels(work.gpu, work.settings.runs, work.packed(Target::resident), options,
                                        tuning, expected);
        result.fields["plan"] = first_plan(table, column);
        return result;
      });
    };

    if (settings.wants("zipflow")) {
      add_kernels("zipflow", {});
      for (const unsigned threads : settings.block_threads) {
        add_kernels(fmt::format("zipflow-block-{}", threads), {.forced = {.threads = threads}});
      }
    }
    if (settings.wants("unfused")) add_kernels("unfused", {.fuse = false});
    if (!settings.wants("zipflow-call")) continue;
    report.add({"decode", name, "zipflow-call"}, [&] {
      if (!uploaded) uploaded = table.upload(options.device);
      return measure_call(work, *uploaded, options, expected);
    });
  }
}

}  // namespace zipflow::bench
