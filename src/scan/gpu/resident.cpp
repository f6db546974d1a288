#include "scan/gpu/resident.hpp"

#include "frames/reach.hpp"
#include "scan/key_sets.hpp"

namespace zipflow::detail::scans {
namespace {

constexpr Step insert_keys_step{"scans::InsertKeys", "scan/gpu/keys.cuh", Pattern::parallel, true};

}  // namespace

Resident::Resident(DeviceQueue& queue) : job(queue.job()) {
  Work work;
  const std::string packed = pack_scalars(constants_with_keys(
      job.program(), job.query, [&](const KeySet& keys) { return place_keys(keys, queue, work); }));
  constants_ = queue.upload(packed.data(), packed.size());
  for (const u32 column : columns) {
    if (job.input.may_have_nulls(column)) nullable_columns.insert(column);
    if (job.input.source() == nullptr) arrays[column] = place_array(job.input.array(column), queue);
    if (!job.field(column).has_dictionary()) continue;
    HeldEntries& held = dictionaries[{column, none}];
    held.entries.array = place_array(job.input.dictionary(column), queue);
    if (test_count(column) == 0) continue;
    held.memory = {job.budget.allocate(verdict_bytes(held.entries.array.length, test_count(column)))};
    held.entries.verdicts = held.memory[0].get();
    work.add_graph(
        [this, column, entries = held.entries](Graph& graph) mutable { test(column, entries, graph); });
  }
  queue.run(work, work.tasks.size());
}

DeviceArray Resident::place_array(const FlatArray& array, DeviceQueue& queue) {
  const std::vector<u64>& buffers = array.view_buffers;
  return device_array(
      array, buffers.empty()
                 ? nullptr
                 : memory_.emplace_back(queue.upload(buffers.data(), buffers.size() * sizeof(u64))).get());
}

// Keys are looked up at random, so they are copied even from pinned memory.
const void* Resident::place_keys(const KeySet& keys, DeviceQueue& queue, Work& work) {
  const u64 bytes = key_set_bytes(keys);
  const auto* data = static_cast<const u8*>(keys.data);
  if (bytes > 0 && Card::locate(data).kind == Residence::device) {
    require_reach(job.options.device, {data, bytes}, "their array");
  } else {
    u8* copy = memory_.emplace_back(job.budget.allocate(bytes)).get();
    queue.copy(copy, data, bytes);
    data = copy;
  }
  if (!is_list(keys)) return data;
  const u8* slots = memory_.emplace_back(queue.allocate_cleared((key_slots(keys) + 1) * sizeof(u64))).get();
  work.add_graph([=](Graph& graph) {
    const DeviceArray list{.type = {Layout::number, keys.form == KeySet::Form::int64 ? 8U : 4U},
                           .entries = data};
    const DomainId domain = graph.whole_tiles(keys.count);
    graph.add({.step = &insert_keys_step, .domain = domain}, {slots, key_slots(keys)},
              {ArrayStages(graph, domain).values_from(list, Form::integer, 0)});
  });
  return slots;
}

void Resident::test(u32 column, DeviceEntries& entries, Graph& graph) {
  if (test_count(column) == 0) return;
  auto formula = verdict_formulas_.find(column);
  if (formula == verdict_formulas_.end())
    formula = verdict_formulas_.emplace(column, verdicts_formula(job.program(), tests.at(column))).first;
  test_entries(entries, job.program(), formula->second, test_count(column), constants(), graph);
}

}  // namespace zipflow::detail::scans
