#include "runtime/launches.hpp"

#include <numeric>

#include "device/recorder.hpp"
#include "encodings/tables.hpp"
#include "ir/memory.hpp"

namespace zipflow::detail {
namespace {

using Form = Part::Form;

constexpr u32 max_grid_rows = 65535;
// A launch is as wide as its longest chunk, so very long ones go apart from short ones.
constexpr u32 tiles_always_together = 1024;

void lower_number_part(const Part& part, Graph& graph) {
  const DomainId domain = graph.whole_tiles(part.plan->count);
  StageId values = lower_numbers(*part.plan, domain, graph);
  if (part.limit != 0) values = graph.add({&below_step, Lane::word32, domain}, {part.limit}, {values});
  if (part.form == Form::bits) {
    graph.add({.step = &store_bits_step, .domain = domain}, {part.out, part.first}, {values});
    return;
  }
  const Step& whole = part.width > sizeof(u64) ? store_extended_step : store_step;
  graph.add(
      {.step = part.form == Form::word ? &store_word_step : &whole, .domain = domain, .constant = part.width},
      {part.out}, {values});
}

void lower_range_part(const Part& part, Graph& graph) {
  const LoweredRanges strings = lower_ranges(*part.plan, Argument(part.bytes), graph);
  if (part.form == Form::views) store_views(graph, strings, part.plan->total, part.first, part.out);
  if (part.form == Form::offsets) {
    graph.add({.step = &store_offsets_step, .domain = strings.domain, .constant = part.width},
              {part.out, part.first}, {strings.ranges});
  }
}

KernelUse use_of(const std::shared_ptr<const ScheduledKernel>& generic, u32 task, Card& card,
                 const Tuning& tuning) {
  const Shape& shape = generic->shape;
  if (tuning.forced != Schedule{})
    return {generic, schedule_kernel(shape, pick_schedule(shape, card.limits(), tuning.forced)), Depth::none,
            task};
  const ScheduleBook::Entry entry = card.schedules().find(*generic);
  return {generic, tuning.tuned_schedules ? entry.kernel : entry.untuned, entry.depth, task};
}

}  // namespace

void queue_clears(std::span<const std::span<u8>> blocks, Gpu& gpu, Stream stream) {
  for (const std::span<u8> block : blocks) {
    if (!block.empty()) gpu.clear(block.data(), block.size(), stream);
  }
}

void lower_part(const Part& part, Graph& graph) {
  if (part.form == Form::table) return lower_table(*part.plan, part.first, part.out, graph);
  is_word(part.plan->kind) ? lower_number_part(part, graph) : lower_range_part(part, graph);
}

void note_decoded_columns(const Work& work, const ChunkTask& task, Graph& graph) {
  graph.decoded_columns.clear();
  for (const TaskInput& input : task.inputs) {
    if (input.table == nullptr) graph.decoded_columns.emplace_back(input.id, work.tasks[input.task].decoded);
  }
}

Launches::Launches(const Work& work, std::span<const u8> task_tracks, std::span<const TaskRange> batches,
                   Card& card, const Tuning& tuning)
    : work_(work), card_(card), task_tracks_(task_tracks), end_levels_(work.tasks.size()) {
  Graph graph;
  for (const TaskRange& batch : batches) {
    const std::size_t first_row = rows_.size();
    std::array<u64, most_tracks> scratch{};
    for (const u32 task : in_rounds(work, batch.first, batch.end))
      add_task(task, graph, scratch[task_tracks_[task]], tuning);
    for (u32 track = 0; track < most_tracks; ++track)
      track_scratch_[track] = std::max(track_scratch_[track], scratch[track]);
    group_rows(first_row);
    std::fill(end_levels_.begin() + batch.first, end_levels_.begin() + batch.end, 0);
  }
}

std::vector<KernelKey> Launches::keys() const {
  std::vector<KernelKey> keys(kernels_.size());
  std::ranges::transform(kernels_, keys.begin(), [](const KernelUse& use) {
    return KernelKey{use.scheduled->source, use.scheduled->schedule.shared_percent};
  });
  return keys;
}

u64 Launches::scratch_bytes() const { return std::reduce(track_scratch_.begin(), track_scratch_.end()); }

void Launches::add_task(u32 task, Graph& graph, u64& scratch, const Tuning& tuning) {
  note_decoded_columns(work_, work_.tasks[task], graph);
  for (const Part& part : work_.tasks[task].parts) {
    if (part.plan->count == 0) continue;
    graph.clear();
    lower_part(part, graph);
    add_rows(graph, task, scratch, tuning);
    scratch += graph.scratch_bytes();
  }
  if (!work_.tasks[task].lower_more) return;
  graph.clear();
  work_.tasks[task].lower_more(graph, [&] {
    add_rows(graph, task, scratch, tuning);
    graph.clear(graph.scratch_bytes());
  });
  scratch += graph.scratch_bytes();
}

u32 Launches::level_for(const Argument& argument, u32 task) const {
  const bool is_table = argument.base == Argument::Base::input && argument.input >= first_table_input;
  if (!is_table && argument.base != Argument::Base::decoded) return 0;
  const u32 writer = std::ranges::find(work_.tasks[task].inputs, argument.input, &TaskInput::id)->task;
  return writer == task ? 0 : end_levels_[writer];
}

const std::vector<u32>& Launches::kernels_of(const std::shared_ptr<const GeneratedProgram>& program, u32 task,
                                             const Tuning& tuning) {
  const auto [entry, is_new] = programs_.try_emplace(program);
  for (std::size_t i = 0; is_new && i < program->generic.size(); ++i) {
    const auto is_same = [&](const KernelUse& use) {
      return use.generic->source == program->generic[i]->source;
    };
    const std::size_t kernel = std::ranges::find_if(kernels_, is_same) - kernels_.begin();
    if (kernel == kernels_.size()) kernels_.push_back(use_of(program->generic[i], task, card_, tuning));
    entry->second.push_back(kernel);
  }
  return entry->second;
}

void Launches::add_rows(Graph& graph, u32 task, u64 scratch_offset, const Tuning& tuning) {
  const std::shared_ptr<const GeneratedProgram> program = generate(graph.shape(), tuning.fuse);
  const std::vector<u32>& kernels = kernels_of(program, task, tuning);
  const std::vector<Argument>& own = graph.arguments();
  std::vector<Argument> temporaries;
  for (const Temporary& temporary : program->temporaries) {
    temporaries.push_back(graph.scratch(own[temporary.count_argument].value * temporary.width));
  }
  // Kernels come by level. One that has to wait for another task delays all that follow it.
  u32 delay = 0;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    const Kernel& kernel = program->kernels[i];
    const u32 tiles = tile_count(own[kernel.arguments[kernel.shape.domains[0].first_argument]].value);
    if (tiles == 0) continue;
    ++kernels_[kernels[i]].chunks;
    kernels_[kernels[i]].tiles += tiles;
    Row& row = rows_.emplace_back(Row{kernel.level + delay, task_tracks_[task], kernels[i], tiles, task,
                                      static_cast<u32>(arguments_.size()), kernel.shape.argument_count});
    for (const u32 index : kernel.arguments) {
      Argument& argument =
          arguments_.emplace_back(index < own.size() ? own[index] : temporaries[index - own.size()]);
      if (argument.base == Argument::Base::scratch) argument.value += scratch_offset;
      row.level = std::max(row.level, level_for(argument, task));
    }
    delay = row.level - kernel.level;
    end_levels_[task] = std::max(end_levels_[task], row.level + 1);
  }
}

void Launches::group_rows(std::size_t first_row) {
  const auto key = [](const Row& row) {
    return std::tuple(row.level, row.track, row.kernel, std::bit_width(row.tiles / tiles_always_together));
  };
  const std::span<Row> rows = std::span(rows_).subspan(first_row);
  std::ranges::stable_sort(rows, {}, key);
  std::vector<Launch>& launches = batches_.emplace_back();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i == 0 || key(rows[i]) != key(rows[i - 1]) || launches.back().chunks == max_grid_rows)
      launches.push_back({rows[i].track, rows[i].kernel, table_words_});
    launches.back().tiles = std::max(launches.back().tiles, rows[i].tiles);
    ++launches.back().chunks;
    table_words_ += 1 + rows[i].argument_count;
  }
}

void Launches::prepare(const std::function<const u8*(u32)>& input, u8* table, u8* scratch, unsigned threads,
                       Stream stream) {
  const std::vector<Function> functions = card_.kernels().get(keys(), threads);
  for (std::size_t i = 0; i < functions.size(); ++i)
    ready_.push_back({functions[i], kernels_[i].scheduled->schedule});
  pinned_ = card_.borrow_pinned(memory_alignment + table_bytes());
  forget_damage();
  table_ = reinterpret_cast<const u64*>(table);

  std::array<u64, most_tracks> scratch_starts{};
  std::exclusive_scan(track_scratch_.begin(), track_scratch_.end(), scratch_starts.begin(), u64{0});
  auto* word = reinterpret_cast<u64*>(pinned_.get() + memory_alignment);
  for (const Row& row : rows_) {
    const std::vector<TaskInput>& own = work_.tasks[row.task].inputs;
    *word++ = row.task + 1;
    for (const Argument& argument : std::span(arguments_).subspan(row.first_argument, row.argument_count)) {
      const u8* base =
          argument.base == Argument::Base::scratch ? scratch + scratch_starts[row.track] : nullptr;
      if (argument.base == Argument::Base::input) {
        const TaskInput& place = *std::ranges::find(own, argument.input, &TaskInput::id);
        base = place.table != nullptr ? place.table : input(place.task);
      }
      *word++ = reinterpret_cast<u64>(base) + argument.value;
    }
  }
  if (!rows_.empty()) card_.gpu().copy(table, pinned_.get() + memory_alignment, table_bytes(), stream);
  rows_ = std::vector<Row>();
  arguments_ = std::vector<Argument>();
}

void Launches::launch(std::size_t batch, const Tracks& tracks, Activity activity) const {
  std::array<std::optional<StreamSpan>, most_tracks> spans;
  for (const Launch& one : batches_[batch]) {
    if (!spans[one.track]) spans[one.track].emplace(card_, tracks[one.track], activity);
    launch(one, ready_[one.kernel], tracks[one.track]);
  }
}

void Launches::launch(const Launch& launch, const ReadyKernel& kernel, Stream stream) const {
  const Grid grid{static_cast<u32>(divide_up(launch.tiles, kernel.schedule.tiles)), launch.chunks,
                  kernel.schedule.threads};
  card_.gpu().launch(kernel.function, grid, table_ + launch.table_offset,
                     reinterpret_cast<u32*>(pinned_.get()), stream);
}

void Launches::check(const std::function<ChunkPlace(u32)>& place_of_task) const {
  const auto tag = load_at<u32>(pinned_.get());
  if (tag != 0) at_place(place_of_task(tag - 1), [] { fail_corrupt("a tile does not fit its plan"); });
}

}  // namespace zipflow::detail
