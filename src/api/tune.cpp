#include "zipflow/tune.hpp"

#include "api/state.hpp"
#include "device/recorder.hpp"
#include "frames/arrays/passes.hpp"
#include "frames/gpu_codec.hpp"
#include "live/kernel.hpp"
#include "live/tuning.hpp"
#include "runtime/foreign_table.hpp"
#include "runtime/tuner/full_pass.hpp"

namespace zipflow {

using namespace detail;

namespace {

// An automatic device must not fall back to the CPU, where there is nothing to tune.
Device gpu_to_tune(Device device) {
  if (device.kind == Device::Kind::cpu) fail(ErrorCode::invalid_argument, "only a GPU can be tuned");
  return at_place([] { return "tuning needs a GPU"; }, [&] { return Device::cuda(device.index).resolve(); });
}

void warm_fixed_kernels(Card& card, unsigned threads) {
  const std::vector<std::string> frames = frame_kernel_sources();
  std::vector<std::string_view> sources(frames.begin(), frames.end());
  sources.insert(sources.end(), {array_pass_source, live::decode_source, live::encode_source});
  card.kernels().get(sources, threads);
}

// The sample is several pieces for each thread, and leaves room for those on the GPU.
std::vector<TunedSetting> tune_transfers(const std::shared_ptr<Card>& card, const LoadOptions& options) {
  const u64 usual = 4 * card->piece_sizes.largest;
  return live::tune_transfers(card, std::min(usual, room_to_tune(*card, options.memory_limit) / 2),
                              {.stream = options.stream,
                               .threads = options.threads,
                               .allocator = options.allocator,
                               .stop = options.stop});
}

}  // namespace

TuneReport tune(std::span<const Table> tables, const LoadOptions& options) {
  const NvtxRange range("tune");
  const auto start = std::chrono::steady_clock::now();
  LoadOptions on_gpu = options;
  on_gpu.device = gpu_to_tune(options.device);
  std::vector<std::shared_ptr<const Source>> sources;
  sources.reserve(tables.size());
  for (const Table& table : tables) {
    const Source& source = *sources.emplace_back(table_source(table));
    in_table(source, [&] { require_packed(source, "tuned"); });
  }

  TuneReport report = run_full_pass(sources, on_gpu);
  const std::shared_ptr<Card> card = card_for(on_gpu.device);
  warm_fixed_kernels(*card, options.threads);
  std::ranges::move(tune_transfers(card, options), std::back_inserter(report.settings));
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return report;
}

GpuSpeeds measured_speeds(Device device) {
  const LoadOptions options{.device = gpu_to_tune(device)};
  const std::optional<GpuSpeeds> kept = kept_speeds(*card_for(options.device));
  return kept ? *kept : measure_speeds(make_sample_table({}, options), options);
}

}  // namespace zipflow
