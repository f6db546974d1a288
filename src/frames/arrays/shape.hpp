// All that the head of a compressed array says (see spec.md), and the buffers that follow from it.
#pragma once

#include "base/array.hpp"
#include "format/schema.hpp"

namespace zipflow::detail {

inline constexpr u64 max_array_count = u64{1} << 56;

struct ArrayShape {
  u64 length = 0;
  u32 first_bit = 0;
  bool has_validity = false;
  u64 first_offset = 0;
  u64 last_offset = 0;
  std::vector<u64> data_sizes;
  std::vector<ArrayShape> children;
  std::vector<ArrayShape> dictionary;

  // Only a survey gives these. The entry counts from the start of the array's buffers.
  const ArrowArray* array = nullptr;
  u64 first_entry = 0;
};

struct StoredBuffer {
  u64 size = 0;
  u32 width = 0;
};

inline bool has_offsets(const Type& type) {
  return type.layout == Layout::binary || type.layout == Layout::list;
}
inline u64 greatest_offset(const Type& type) {
  return type.width == sizeof(i32) ? INT32_MAX : max_array_count;
}
// Too large a product comes out just above `max_array_count`.
inline u64 capped_product(u64 count, u64 each) {
  return each != 0 && count > max_array_count / each ? max_array_count + 1 : count * each;
}

u64 child_length(const Type& type, const ArrayShape& shape);
// To compress one of Arrow's buffers with; 0 if it is not known.
u32 element_width(const Type& type, std::size_t buffer);
// One for each of Arrow's buffers but the sizes of views' data.
std::vector<StoredBuffer> stored_buffers(const Type& type, const ArrayShape& shape);

struct ArrayHead {
  Field schema;
  ArrayShape shape;
};

struct ArrayHeader {
  u32 magic;
  u32 version;
  u64 checksum;
  u64 head_size;
};

Bytes write_array_head(const ArrayHead& head);
// Throws unless it starts a head that fits `compressed_bytes`.
void check_array_header(const ArrayHeader& header, u64 compressed_bytes);
// `bytes` is the whole head, whose header has been checked.
ArrayHead read_array_head(std::span<const u8> bytes);

}  // namespace zipflow::detail
