#include "encodings/links.hpp"

#include "encodings/registry.hpp"
#include "encodings/shared/shared.hpp"

namespace zipflow::detail {
namespace {

class Linker {
 public:
  Linker(Chunk& chunk, RowGroup* group, const std::vector<TableChunk>& tables)
      : chunk_(chunk), group_(group), tables_(tables) {}

  // A reference needs the rows of its row group in the same tiles, which only a column's own values have.
  void link() && {
    for_each_plan(chunk_.array, [&](Plan& root) { visit(root, &root == chunk_.array.values.data(), 1); });
    std::ranges::sort(chunk_.needs);
    chunk_.needs.erase(std::unique(chunk_.needs.begin(), chunk_.needs.end()), chunk_.needs.end());
  }

 private:
  void visit(Plan& plan, bool has_rows, u32 depth) {
    require_intact(depth <= max_expanded_depth, "references nest too deeply");
    if (is_shared(plan)) link_shared(plan);
    if (plan.encoding == column_id) follow(plan, has_rows, depth);
    for (std::size_t slot = 0; slot < plan.children.size(); ++slot)
      visit(plan.children[slot], has_rows && encoding_of(plan).children[slot].tiling == Child::rows,
            depth + 1);
  }

  void link_shared(const Plan& plan) {
    require_intact(shared_index(plan) < tables_.size(), "a plan names a shared table that is not there");
    const TableChunk& table = tables_[shared_index(plan)];
    require_intact(plan.kind == table.plan().kind && plan.count == table.plan().count &&
                       plan.total == table.plan().total && shared_slot(plan) == table.slot,
                   "a plan does not fit its shared table");
    chunk_.needs.push_back(decoded_buffer(plan).input);
  }

  void follow(Plan& plan, bool has_rows, u32 depth) {
    const u64 column = plan.parameters[0];
    require_intact(group_ != nullptr && has_rows && column < group_->columns.size(),
                   "a reference is out of place, or to a column that is not there");
    Chunk& other = group_->columns[column];
    require_intact(std::ranges::find(path_, &other) == path_.end(), "references form a cycle");
    require_intact(++references_ <= max_references, "a plan has too many references");
    Plan& target = words_of(other.array, plan.parameters[1]);
    plan.target = &target;
    chunk_.needs.push_back(column);
    path_.push_back(&other);
    visit(target, true, depth + 1);
    path_.pop_back();
  }

  static Plan& words_of(ArrayPlan& array, u64 child) {
    const char* cause = "a reference is to something other than a word for each row";
    require_intact(!array.values.empty() && child <= array.values[0].children.size(), cause);
    Plan& root = array.values[0];
    Plan& words = child == 0 ? root : root.children[child - 1];
    require_intact(
        is_word(words.kind) && (child == 0 || encoding_of(root).children[child - 1].tiling == Child::rows),
        cause);
    return words;
  }

  Chunk& chunk_;
  RowGroup* group_;
  const std::vector<TableChunk>& tables_;
  std::vector<const Chunk*> path_{&chunk_};
  u32 references_ = 0;
};

}  // namespace

void link_chunk(Chunk& chunk, RowGroup* group, const std::vector<TableChunk>& tables) {
  Linker(chunk, group, tables).link();
}

}  // namespace zipflow::detail
