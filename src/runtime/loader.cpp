#include "runtime/loader.hpp"

#include "base/stop.hpp"
#include "device/recorder.hpp"
#include "encodings/tables.hpp"
#include "runtime/cpu_executor.hpp"
#include "runtime/gpu_executor.hpp"
#include "runtime/kernel_limit.hpp"

namespace zipflow::detail {
namespace {

Memory allocate_from(const std::shared_ptr<Allocator>& allocator, u64 bytes, Stream stream) {
  const HostSpan span(Activity::allocate, bytes);
  auto* block = static_cast<u8*>(allocator->allocate(bytes, stream));
  if (block == nullptr) fail(ErrorCode::out_of_memory, "the allocator refused {} bytes", bytes);
  Memory memory(block,
                [allocator, bytes, stream](u8* address) { allocator->deallocate(address, bytes, stream); });
  if (reinterpret_cast<u64>(block) % buffer_alignment != 0) {
    fail(ErrorCode::invalid_argument, "the allocator's blocks must be aligned to {} bytes", buffer_alignment);
  }
  return memory;
}

}  // namespace

std::shared_ptr<Card> card_for(Device device) {
  if (device.kind == Device::Kind::cpu) return nullptr;
  if (device.kind == Device::Kind::cuda)
    return at_place([&] { return device.name(); }, [&] { return Card::open(device.index); });
  try {
    return Card::open(0);
  } catch (const Error&) {
    return nullptr;
  }
}

Tuning tuning_within(Card& card, u64 memory_limit) {
  Tuning tuning = tuning_of(card);
  if (memory_limit == 0) return tuning;
  for (const PipelineRace& race : {loads_over_the_link, resident_loads})
    tuning = race.apply(tuning, race.candidates(card)[0]);
  return tuning;
}

OutputMemory output_memory(const std::shared_ptr<Card>& card, const LoadOptions& options) {
  OutputMemory memory{allocate_host, allocate_host};
  if (card) {
    memory.on_device = [card, stream = options.stream](u64 bytes) {
      const HostSpan span(Activity::allocate, bytes);
      return card->allocate(bytes, stream);
    };
    memory.on_host_too = [card](u64 bytes) { return card->borrow_pinned(bytes); };
  }
  if (options.allocator) {
    memory.on_device = [allocator = options.allocator, stream = options.stream](u64 bytes) {
      return allocate_from(allocator, bytes, stream);
    };
  }
  return memory;
}

Loader::Loader(const std::shared_ptr<const Source>& source, const LoadOptions& options,
               const std::optional<Tuning>& tuning)
    : Loader(source, select(source->footer(), options), options, tuning) {}

Loader::Loader(std::shared_ptr<const Source> source, Selection selection, LoadOptions options,
               const std::optional<Tuning>& tuning)
    : source_(std::move(source)),
      options_(std::move(options)),
      selection_(std::move(selection)),
      card_(card_for(options_.device)),
      tuning_(card_ && !tuning ? tuning_within(*card_, options_.memory_limit) : tuning.value_or(Tuning{})) {
  if (card_) require_few_kernels(*source_);
  if (card_ && !tuning && may_tune(options_)) light_pass_.emplace();
  if (options_.device.kind == Device::Kind::automatic)
    options_.device = card_ ? Device::cuda() : Device::cpu();
}

Selection Loader::narrowed_to(std::span<const u32> row_groups) const {
  return {selection_.schema, selection_.columns, {row_groups.begin(), row_groups.end()}};
}

std::vector<Fetch> Loader::fetches_for(const Selection& selection) const {
  std::vector<Fetch> fetches = list_fetches(source_->footer(), selection, tables_);
  dictionaries_.spare(fetches);
  if (card_) send_ties_early(fetches, tuning_.pieces);
  return fetches;
}

Loader::Sketch Loader::sketch(const Selection& selection) const {
  const std::vector<Fetch> fetches = fetches_for(selection);
  Work work = lay_out_work(source_->footer(), selection, fetches, tables_, no_memory());
  dictionaries_.lend(work);
  const u64 working = card_
                          ? gpu_working_bytes(*source_, fetches, work, *card_, tuning_, options_.memory_limit)
                          : cpu_working_bytes(*source_, work, options_.threads);
  const u64 footprint = work.allocated_bytes + working;
  return {std::move(work), footprint};
}

void Loader::refuse_load(const Sketch& planned, std::span<const u32> row_groups) const {
  u64 shared = 0;
  for (const auto& [index, memory] : planned.work.tables) {
    const TableChunk& table = source_->footer().tables[index];
    shared += decoded_table_bytes(table.plan(), table.slot);
  }
  const char* advice =
      row_groups.size() > 1 ? "load it in batches" : "load fewer columns, or pack smaller row groups";
  if (2 * shared > options_.memory_limit) advice = "load fewer columns, or pack them as independent";
  fail(ErrorCode::out_of_memory, "{} {} bytes{}, over the memory limit of {}; {}",
       row_groups.size() == 1 ? fmt::format("row group {} needs", row_groups[0]) : "the load needs",
       planned.footprint, shared == 0 ? "" : fmt::format(" ({} of them for shared tables)", shared),
       options_.memory_limit, advice);
}

Work Loader::decode(const Selection& selection) {
  std::optional<HostSpan> laying_out(Activity::lay_out);
  if (options_.memory_limit != 0) {
    const Sketch planned = sketch(selection);
    std::erase_if(tables_, [&](const auto& table) { return !planned.work.tables.contains(table.first); });
    if (planned.footprint > options_.memory_limit) refuse_load(planned, selection.row_groups);
  }

  const OutputMemory memory = output_memory(card_, options_);
  const std::vector<Fetch> fetches = fetches_for(selection);
  std::optional<GpuLoad> on_gpu;
  if (card_) on_gpu.emplace(*source_, fetches, *card_, memory, options_, tuning_);
  Work work = lay_out_work(source_->footer(), selection, fetches, tables_, memory);
  dictionaries_.lend(work);
  if (work.overflowing_column != nullptr) {
    fail(ErrorCode::unsupported,
         "column {}: its maps have too many entries for one array; load it in batches",
         in_quotes(work.overflowing_column->name));
  }
  laying_out.reset();
  on_gpu ? on_gpu->run(work) : run_on_cpu(*source_, work, options_);
  if (light_pass_) light_pass_->count(on_gpu->kernels());
  return work;
}

// Tuning comes last, so that it cannot take memory that the load needs.
BatchState Loader::load(std::span<const u32> row_groups) {
  const Recorder recorder("load", options_.trace);
  throw_if_stopped(options_.stop);
  Work work = decode(narrowed_to(row_groups));
  tables_ = std::move(work.tables);
  dictionaries_.keep(work);
  if (light_pass_) light_pass_->run_if_due(source_, selection_, *card_, options_, work.allocated_bytes);
  return {std::move(work.schema), std::move(work.output), work.stored_bytes, options_.device,
          options_.stream};
}

// Doubles and then bisects, so that the cost follows the batch and not the table.
std::size_t Loader::batch_size(std::span<const u32> row_groups) const {
  if (options_.memory_limit == 0) return 1;
  const auto fits = [&](std::size_t count) {
    if (count > row_groups.size()) return false;
    const Sketch planned = sketch(narrowed_to(row_groups.first(count)));
    return !planned.work.widened && planned.footprint <= options_.memory_limit;
  };
  std::size_t size = 1;
  while (fits(2 * size)) size *= 2;
  for (std::size_t step = size / 2; step > 0; step /= 2) {
    if (fits(size + step)) size += step;
  }
  return size;
}

}  // namespace zipflow::detail
