#include "frames/arrays/survey.hpp"

#include "frames/reach.hpp"
#include "ir/memory.hpp"
#include "runtime/loader.hpp"
#include "writer/arrow_input.hpp"

namespace zipflow::detail {
namespace {

constexpr const char* buffer_name = "a buffer of the array";

u64 entry_bytes(const Type& type) { return type.layout == Layout::view ? view_bytes : type.width; }

// All that is known without reading a buffer.
ArrayShape outline_rows(const Field& field, const ArrowArray& array, u64 first_row, u64 length) {
  const u64 rows = array.length;
  require_valid(
      capped_product(rows + array.offset, std::max<u64>(entry_bytes(field.type), 1)) <= max_array_count,
      "too many rows");
  require_valid(first_row + length <= rows, "a child is too short");
  const u64 first = length == 0 ? 0 : array.offset + first_row;
  return {.length = length,
          .first_bit = static_cast<u32>(first % 8),
          .has_validity = length > 0 && ArrayReader(field, array).may_have_nulls(),
          .array = &array,
          .first_entry = first};
}

ArrayShape outline_child(const Field& parent, const ArrayShape& shape, std::size_t index) {
  const Type& type = parent.type;
  const u64 first_row = has_offsets(type)
                            ? shape.first_offset
                            : shape.first_entry * (type.layout == Layout::fixed_list ? type.width : 1);
  return outline_rows(parent.children[index], *shape.array->children[index], first_row,
                      child_length(type, shape));
}

// Calls read(to, from, bytes) for what an outline lacks.
template <class Read>
void read_sizes(const Type& type, ArrayShape& shape, const Read& read) {
  if (shape.length == 0) return;
  if (has_offsets(type)) {
    const u8* offsets = held_start(type, shape, 1);
    read(&shape.first_offset, offsets, type.width);
    read(&shape.last_offset, offsets + shape.length * type.width, type.width);
  }
  constexpr i64 other_buffers = 3;
  const i64 buffers = shape.array->n_buffers;
  if (type.layout != Layout::view || buffers == other_buffers) return;
  const auto* sizes = static_cast<const u8*>(shape.array->buffers[buffers - 1]);
  require_valid(sizes != nullptr, "a buffer is missing");
  shape.data_sizes.resize(buffers - other_buffers);
  read(shape.data_sizes.data(), sizes, shape.data_sizes.size() * sizeof(u64));
}

void check_sizes(const Type& type, const ArrayShape& shape) {
  require_valid(shape.first_offset <= shape.last_offset && shape.last_offset <= greatest_offset(type),
                "offsets decrease");
  for (const u64 size : shape.data_sizes)
    require_valid(size <= max_array_count, "a buffer has a negative size");
}

ArrayShape with_host_sizes(const Type& type, ArrayShape shape) {
  read_sizes(type, shape, [](void* to, const u8* from, u64 bytes) { std::memcpy(to, from, bytes); });
  check_sizes(type, shape);
  return shape;
}

class TreeSurvey {
 public:
  TreeSurvey(const Field& root, Device device, Stream stream)
      : root_(root), device_(device), card_(card_for(device)), stream_(stream) {}

  ArrayShape run(const ArrowArray& array) {
    ArrayShape shape = outline_rows(root_, array, 0, array.length);
    next_ = {{&root_, &shape}};
    while (!next_.empty()) {
      const std::vector<Node> level = std::exchange(next_, {});
      for (const Node& node : level) in_column_if(node.column, [&] { ask_sizes(node); });
      finish_reads();
      for (const Node& node : level) in_column_if(node.column, [&] { complete(node); });
    }
    return shape;
  }

 private:
  struct Node {
    const Field* field;
    ArrayShape* shape;
    const Field* column = nullptr;
  };

  struct Read {
    void* to;
    std::span<const u8> from;
  };

  void ask_sizes(const Node& node) {
    const Type& type = node.field->type;
    read_sizes(type, *node.shape, [&](void* to, const u8* from, u64 bytes) {
      // Producers differ on where the sizes of views' data are, and a GPU copies from anywhere.
      if (!card_ || type.layout != Layout::view) require_reach(device_, {from, bytes}, buffer_name);
      reads_.push_back({to, {from, bytes}});
    });
  }

  // Through pinned memory, since each copy to pageable memory would wait.
  void finish_reads() {
    std::vector<Read> reads = std::exchange(reads_, {});
    Memory mailbox;
    if (card_ && !reads.empty()) {
      u64 bytes = 0;
      for (const Read& read : reads) bytes += read.from.size();
      mailbox = card_->borrow_pinned(bytes);
      StreamGuard copying(card_->gpu(), stream_);
      u8* slot = mailbox.get();
      for (Read& read : reads) {
        card_->gpu().copy(slot, read.from.data(), read.from.size(), stream_);
        read.from = {slot, read.from.size()};
        slot += read.from.size();
      }
      copying.finish();
    }
    for (const Read& read : reads) std::memcpy(read.to, read.from.data(), read.from.size());
  }

  void complete(const Node& node) {
    const Field& field = *node.field;
    ArrayShape& shape = *node.shape;
    check_sizes(field.type, shape);
    for (const HeldBuffer& buffer : held_buffers(field.type, shape))
      require_reach(device_, buffer.bytes, buffer_name);

    shape.children.resize(field.children.size());
    for (std::size_t i = 0; i < field.children.size(); ++i) {
      const Field* column = &field == &root_ ? column_of(root_, i) : nullptr;
      shape.children[i] = in_column_if(column, [&] { return outline_child(field, shape, i); });
      next_.push_back({&field.children[i], &shape.children[i], column != nullptr ? column : node.column});
    }
    for (const Field& values : field.dictionary) {
      const ArrowArray& array = *shape.array->dictionary;
      shape.dictionary.push_back(outline_rows(values, array, 0, array.length));
      next_.push_back({&values, shape.dictionary.data(), node.column});
    }
  }

  const Field& root_;
  Device device_;
  std::shared_ptr<Card> card_;
  Stream stream_;
  std::vector<Node> next_;
  std::vector<Read> reads_;
};

}  // namespace

ArrayShape survey_array(const Field& field, const ArrowArray& array, Device device, Stream stream) {
  return TreeSurvey(field, device, stream).run(array);
}

ArrayShape survey_rows(const Field& field, const ArrowArray& array, u64 first_row, u64 length) {
  return with_host_sizes(field.type, outline_rows(field, array, first_row, length));
}

ArrayShape survey_child(const Field& parent, const ArrayShape& shape, std::size_t index) {
  return with_host_sizes(parent.children[index].type, outline_child(parent, shape, index));
}

const u8* held_start(const Type& type, const ArrayShape& shape, std::size_t index) {
  const auto* buffer = static_cast<const u8*>(shape.array->buffers[index]);
  require_valid(buffer != nullptr, "a buffer is missing");
  if (index == 0 || type.layout == Layout::boolean) return buffer + shape.first_entry / 8;
  return buffer + (index == 1 ? shape.first_entry * entry_bytes(type) : shape.first_offset);
}

std::vector<HeldBuffer> held_buffers(const Type& type, const ArrayShape& shape) {
  std::vector<HeldBuffer> held;
  for (const auto& [size, width] : stored_buffers(type, shape))
    held.push_back({{size == 0 ? nullptr : held_start(type, shape, held.size()), size}, width});
  return held;
}

}  // namespace zipflow::detail
