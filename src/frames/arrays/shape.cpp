#include "frames/arrays/shape.hpp"

#include "base/checksum.hpp"
#include "format/description.hpp"
#include "frames/compressor.hpp"
#include "ir/memory.hpp"

namespace zipflow::detail {
namespace {

constexpr u32 array_version = 1;

u64 head_checksum(std::span<const u8> head) {
  return checksum(head.subspan(offsetof(ArrayHeader, head_size)));
}

void write_shape(DescriptionWriter& out, const Field& field, const ArrayShape& shape) {
  out.number(shape.first_bit);
  out.number(shape.has_validity ? 1 : 0);
  if (has_offsets(field.type)) {
    out.number(shape.first_offset);
    out.number(shape.last_offset);
  }
  if (field.type.layout == Layout::view) {
    out.number(shape.data_sizes.size());
    for (const u64 size : shape.data_sizes) out.number(size);
  }
  for (std::size_t i = 0; i < field.children.size(); ++i)
    write_shape(out, field.children[i], shape.children[i]);
  if (!field.has_dictionary()) return;
  out.number(shape.dictionary[0].length);
  write_shape(out, field.dictionary[0], shape.dictionary[0]);
}

ArrayShape read_shape(DescriptionReader& in, const Field& field, u64 length) {
  require_intact(length <= max_array_count, "an array claims too many values");
  ArrayShape shape{length, static_cast<u32>(in.number(7)), in.number(1) == 1};
  if (has_offsets(field.type)) {
    shape.first_offset = in.number();
    shape.last_offset = in.number(length == 0 ? 0 : greatest_offset(field.type));
    require_intact(shape.first_offset <= shape.last_offset, "offsets decrease");
  }
  if (field.type.layout == Layout::view) {
    for (u64 left = in.number(); left > 0; --left) shape.data_sizes.push_back(in.number(max_array_count));
  }
  for (const Field& child : field.children)
    shape.children.push_back(read_shape(in, child, child_length(field.type, shape)));
  if (field.has_dictionary()) shape.dictionary.push_back(read_shape(in, field.dictionary[0], in.number()));
  return shape;
}

}  // namespace

u64 child_length(const Type& type, const ArrayShape& shape) {
  if (has_offsets(type)) return shape.last_offset - shape.first_offset;
  return type.layout == Layout::fixed_list ? capped_product(shape.length, type.width) : shape.length;
}

u32 element_width(const Type& type, std::size_t buffer) {
  if (buffer != 1 || type.layout == Layout::boolean) return 1;
  if (type.layout == Layout::fixed_binary) return 0;
  return type.layout == Layout::view ? sizeof(u32) : std::min<u32>(type.width, sizeof(u64));
}

std::vector<StoredBuffer> stored_buffers(const Type& type, const ArrayShape& shape) {
  if (type.layout == Layout::null) return {};
  const u64 bitmap = divide_up(shape.first_bit + shape.length, 8);
  const u64 values = capped_product(shape.length, type.width);
  std::vector<StoredBuffer> buffers;
  const auto add = [&](u64 size) { buffers.push_back({size, element_width(type, buffers.size())}); };
  add(shape.has_validity ? bitmap : 0);
  if (type.layout == Layout::boolean) add(bitmap);
  if (type.layout == Layout::number || type.layout == Layout::fixed_binary) add(values);
  if (has_offsets(type)) add(shape.length == 0 ? 0 : values + type.width);
  if (type.layout == Layout::binary) add(child_length(type, shape));
  if (type.layout == Layout::view) add(shape.length * view_bytes);
  for (const u64 size : shape.data_sizes) add(size);
  return buffers;
}

Bytes write_array_head(const ArrayHead& head) {
  DescriptionWriter out;
  Bytes& bytes = out.bytes();
  bytes.extend(sizeof(ArrayHeader));
  out.field(head.schema);
  out.number(head.shape.length);
  write_shape(out, head.schema, head.shape);
  while (bytes.size() % frame_alignment != 0) bytes.push_back(0);
  store_at(bytes.data(), ArrayHeader{array_magic, array_version, 0, bytes.size()});
  store_at(&bytes[offsetof(ArrayHeader, checksum)], head_checksum(bytes));
  return std::move(bytes);
}

void check_array_header(const ArrayHeader& header, u64 compressed_bytes) {
  if (header.magic == frames::magic)
    fail(ErrorCode::invalid_argument, "these bytes are a compressed buffer, not an Arrow array");
  if (header.magic != array_magic)
    fail(ErrorCode::corrupt, "these bytes are not an array that ZipFlow compressed");
  if (header.version > array_version)
    fail(ErrorCode::unsupported, "array version {} needs a newer ZipFlow", header.version);
  require_intact(
      header.version != 0 && header.head_size > sizeof header && header.head_size % frame_alignment == 0,
      "an array's header is impossible");
  require_whole(header.head_size <= compressed_bytes);
}

ArrayHead read_array_head(std::span<const u8> bytes) {
  require_intact(head_checksum(bytes) == load_at<ArrayHeader>(bytes.data()).checksum,
                 "the checksum of an array's head does not match");
  DescriptionReader in(bytes.subspan(sizeof(ArrayHeader)), "an array's description");
  ArrayHead head{in.schema(finish_array_schema)};
  head.shape = read_shape(in, head.schema, in.number());
  require_intact(in.rest().size() < frame_alignment, "an array's description does not fill its head");
  return head;
}

}  // namespace zipflow::detail
