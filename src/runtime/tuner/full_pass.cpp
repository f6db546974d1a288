#include "runtime/tuner/full_pass.hpp"

#include <unistd.h>

#include <set>

#include "base/error.hpp"
#include "device/race.hpp"
#include "runtime/kernel_limit.hpp"
#include "runtime/loader.hpp"
#include "runtime/tuner/search.hpp"

namespace zipflow::detail {
namespace {

using SharedSource = std::shared_ptr<const Source>;

// The median, after a run that warms up.
double usual_seconds(Gpu& gpu, Stream stream, const std::function<void()>& work) {
  constexpr std::size_t runs = 5;
  seconds_of(gpu, stream, work);
  std::vector<double> times(runs);
  for (double& time : times) time = seconds_of(gpu, stream, work);
  return median_of(times);
}

// Without what picks a table's parts, or would record the trials.
LoadOptions for_whole_tables(LoadOptions options) {
  options.columns.reset();
  options.row_groups.reset();
  options.trace = nullptr;
  return options;
}

// As much of the selection as fits in `bytes`, and in the room.
Selection part_that_fits(const Source& table, const Selection& selection, Card& card, u64 bytes,
                         u64 memory_limit) {
  bytes = std::min(bytes, room_to_tune(card, memory_limit));
  Selection part = sample_within(table, selection, card, bytes);
  if (part.row_groups.empty() && !selection.row_groups.empty())
    fail(ErrorCode::out_of_memory, "tuning may take {} bytes of the GPU's memory, too few for a row group",
         bytes);
  return part;
}

// Those of every row group, and not only of the ones that were timed.
void warm_kernels(const Source& table, const Selection& selection, Card& card, unsigned threads) {
  const Work work = sketch_work(table.footer(), selection);
  card.kernels().get(
      Launches(work, assign_tracks(work), std::array{TaskRange{0, work.tasks.size()}}, card, {}).keys(),
      threads);
}

class KernelTuner {
 public:
  KernelTuner(Card& card, const PassSizes& sizes, std::size_t tables)
      : card_(card),
        sizes_(sizes),
        tables_left_(tables),
        end_(std::chrono::steady_clock::now() + sizes.search_time) {}

  void tune(const SharedSource& table, const LoadOptions& options, std::vector<TunedSetting>& settings) {
    require_few_kernels(*table);
    const Selection selection = select(table->footer(), options);
    Rehearsal rehearsal(
        table, part_that_fits(*table, selection, card_, sizes_.rehearsal_bytes, options.memory_limit),
        options);
    ScheduleSearch search(rehearsal,
                          [&](const KernelUse& use) { return seen_.insert(use.generic->source).second; });
    const Deadline now = std::chrono::steady_clock::now();
    search.descend(now + (end_ - now) / tables_left_--);
    for (const ScheduleSearch::Result& result : search.decide()) {
      card_.schedules().keep(*rehearsal.kernels()[result.kernel].generic, result.schedule, Depth::full);
      settings.push_back(result.setting);
    }
    warm_kernels(*table, selection, card_, options.threads);
  }

 private:
  Card& card_;
  const PassSizes& sizes_;
  i64 tables_left_;
  Deadline end_;
  std::set<std::string> seen_;
};

// One of the caller's tables says most about the caller's loads, if it has many pieces and is quick to pin.
SharedSource table_to_race(std::span<const SharedSource> tables, const SharedSource& sample,
                           const Card& card) {
  const auto suits = [largest = card.piece_sizes.largest](const SharedSource& table) {
    return table->size() >= 4 * largest && table->size() <= 32 * largest;
  };
  const auto found = std::ranges::find_if(tables, suits);
  return found != tables.end() ? *found : sample;
}

// Only a long load reaches the largest pieces, so a short table is loaded several times over.
std::vector<u32> row_groups_to_race(const Source& table, Card& card, const LoadOptions& options) {
  const u64 repeats = std::max<u64>(12 * card.piece_sizes.largest / table.size(), 1);
  Selection selection = select(table.footer(), options);
  const std::vector<u32> once = selection.row_groups;
  for (u64 i = 1; i < repeats; ++i)
    selection.row_groups.insert(selection.row_groups.end(), once.begin(), once.end());
  return part_that_fits(table, selection, card, ~u64{0}, options.memory_limit).row_groups;
}

// Whole loads. A pool gives each the memory that the digest of the last one has poisoned.
TunedSetting tune_pipeline(const PipelineRace& race, const SharedSource& table,
                           const std::shared_ptr<Card>& card, LoadOptions options) {
  constexpr unsigned rounds = 11;
  const std::vector<u32> row_groups = row_groups_to_race(*table, *card, options);
  options.memory_limit = 0;  // they fit, and a limit would cut the pieces down

  std::optional<u64> expected;
  const auto trial = [&](const Choice& choice) {
    Loader loader(table, options, race.apply(tuning_of(*card), choice));
    BatchState batch;
    const double seconds = seconds_of(card->gpu(), options.stream, [&] { batch = loader.load(row_groups); });
    const Digest digest(*card, blocks_of(batch.array), output_memory(card, options), options.stream);
    seconds_of(card->gpu(), options.stream, [&] { digest.queue(); });
    if (!expected) expected = digest.value();
    if (digest.value() != *expected) fail(ErrorCode::device, "two loads of one table gave different bytes");
    return seconds;
  };
  return run_race(*card, {race.key, race.key, race.candidates(*card), race.describe, trial, rounds});
}

void tune_pipelines(const Source& table, const std::shared_ptr<Card>& card, LoadOptions options,
                    std::vector<TunedSetting>& settings) {
  settings.push_back(tune_pipeline(loads_over_the_link, table.pin(card), card, options));
  const u64 room = room_to_tune(*card, options.memory_limit);
  if (2 * table.size() > room) return;
  options.memory_limit = room - table.size();
  settings.push_back(tune_pipeline(resident_loads, table.upload(card), card, options));
}

}  // namespace

u64 room_to_tune(Card& card, u64 memory_limit) {
  return std::min(card.gpu().memory_traits().free_bytes / 2, memory_limit == 0 ? ~u64{0} : memory_limit);
}

double measure_link(Card& card, const LoadOptions& options) {
  const u64 bytes = std::min(2 * card.piece_sizes.largest, room_to_tune(card, options.memory_limit));
  const Stream stream = options.stream;
  const Memory host = card.allocate_pinned(bytes);
  const Memory device = output_memory(card.shared_from_this(), options).on_device(bytes);
  return bytes /
         usual_seconds(card.gpu(), stream, [&] { card.gpu().copy(device.get(), host.get(), bytes, stream); });
}

GpuSpeeds measure_speeds(const SharedSource& sample, const LoadOptions& options) {
  const std::shared_ptr<Card> card = card_for(options.device);
  const double link = measure_link(*card, options);
  const Selection part =
      part_that_fits(*sample, select(sample->footer(), {}), *card, ~u64{0}, options.memory_limit);
  PreparedLoad load(sample, part, options, {.resident_tracks = 1});
  const double seconds = usual_seconds(card->gpu(), options.stream, [&] { load.launch(); });
  load.check();
  double assumed = 0;
  for (const ChunkTask& task : load.work().tasks) assumed += task.decode_time() / picoseconds_a_second;
  const GpuSpeeds speeds{link, assumed / seconds};
  keep_speeds(*card, speeds);
  return speeds;
}

TuneReport run_full_pass(std::span<const SharedSource> tables, const LoadOptions& options,
                         const PassSizes& sizes) {
  const std::shared_ptr<Card> card = card_for(options.device);
  const std::lock_guard alone(card->tuning);
  TuneReport report{.device = options.device};
  if (access(card->tuned().folder().c_str(), W_OK) == 0) report.folder = card->tuned().folder();
  KernelTuner kernels(*card, sizes, std::max<std::size_t>(tables.size(), 1));
  for (const SharedSource& table : tables)
    at_place([&] { return table->name(); }, [&] { kernels.tune(table, options, report.settings); });

  const LoadOptions whole = for_whole_tables(options);
  const SharedSource sample = make_sample_table(sizes.sample, whole);
  if (tables.empty()) kernels.tune(sample, whole, report.settings);
  report.speeds = measure_speeds(sample, whole);
  tune_pipelines(*table_to_race(tables, sample, *card), card, whole, report.settings);
  return report;
}

}  // namespace zipflow::detail
