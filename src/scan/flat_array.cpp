#include "scan/flat_array.hpp"

#include "frames/arrays/survey.hpp"
#include "writer/arrow_input.hpp"

namespace zipflow::detail::scans {

simt::Strings FlatArray::strings(const void* buffers) const {
  if (type.layout == Layout::view)
    return {entries, static_cast<const u8*>(buffers), 0, view_buffers.size() / 2};
  return {entries, bytes, first_offset, type.layout == Layout::fixed_binary ? type.width : total};
}

FlatArray flat_array(const Field& field, const ArrayShape& shape) {
  FlatArray array{field.type, shape.length, shape.first_bit};
  const std::vector<HeldBuffer> held = held_buffers(field.type, shape);
  if (held.empty()) return array;
  array.validity = held[0].bytes.data();
  array.entries = held[1].bytes.data();
  require_valid(reinterpret_cast<u64>(array.entries) % std::max(held[1].width, 1U) == 0,
                "a buffer is not aligned to the size of its values");
  if (field.type.layout == Layout::fixed_binary) array.total = held[1].bytes.size();
  for (const HeldBuffer& data : std::span(held).subspan(2)) {
    array.bytes = data.bytes.data();
    array.total += data.bytes.size();
    if (field.type.layout == Layout::view)
      array.view_buffers.insert(array.view_buffers.end(),
                                {reinterpret_cast<u64>(array.bytes), data.bytes.size()});
  }
  array.first_offset = shape.first_offset;
  return array;
}

FlatArray flat_strings(u64 count, const void* offsets, const u8* bytes, u64 total) {
  return {.type = {Layout::binary, sizeof(u32)},
          .length = count,
          .entries = static_cast<const u8*>(offsets),
          .bytes = bytes,
          .total = total};
}

}  // namespace zipflow::detail::scans
