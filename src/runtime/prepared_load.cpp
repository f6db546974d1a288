#include "runtime/prepared_load.hpp"

#include "runtime/gpu_executor.hpp"
#include "runtime/loader.hpp"

namespace zipflow::detail {

PreparedLoad::PreparedLoad(std::span<const std::byte> packed, const LoadOptions& options,
                           const Tuning& tuning)
    : source_(Source::open({reinterpret_cast<const u8*>(packed.data()), packed.size()}, nullptr)),
      card_(card_for(Device::cuda(options.device.index))),
      stream_(options.stream),
      memory_(output_memory(card_, options)),
      work_(lay_out_work(source_->footer(), select(source_->footer(), options), memory_)),
      task_tracks_(assign_tracks(work_)),
      launches_(work_, task_tracks_, std::array{TaskRange{0, work_.tasks.size()}}, tuning),
      table_(memory_.on_device(launches_.table_bytes() + memory_alignment)),
      scratch_(memory_.on_device(launches_.scratch_bytes() + memory_alignment)),
      tracks_(*card_, stream_, track_count(task_tracks_)) {
  const u64 size = work_.stored_bytes + memory_alignment;
  const Memory pinned = tuning.read_host_directly ? card_->allocate_pinned(size) : card_->borrow_pinned(size);
  input_ = tuning.read_host_directly ? pinned : memory_.on_device(size);
  std::vector<const u8*> inputs;
  u64 offset = 0;
  for (const ChunkTask& task : work_.tasks) {
    source_->read(task.chunk(), pinned.get() + offset);
    inputs.push_back(input_.get() + offset);
    offset += task.chunk().size;
  }
  StreamGuard uploading(card_->gpu(), stream_);
  if (input_ != pinned) card_->gpu().copy(input_.get(), pinned.get(), size, stream_);
  launches_.prepare(
      *card_, [&](u32 task) { return inputs[task]; }, table_.get(), scratch_.get(), options.threads, stream_);
  uploading.finish();
}

void PreparedLoad::launch() {
  queue_clears(work_, card_->gpu(), stream_);
  tracks_.follow(stream_);
  launches_.launch(0, tracks_);
  tracks_.lead(stream_);
}

void PreparedLoad::check() {
  card_->gpu().finish_stream(stream_);
  launches_.check([&](u32 task) { return work_.tasks[task].place; });
}

void PreparedLoad::export_array(ArrowDeviceArray* out) const {
  detail::export_array(work_.output, ARROW_DEVICE_CUDA, card_->gpu().info().index, out);
}

std::size_t PreparedLoad::stages() const {
  Graph graph;
  const auto task = std::ranges::find_if(
      work_.tasks, [](const ChunkTask& one) { return !one.is_table() && !one.parts.empty(); });
  if (task != work_.tasks.end()) lower_part(task->parts.back(), graph);
  return std::ranges::count_if(graph.shape().stages, [](const Stage& stage) {
    return !stage.step->trivial && (stage.lane != Lane::none || stage.step->pattern == Pattern::grouped);
  });
}

}  // namespace zipflow::detail
