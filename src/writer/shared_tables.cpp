#include "writer/shared_tables.hpp"

#include <map>

#include "planner/planner.hpp"

namespace zipflow::detail {
namespace {

struct TableUse {
  Plan* parent;
  Plan* leaf;
};

void find_uses(Plan& plan, std::vector<TableUse>& uses) {
  for (Plan& child : plan.children) {
    if (child.shared) uses.push_back({&plan, &child});
    find_uses(child, uses);
  }
}

}  // namespace

std::vector<Bytes> encode_shared_tables(Footer& footer, Prices prices, ThreadPool& pool) {
  std::vector<TableUse> uses;
  for (RowGroup& group : footer.row_groups) {
    for (Chunk& chunk : group.columns) for_each_plan(chunk.array, [&](Plan& plan) { find_uses(plan, uses); });
  }
  std::vector<const SharedTable*> tables;
  std::map<const SharedTable*, u64> indices;
  for (const TableUse& use : uses) {
    if (indices.emplace(use.leaf->shared.get(), tables.size()).second)
      tables.push_back(use.leaf->shared.get());
  }

  std::vector<Bytes> chunks(tables.size());
  footer.tables.resize(tables.size());
  pool.run(tables.size(), [&](std::size_t index) {
    TableChunk& table = footer.tables[index];
    table.slot = tables[index]->slot_bytes();
    table.chunk.array.values.push_back(encode_table(*tables[index], prices));
    chunks[index] = lay_out(table.chunk);
  });

  for (const auto& [parent, leaf] : uses) {
    const u64 index = indices.at(leaf->shared.get());
    const TableChunk& table = footer.tables[index];
    leaf->kind = table.plan().kind;
    leaf->count = table.plan().count;
    leaf->total = table.plan().total;
    leaf->parameters = is_word(leaf->kind) ? std::vector{index} : std::vector{index, table.slot};
    leaf->shared->complete(*parent);
  }
  return chunks;
}

}  // namespace zipflow::detail
