// Nothing is allocated from a count alone, so memory stays in proportion to the footer's real size.
#include "base/error.hpp"
#include "format/description.hpp"
#include "format/footer.hpp"

namespace zipflow::detail {
namespace {

// Keeps every sum of lengths and sizes over a table far from overflow.
constexpr u64 max_table_values = u64{1} << 56;

bool has_only(const ArrayPlan& array, Kind kind) {
  return array.values.size() == 1 && array.values[0].kind == kind;
}

bool has_words(const ArrayPlan& array, u32 width) {
  const bool counted = array.values.size() == 1 || (width > 8 && array.values.size() == width / 8);
  return counted && std::ranges::all_of(array.values, [&](const Plan& plan) {
           return plan.kind == Kind::word32 || (plan.kind == Kind::word64 && width >= 8);
         });
}

bool fits_type(const ArrayPlan& array, const Field& field) {
  const Type& type = field.type;
  switch (type.layout) {
    case Layout::null:
      return array.values.empty() && array.nulls == array.length;
    case Layout::boolean:
      return has_only(array, Kind::word32);
    case Layout::number:
      return field.has_dictionary() ? has_only(array, Kind::word32) : has_words(array, type.width);
    case Layout::fixed_binary:
      return has_only(array, Kind::strings) && array.values[0].total == array.length * type.width;
    case Layout::binary:
    case Layout::view:
      return has_only(array, Kind::strings);
    case Layout::list:
      return has_only(array, Kind::offsets) && array.values[0].total == array.children[0].length;
    case Layout::fixed_list:
      return array.values.empty() && array.children[0].length == array.length * type.width;
    case Layout::structure:
      return array.values.empty() && std::ranges::all_of(array.children, [&](const ArrayPlan& child) {
               return child.length == array.length;
             });
  }
  return false;
}

class FooterReader : DescriptionReader {
 public:
  FooterReader(std::span<const u8> bytes, u64 data_start, u64 data_end)
      : DescriptionReader(bytes, "the footer"), chunk_end_(data_start), data_end_(data_end) {}

  Footer read() {
    Footer footer{schema(finish_schema)};
    for (u64 groups = number(); groups > 0; --groups) {
      RowGroup& group = footer.row_groups.emplace_back(RowGroup{count()});
      for (const Field& column : footer.schema.children) {
        group.columns.push_back(chunk(column, group.columns.size()));
        require_intact(group.columns.back().array.length == group.rows,
                       "a column's length is not its row group's");
      }
    }
    for (const Field* values : dictionary_fields(footer.schema))
      footer.dictionaries.push_back(chunk(*values, 0));
    for (u64 left = number(); left > 0; --left) footer.tables.push_back(table());
    require_intact(rest().empty() && chunk_end_ == data_end_,
                   "the footer does not account for the whole file");
    return footer;
  }

 private:
  u64 count() {
    const u64 value = number(max_count);
    values_ += value;
    require_intact(values_ <= max_table_values, "the table claims too many values");
    return value;
  }

  Plan node(u32 depth, u32& nodes) {
    require_intact(depth <= max_plan_depth && ++nodes <= max_plan_nodes, "a plan is too large");
    Plan value{static_cast<u32>(number(~u32{0})), static_cast<Kind>(number(static_cast<u64>(Kind::strings))),
               count()};
    if (!is_word(value.kind)) value.total = count();
    for (u64 left = number(); left > 0; --left) value.parameters.push_back(number());
    for (u64 left = number(); left > 0; --left) {
      const Buffer& buffer =
          value.buffers.emplace_back(chunk_used_, number(chunk_size_ - chunk_used_), input_);
      chunk_used_ += align_up(buffer.size, buffer_alignment);
    }
    for (u64 left = number(); left > 0; --left) value.children.push_back(node(depth + 1, nodes));
    return value;
  }

  Plan plan(u64 length) {
    u32 nodes = 0;
    Plan root = node(1, nodes);
    require_intact(root.count == length, "a plan's count is not its array's length");
    return root;
  }

  ArrayPlan array(const Field& of) {
    ArrayPlan value{count()};
    value.nulls = number(value.length);
    if (number(1) == 1) value.bounds = Bounds{number(), number()};
    if (value.nulls > 0 && of.type.layout != Layout::null) {
      require_intact(value.validity.emplace(plan(value.length)).kind == Kind::word32,
                     "validity is not made of bits");
    }
    for (u64 left = number(); left > 0; --left) value.values.push_back(plan(value.length));
    for (const Field& child : of.children) value.children.push_back(array(child));
    require_intact(fits_type(value, of), "an array does not fit its type");
    return value;
  }

  Chunk place(u32 input) {
    input_ = input;
    chunk_size_ = number(data_end_ - chunk_end_);
    chunk_used_ = 0;
    require_intact(chunk_size_ % chunk_alignment == 0, "a chunk is not aligned");
    Chunk value{chunk_end_, chunk_size_, load_at<u64>(take(sizeof(u64)).data())};
    chunk_end_ += chunk_size_;
    return value;
  }

  Chunk chunk(const Field& of, u32 input) {
    Chunk value = place(input);
    value.array = array(of);
    return value;
  }

  TableChunk table() {
    const u64 slot = number();
    TableChunk value{place(0), slot};
    u32 nodes = 0;
    const Plan& root = value.chunk.array.values.emplace_back(node(1, nodes));
    require_intact(root.kind != Kind::offsets, "a shared table holds neither words nor strings");
    value.chunk.array.length = root.count;
    return value;
  }

  u64 chunk_end_;
  u64 data_end_;
  u64 chunk_size_ = 0;
  u64 chunk_used_ = 0;
  u64 values_ = 0;
  u32 input_ = 0;
};

}  // namespace

Footer read_footer(std::span<const u8> bytes, u64 data_start, u64 data_end) {
  return FooterReader(bytes, data_start, data_end).read();
}

}  // namespace zipflow::detail
