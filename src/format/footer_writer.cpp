#include "base/checksum.hpp"
#include "format/description.hpp"
#include "format/footer.hpp"

namespace zipflow::detail {
namespace {

void move_buffers(Plan& plan, Bytes& out) {
  for (Buffer& buffer : plan.buffers) {
    buffer.offset = out.size();
    out.append(buffer.bytes);
    const u64 padding = align_up(buffer.size, buffer_alignment) - buffer.size;
    std::fill_n(out.extend(padding), padding, 0);
    buffer.bytes = {};
  }
  for (Plan& child : plan.children) move_buffers(child, out);
}

class FooterWriter : DescriptionWriter {
 public:
  Bytes write(const Footer& footer) && {
    field(footer.schema);
    number(footer.row_groups.size());
    for (const RowGroup& group : footer.row_groups) {
      number(group.rows);
      for (const Chunk& column : group.columns) chunk(column);
    }
    for (const Chunk& dictionary : footer.dictionaries) chunk(dictionary);
    number(footer.tables.size());
    for (const TableChunk& table : footer.tables) {
      number(table.slot);
      place(table.chunk);
      plan(table.plan());
    }
    return std::move(bytes());
  }

 private:
  void plan(const Plan& value) {
    number(value.encoding);
    number(static_cast<u64>(value.kind));
    number(value.count);
    if (!is_word(value.kind)) number(value.total);
    number(value.parameters.size());
    for (const u64 parameter : value.parameters) number(parameter);
    number(value.buffers.size());
    for (const Buffer& buffer : value.buffers) number(buffer.size);
    number(value.children.size());
    for (const Plan& child : value.children) plan(child);
  }

  void array(const ArrayPlan& value) {
    number(value.length);
    number(value.nulls);
    number(value.bounds ? 1 : 0);
    if (value.bounds) {
      number(value.bounds->min);
      number(value.bounds->max);
    }
    if (value.validity) plan(*value.validity);
    number(value.values.size());
    for (const Plan& values : value.values) plan(values);
    for (const ArrayPlan& child : value.children) array(child);
  }

  void place(const Chunk& value) {
    number(value.size);
    store_at(bytes().extend(sizeof(u64)), value.checksum);
  }

  void chunk(const Chunk& value) {
    place(value);
    array(value.array);
  }
};

}  // namespace

Bytes lay_out(Chunk& chunk) {
  u64 used = 0;
  for_each_plan(chunk.array, [&](const Plan& plan) { used += stored_bytes(plan); });
  Bytes bytes;
  bytes.reserve(align_up(used, chunk_alignment));
  for_each_plan(chunk.array, [&](Plan& plan) { move_buffers(plan, bytes); });
  pad(chunk, bytes, used);
  return bytes;
}

void pad(Chunk& chunk, Bytes& bytes, u64 size) {
  chunk.size = align_up(std::max<u64>(size, bytes.size()), chunk_alignment);
  const u64 zeros = chunk.size - bytes.size();
  std::fill_n(bytes.extend(zeros), zeros, 0);
  chunk.checksum = checksum(bytes);
}

Bytes write_footer(const Footer& footer) { return FooterWriter().write(footer); }

}  // namespace zipflow::detail
