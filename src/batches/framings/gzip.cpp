// A member for each chunk, whose extra field states its size. Its trailer states the decoded size.
#include "batches/framing.hpp"
#include "codecs/deflate/wrappers.cuh"

namespace zipflow::detail::batches {
namespace {

using zf::deflate::has_extra;
using zf::deflate::has_name;
using zf::deflate::Wrapper;

constexpr u64 member_magic = zf::deflate::gzip_magic | zf::deflate::deflate_method << 16;
constexpr u32 fixed_header_bytes = header_bytes(Wrapper::gzip);
constexpr u32 member_trailer_bytes = trailer_bytes(Wrapper::gzip);

// A subfield's two letters and its length.
constexpr u64 subfield(char first, char second, u64 length) {
  return static_cast<u64>(first) | static_cast<u64>(second) << 8 | length << 16;
}
constexpr u32 subfield_header_bytes = 4;
constexpr u64 own_subfield = subfield('Z', 'F', 4);
// That of BGZF states the size less one.
constexpr u64 bgzf_subfield = subfield('B', 'C', 2);

Placement place_member(std::span<const u8>, std::span<const u8> coded) {
  const std::span<const u8> rest = coded.subspan(fixed_header_bytes);
  Placement placement = gzip_header({}, 0, rest.size());
  placement.body = rest.data();
  placement.body_size = rest.size();
  return placement;
}

// A piece may end in zeros as any stream may, though no member may follow them. They would spoil the size
// that it seems to state, unless that is 0.
bool may_be_padded(StreamWindow& stream, u64 start, u64 end) {
  constexpr u64 shortest_blocks = 2;
  const u64 blocks = start + fixed_header_bytes + 2 + stream.number(start + fixed_header_bytes, 2);
  return end > blocks + shortest_blocks + member_trailer_bytes &&
         stream.number(end - member_trailer_bytes - 1, 1) == 0;
}

std::optional<u64> add_member(StreamWindow& stream, Outline& outline) {
  const u64 size = stated_member_size(stream, outline.end);
  if (size < fixed_header_bytes + member_trailer_bytes) return {};
  const u64 end = outline.end + size;
  const u64 decoded_size = stream.number(end - 4, 4);
  // Those letters may mean something else to another writer.
  if (end != stream.size() && stream.number(end, 3) != member_magic) return {};
  if (decoded_size == 0 && may_be_padded(stream, outline.end, end)) return {};
  outline.pieces.push_back({&byte_codec(Codec::gzip), outline.end, size, decoded_size});
  return end;
}

}  // namespace

Placement gzip_header(std::span<const u8> name, u32 modified, std::optional<u64> rest_bytes) {
  constexpr u32 size_bytes = 4;
  Placement header = with_body(name);
  add_to_prefix(header, member_magic, 3);
  add_to_prefix(header, (rest_bytes ? has_extra : 0) | (name.empty() ? 0 : has_name), 1);
  add_to_prefix(header, modified, 4);
  add_to_prefix(header, 0, 1);  // no hint of the level
  add_to_prefix(header, zf::deflate::unknown_system, 1);
  if (!rest_bytes) return header;
  add_to_prefix(header, subfield_header_bytes + size_bytes, 2);
  add_to_prefix(header, own_subfield, subfield_header_bytes);
  add_to_prefix(header, header.size() + size_bytes + *rest_bytes, size_bytes);
  return header;
}

u64 stated_member_size(StreamWindow& stream, u64 start) {
  if (stream.number(start, 3) != member_magic || (stream.number(start + 3, 1) & has_extra) == 0) return 0;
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

bool has_own_subfield(StreamWindow& stream, u64 start) {
  return stream.number(start + fixed_header_bytes + 2, subfield_header_bytes) == own_subfield;
}

Framing gzip_framing() {
  return {.add_frame = add_member, .chunk_codec = &byte_codec(Codec::gzip), .place = place_member};
}

}  // namespace zipflow::detail::batches
