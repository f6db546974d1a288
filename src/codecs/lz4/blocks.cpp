#include "codecs/lz4/blocks.hpp"

#include <lz4.h>
#include <lz4hc.h>

#include "codecs/lz/host.hpp"
#include "codecs/lz4/format.cuh"

namespace zipflow::detail {
namespace {

using zf::lz::Element;
using zf::lz::Reader;
using zf::lz4::full_byte;
using zf::lz4::full_nibble;

// Returns 0 if it does not fit.
u64 compress_part(std::span<const u8> input, std::span<u8> output, int level) {
  if (output.empty()) return 0;
  const char* from = input.empty() ? "" : reinterpret_cast<const char*>(input.data());
  char* to = reinterpret_cast<char*>(output.data());
  const int size = static_cast<int>(input.size());
  const int capacity = static_cast<int>(std::min<u64>(output.size(), LZ4_compressBound(size)));
  if (level < LZ4HC_CLEVEL_MIN) return LZ4_compress_default(from, to, size, capacity);
  const Memory state = allocate_host(LZ4_sizeofStateHC());
  return LZ4_compress_HC_extStateHC(state.get(), from, to, size, capacity, level);
}

// A sequence up to the end of its literals. The token's other half is that of `token`.
bool write_literals(HostOutput& output, u8 token, std::span<const u8> literals) {
  const u64 nibble = std::min<u64>(literals.size(), full_nibble);
  const u64 rest = literals.size() - nibble;
  const u64 head = nibble == full_nibble ? 2 + rest / full_byte : 1;
  if (head > output.room()) return false;
  std::fill_n(output.end(), head, full_byte);
  output.end()[head - 1] = rest % full_byte;
  output.end()[0] = nibble << 4 | (token & full_nibble);
  output.advance(head);
  return output.copy({literals.data(), literals.size()}) == Cause::none;
}

struct LastSequence {
  const u8* start;
  u64 literal_size;
};

LastSequence last_sequence(Reader block) {
  while (true) {
    const u8* start = block.here();
    if (const Element element = zf::lz4::Elements::read(block); element.is_last)
      return {start, element.literal_size};
  }
}

}  // namespace

// Only a block's last sequence may lack a match, so a part's last literals go before the next part's first.
Outcome encode_lz4_in_parts(std::span<const u8> input, std::span<u8> output, int level, u64 part_bytes) {
  if (input.size() <= part_bytes) {
    const u64 size = compress_part(input, output, level);
    return {size == 0 ? Cause::too_small : Cause::none, size};
  }
  const u64 spare_bytes = zf::lz4::block_bound(part_bytes);
  const Memory spare = allocate_host(spare_bytes);
  HostOutput joined(output);
  u64 covered = 0;
  for (u64 start = 0; start < input.size(); start += part_bytes) {
    const std::span part = input.subspan(start, std::min(part_bytes, input.size() - start));
    Reader block{spare.get(), compress_part(part, {spare.get(), spare_bytes}, level)};
    const LastSequence last = last_sequence(block);
    const Element first = zf::lz4::Elements::read(block);
    if (first.is_last) continue;
    const u8* rest = first.literals + first.literal_size;
    if (!write_literals(joined, block.bytes[0], input.first(start + first.literal_size).subspan(covered)) ||
        joined.copy({rest, static_cast<u64>(last.start - rest)}) != Cause::none)
      return {Cause::too_small};
    covered = start + part.size() - last.literal_size;
  }
  return joined.outcome(write_literals(joined, 0, input.subspan(covered)) ? Cause::none : Cause::too_small);
}

}  // namespace zipflow::detail
