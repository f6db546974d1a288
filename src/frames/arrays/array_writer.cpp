#include "frames/arrays/arrays.hpp"
#include "frames/arrays/passes.hpp"
#include "ir/memory.hpp"
#include "writer/arrow_input.hpp"

namespace zipflow::detail {
namespace {

// Where the part of Arrow's buffer number `index` starts that rows from `first` on have.
u64 first_byte(const Type& type, std::size_t index, u64 first, const ArrayShape& shape) {
  if (index == 0 || type.layout == Layout::boolean) return first / 8;
  if (index == 1) return first * (type.layout == Layout::view ? view_bytes : type.width);
  return shape.first_offset;
}

}  // namespace

ArrayWriter::ArrayWriter(Compressor& compressor, const ArrowSchema& schema, const ArrowArray& array)
    : compressor_(compressor), head_{import_array_schema(schema)} {
  check_tree(head_.schema, array);
  head_.shape = survey(head_.schema, array, 0, array.length);
  head_bytes_ = write_array_head(head_);
}

ArrayShape ArrayWriter::survey(const Field& field, const ArrowArray& array, u64 first_row, u64 length) {
  const Type& type = field.type;
  const u64 rows = array.length;
  require_valid(rows + array.offset <= max_array_count, "too many rows");
  require_valid(first_row + length <= rows, "a child is too short");
  const u64 first = length == 0 ? 0 : array.offset + first_row;
  ArrayShape shape{length, static_cast<u32>(first % 8),
                   length > 0 && ArrayReader(field, array).may_have_nulls()};
  if (length > 0) read_sizes(type, array, first, shape);

  Addresses& addresses = addresses_.emplace_back();
  for (const StoredBuffer& buffer : stored_buffers(type, shape)) {
    const std::size_t index = addresses.size();
    const auto* address = static_cast<const u8*>(array.buffers[index]);
    addresses.push_back(nullptr);
    if (buffer.size == 0) continue;
    require_valid(address != nullptr, "a buffer is missing");
    addresses.back() = address + first_byte(type, index, first, shape);
    pieces_.push_back({{addresses.back(), buffer.size}, buffer.width});
    compressor_.require_reach(pieces_.back().bytes, "a buffer of the array");
  }

  const u64 first_inner = has_offsets(type)
                              ? shape.first_offset
                              : capped_product(first, type.layout == Layout::fixed_list ? type.width : 1);
  for (std::size_t i = 0; i < field.children.size(); ++i)
    shape.children.push_back(
        survey(field.children[i], *array.children[i], first_inner, child_length(type, shape)));
  if (field.has_dictionary())
    shape.dictionary.push_back(survey(field.dictionary[0], *array.dictionary, 0, array.dictionary->length));
  return shape;
}

void ArrayWriter::read_sizes(const Type& type, const ArrowArray& array, u64 first, ArrayShape& shape) const {
  if (has_offsets(type)) {
    const u8* offsets = static_cast<const u8*>(array.buffers[1]) + first * type.width;
    compressor_.require_reach({offsets, type.width}, "a buffer of the array");
    compressor_.copy(&shape.first_offset, offsets, type.width);
    compressor_.copy(&shape.last_offset, offsets + shape.length * type.width, type.width);
    require_valid(shape.first_offset <= shape.last_offset && shape.last_offset <= greatest_offset(type),
                  "offsets decrease");
  }
  constexpr i64 other_buffers = 3;
  if (type.layout != Layout::view || array.n_buffers == other_buffers) return;
  // Producers differ on where this buffer is, and a GPU copies from anywhere.
  const auto* sizes = static_cast<const u8*>(array.buffers[array.n_buffers - 1]);
  require_valid(sizes != nullptr, "a buffer is missing");
  if (!compressor_.card()) compressor_.require_reach({sizes, sizeof(u64)}, "a buffer of the array");
  shape.data_sizes.resize(array.n_buffers - other_buffers);
  compressor_.copy(shape.data_sizes.data(), sizes, shape.data_sizes.size() * sizeof(u64));
  require_valid(std::ranges::max(shape.data_sizes) <= max_array_count, "a buffer has a negative size");
}

u64 ArrayWriter::bound() const {
  u64 bytes = head_bytes_.size();
  for (const Piece& piece : pieces_) bytes += Compressor::bound(piece.bytes.size());
  return bytes;
}

u64 ArrayWriter::scratch_bytes(const void* output) const {
  u64 bytes = Compressor::sum_bytes;
  for (const Piece& piece : pieces_)
    bytes = std::max(bytes, Compressor::scratch_to_compress(piece.bytes.size(), output));
  return bytes;
}

void ArrayWriter::check_entries(const Field& field, const ArrayShape& shape, std::size_t& next) const {
  const char* cause = find_bad_entries(compressor_, field, shape, addresses_[next++]);
  require_valid(cause == nullptr, cause);
  for (std::size_t i = 0; i < field.children.size(); ++i)
    check_entries(field.children[i], shape.children[i], next);
  if (field.has_dictionary()) check_entries(field.dictionary[0], shape.dictionary[0], next);
}

u64 ArrayWriter::write(std::span<u8> output) const {
  for (const Piece& piece : pieces_) compressor_.require_apart(piece.bytes, output);
  std::size_t next = 0;
  check_entries(head_.schema, head_.shape, next);
  if (output.size() < head_bytes_.size()) return 0;
  compressor_.copy(output.data(), head_bytes_.data(), head_bytes_.size());
  u64 written = head_bytes_.size();
  for (const Piece& piece : pieces_) {
    const u64 stored = compressor_.compress(piece.bytes, output.subspan(written), piece.width);
    if (stored == 0) return 0;
    written += stored;
  }
  return written;
}

}  // namespace zipflow::detail
