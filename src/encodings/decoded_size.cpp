#include "encodings/decoded_size.hpp"

#include "encodings/registry.hpp"
#include "encodings/shared/shared.hpp"
#include "ir/memory.hpp"

namespace zipflow::detail {
namespace {

// The largest slot of a table of strings.
constexpr u64 string_entry_bytes = 32;

u64 size_of_sequence(const Plan& plan);

// Other children have no more values than their parent, and pass through a tile at a time.
u64 size_below(const Plan& plan) {
  u64 bytes = 0;
  for (std::size_t slot = 0; slot < plan.children.size(); ++slot) {
    const Plan& child = plan.children[slot];
    if (is_shared(child)) continue;
    const Child::Tiling tiling = encoding_of(plan).children[slot].tiling;
    bytes += tiling == Child::own || tiling == Child::table ? size_of_sequence(child) : size_below(child);
  }
  return bytes;
}

u64 size_of_sequence(const Plan& plan) {
  return plan.count * (is_word(plan.kind) ? sizeof(u64) : string_entry_bytes) + plan.total + size_below(plan);
}

// Types with no buffer count too, since their rows take time.
u64 bytes_a_value(const Type& type) {
  if (type.layout == Layout::number) return type.width;
  if (type.layout == Layout::view) return view_bytes;
  return type.layout == Layout::binary || type.layout == Layout::list ? sizeof(u64) : 1;
}

}  // namespace

u64 decoded_size(const ArrayPlan& array, const Field& field) {
  u64 bytes = array.length * bytes_a_value(field.type);
  if (array.validity) bytes += size_below(*array.validity);
  for (const Plan& plan : array.values)
    bytes += (plan.kind == Kind::strings ? plan.total : 0) + size_below(plan);
  for (std::size_t i = 0; i < field.children.size(); ++i)
    bytes += decoded_size(array.children[i], field.children[i]);
  return bytes;
}

u64 decoded_size(const TableChunk& table) { return size_of_sequence(table.plan()); }

void require_bounded_expansion(const Footer& footer, u64 file_size) {
  u64 bytes = 0;
  for (const RowGroup& group : footer.row_groups) {
    for (std::size_t i = 0; i < group.columns.size(); ++i)
      bytes += decoded_size(group.columns[i].array, footer.schema.children[i]);
  }
  const std::vector<const Field*> dictionaries = dictionary_fields(footer.schema);
  for (std::size_t i = 0; i < dictionaries.size(); ++i)
    bytes += decoded_size(footer.dictionaries[i].array, *dictionaries[i]);
  for (const TableChunk& table : footer.tables) bytes += decoded_size(table);
  if (file_size >= least_file_size(bytes)) return;
  fail_corrupt(fmt::format("it claims to decode to {} bytes, and a file of its size may decode to {}", bytes,
                           free_decoded_bytes + max_expansion * file_size)
                   .c_str());
}

}  // namespace zipflow::detail
