// A member for each chunk, whose extra field states its size. Its trailer states the decoded size.
#include "batches/framing.hpp"

namespace zipflow::detail::batches {
namespace {

constexpr u64 member_magic = 0x088b1f;  // with Deflate as the method
constexpr u64 has_extra_field = 4;
constexpr u64 unknown_system = 255;
constexpr u32 fixed_header_bytes = 10;
constexpr u32 member_trailer_bytes = 8;

// A subfield's two letters and its length.
constexpr u64 subfield(char first, char second, u64 length) {
  return static_cast<u64>(first) | static_cast<u64>(second) << 8 | length << 16;
}
constexpr u32 subfield_header_bytes = 4;
constexpr u64 own_subfield = subfield('Z', 'F', 4);
// That of BGZF states the size less one.
constexpr u64 bgzf_subfield = subfield('B', 'C', 2);

Placement place_member(std::span<const u8>, std::span<const u8> coded) {
  constexpr u32 size_bytes = 4;
  Placement placement = with_body(coded.subspan(fixed_header_bytes));
  add_to_prefix(placement, member_magic, 3);
  add_to_prefix(placement, has_extra_field, 1);
  add_to_prefix(placement, 0, 5);  // no time, and no hint of the level
  add_to_prefix(placement, unknown_system, 1);
  add_to_prefix(placement, subfield_header_bytes + size_bytes, 2);
  add_to_prefix(placement, own_subfield, subfield_header_bytes);
  add_to_prefix(placement, placement.size() + size_bytes, size_bytes);
  return placement;
}

// 0 if it states none.
u64 stated_member_size(StreamWindow& stream, u64 start) {
  if (stream.number(start, 3) != member_magic || (stream.number(start + 3, 1) & has_extra_field) == 0)
    return 0;
  const u64 first = start + fixed_header_bytes + 2;
  const u64 end = first + stream.number(start + fixed_header_bytes, 2);
  for (u64 at = first; at + subfield_header_bytes <= end;
       at += subfield_header_bytes + stream.number(at + 2, 2)) {
    const u64 header = stream.number(at, subfield_header_bytes);
    if (header == own_subfield) return stream.number(at + subfield_header_bytes, 4);
    if (header == bgzf_subfield) return stream.number(at + subfield_header_bytes, 2) + 1;
  }
  return 0;
}

std::optional<u64> add_member(StreamWindow& stream, Outline& outline) {
  const u64 size = stated_member_size(stream, outline.end);
  if (size < fixed_header_bytes + member_trailer_bytes) return {};
  const u64 end = outline.end + size;
  const u64 decoded_size = stream.number(end - 4, 4);
  // Those letters may mean something else to another writer.
  if (end != stream.size() && stream.number(end, 3) != member_magic) return {};
  outline.pieces.push_back({&byte_codec(Codec::gzip), outline.end, size, decoded_size});
  return end;
}

}  // namespace

Framing gzip_framing() {
  return {.add_frame = add_member, .chunk_codec = &byte_codec(Codec::gzip), .place = place_member};
}

}  // namespace zipflow::detail::batches
