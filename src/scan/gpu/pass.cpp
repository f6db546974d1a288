#include "scan/gpu/pass.hpp"

#include "device/recorder.hpp"
#include "encodings/shared/shared.hpp"
#include "runtime/kernel_limit.hpp"
#include "runtime/loader.hpp"

namespace zipflow::detail::scans {
namespace {

// The ring holds four pieces.
constexpr u64 pieces_in_a_limit = 16;
// A query's kernels can be nearly as slow as the link, and then end a whole piece's time after it.
constexpr u64 smallest_pieces_in_the_largest = 4;

}  // namespace

Pass::Pass(Resident& resident, DeviceQueue& queue, Run& run)
    : resident_(resident), queue_(queue), job_(resident.job), run_(run) {
  run.stored_bytes = 0;
  if (job_.input.source() == nullptr || resident.columns.empty() || run.slices.empty()) return;
  const HostSpan span(Activity::lay_out);
  require_few_kernels(*job_.input.source());
  // A dictionary's entries are decoded from its table's chunk, so the two are kept and fetched together.
  new_dictionaries_ = shared_dictionaries(job_, run.slices, resident.columns);
  for (const auto& [column, leaf] : new_dictionaries_) {
    if (!resident.dictionaries.contains({column, shared_index(*leaf)}))
      resident.tables.erase(shared_index(*leaf));
  }
  fetches_ = fetches_for(job_, run.slices, resident.columns, resident.tables);
  std::erase_if(resident.dictionaries, [&](const auto& entry) {
    return entry.first.second != none && !resident.tables.contains(entry.first.second);
  });
  std::erase_if(new_dictionaries_,
                [&](const auto& use) { return resident.tables.contains(shared_index(*use.second)); });

  // A row group stays in one piece. With no output to put off, the pieces keep their order.
  for (std::size_t k = 0; k < fetches_.size(); ++k) {
    Fetch& fetch = fetches_[k];
    fetch.output_bytes = 0;
    fetch.joins_next = !fetch.is_table() && k + 1 < fetches_.size() &&
                       fetches_[k + 1].selected_group == fetch.selected_group;
    run.stored_bytes += fetch.chunk().size;
  }
  choose_pieces();
  load_.emplace(*job_.input.source(), fetches_, queue.card(), memory_, options_, tuning_);
}

// The budget keeps to the limit. A load that knew of it would lower all its pieces before it decoded one,
// which saves memory but leaves the link idle.
void Pass::choose_pieces() {
  tuning_ = tuning_within(queue_.card(), options_.memory_limit);
  tuning_.pieces.largest =
      std::min(tuning_.pieces.largest, smallest_pieces_in_the_largest * tuning_.pieces.smallest);
  if (options_.memory_limit == 0 && run_.thrift == 0) return;
  u64 bytes = tuning_.pieces.largest;
  if (options_.memory_limit != 0) bytes = std::min(bytes, options_.memory_limit / pieces_in_a_limit);
  bytes = run_.thrift == most_thrift ? 1 : std::max<u64>(bytes >> 3 * run_.thrift, 1);
  tuning_.pieces = {std::min(tuning_.pieces.smallest, bytes), bytes};
  tuning_.resident_piece_bytes = bytes;
  if (run_.thrift == 0) options_.memory_limit = 0;
}

void Pass::add_dictionaries(Work& work) {
  const Footer& footer = job_.input.source()->footer();
  for (const auto& [column, leaf] : new_dictionaries_) {
    const u32 index = shared_index(*leaf);
    const Plan& plan = footer.tables[index].plan();
    HeldEntries& held = resident_.dictionaries[{column, index}];
    held.memory = {job_.budget.allocate(offsets_bytes(plan)), job_.budget.allocate(plan.total),
                   job_.budget.allocate(verdict_bytes(plan.count, resident_.test_count(column)))};
    held.entries = {
        device_array(flat_strings(plan.count, held.memory[0].get(), held.memory[1].get(), plan.total),
                     nullptr),
        held.memory[2].get()};
    // Tables come first among the fetches, in order.
    const auto is_before = [&](const Fetch& fetch) { return fetch.is_table() && fetch.index < index; };
    auto& lower = work.tasks[std::ranges::partition_point(fetches_, is_before) - fetches_.begin()].lower_more;
    lower = [this, earlier = lower, &plan, column = column, entries = held.entries](Graph& graph,
                                                                                    const auto& launch) {
      if (earlier) earlier(graph, launch);
      DeviceEntries own{decode_strings(plan, entries.array.entries, entries.array.bytes, graph),
                        entries.verdicts};
      resident_.test(column, own, graph);
      launch();
    };
  }
}

// A row group's last task reads all its chunks, and the tables that they need.
void Pass::add_slices(Work& work, const LowerSlice& lower) const {
  std::map<u32, u32> table_tasks;
  std::vector<TaskInput> inputs;
  for (u32 task = 0; task < fetches_.size(); ++task) {
    const Fetch& fetch = fetches_[task];
    if (fetch.is_table()) {
      table_tasks[fetch.index] = task;
      continue;
    }
    inputs.push_back({fetch.index, task});
    // A column that is only referred to may have tables that its readers do not need.
    const bool is_read = std::ranges::binary_search(resident_.columns, fetch.index);
    for (const u32 id : fetch.chunk().needs) {
      if (!is_read || id < first_table_input) continue;
      const u32 index = id - first_table_input;
      if (table_tasks.contains(index))
        inputs.push_back({id, table_tasks[index], work.tables.at(index).get()});
      if (!table_tasks.contains(index)) inputs.push_back({id, task, resident_.tables.at(index).get()});
    }
    if (fetch.joins_next) continue;
    work.tasks[task].inputs = std::exchange(inputs, {});
    work.tasks[task].lower_more = std::bind_front(std::cref(lower), fetch.selected_group);
  }
  work.joins_columns = true;
}

void Pass::run(const LowerSlice& lower) && {
  const std::size_t slices = run_.slices.size();
  if (!load_) {
    Work work;
    for (std::size_t slice = 0; slice < slices; ++slice)
      work.tasks.emplace_back().lower_more = std::bind_front(std::cref(lower), slice);
    return queue_.run(work, run_.slices_at_once());
  }
  Work work = lay_out_tables(job_.input.source()->footer(), fetches_, memory_);
  add_dictionaries(work);
  add_slices(work, lower);
  load_->run(work);
  load_.reset();
  resident_.tables.merge(work.tables);
}

}  // namespace zipflow::detail::scans
