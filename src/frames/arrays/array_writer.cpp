#include "frames/arrays/arrays.hpp"
#include "frames/arrays/passes.hpp"
#include "writer/arrow_input.hpp"

namespace zipflow::detail {

ArrayWriter::ArrayWriter(Compressor& compressor, const ArrowSchema& schema, const ArrowArray& array)
    : compressor_(compressor), head_{import_array_schema(schema)} {
  check_tree(head_.schema, array);
  head_.shape = survey_array(head_.schema, array, compressor.device(), compressor.stream());
  list_pieces(head_.schema, head_.shape);
  head_bytes_ = write_array_head(head_);
}

void ArrayWriter::list_pieces(const Field& field, const ArrayShape& shape) {
  for (const HeldBuffer& buffer : held_buffers(field.type, shape)) {
    if (!buffer.bytes.empty()) pieces_.push_back(buffer);
  }
  for (std::size_t i = 0; i < field.children.size(); ++i) list_pieces(field.children[i], shape.children[i]);
  if (field.has_dictionary()) list_pieces(field.dictionary[0], shape.dictionary[0]);
}

u64 ArrayWriter::bound() const {
  u64 bytes = head_bytes_.size();
  for (const HeldBuffer& piece : pieces_) bytes += Compressor::bound(piece.bytes.size());
  return bytes;
}

u64 ArrayWriter::scratch_bytes(const void* output) const {
  u64 bytes = Compressor::sum_bytes;
  for (const HeldBuffer& piece : pieces_)
    bytes = std::max(bytes, Compressor::scratch_to_compress(piece.bytes.size(), output));
  return bytes;
}

u64 ArrayWriter::write(std::span<u8> output) const {
  for (const HeldBuffer& piece : pieces_) compressor_.require_apart(piece.bytes, output);
  require_good_entries(compressor_, head_.schema, head_.shape);
  if (output.size() < head_bytes_.size()) return 0;
  compressor_.copy(output.data(), head_bytes_.data(), head_bytes_.size());
  u64 written = head_bytes_.size();
  for (const HeldBuffer& piece : pieces_) {
    const u64 stored = compressor_.compress(piece.bytes, output.subspan(written), piece.width);
    if (stored == 0) return 0;
    written += stored;
  }
  return written;
}

}  // namespace zipflow::detail
