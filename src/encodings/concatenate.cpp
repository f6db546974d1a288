#include "encodings/concatenate.hpp"

#include "ir/memory.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr std::string_view header = "encodings/concatenate.cuh";
constexpr u32 shared_bytes = 26 * kibibyte;
// The step's constant for a table with strings that are not inline in their views.
constexpr u64 any_words = view_inline_bytes / 4 + 1;
constexpr Step with_ranges_step{"ConcatenateRows", header, Pattern::grouped, true, shared_bytes};
constexpr Step bytes_only_step{"Concatenate", header, Pattern::grouped, true, shared_bytes};

// A string no longer than this is copied with one fixed-size move, and the next overwrites the excess.
constexpr u32 longest_move = 32;

struct StringTable {
  Array<u32> offsets;
  Bytes bytes;  // padded for the last move
  u32 longest = 0;

  StringTable(const Plan& plan, const u8* chunk) : offsets(plan.count + 1), bytes(plan.total + longest_move) {
    offsets[0] = 0;
    std::fill_n(bytes.data() + plan.total, longest_move, 0);
    decode_ranges(plan, chunk, {offsets.data() + 1, 0, bytes.data()});
    for (u64 i = 0; i < plan.count; ++i) longest = std::max(longest, offsets[i + 1] - offsets[i]);
  }
};

template <u32 Move, bool WithEnds>
void join_tile(const StringTable& table, std::span<const u32> codes, Range range, RangeOutput out) {
  const u32* offsets = table.offsets.data();
  const u8* bytes = table.bytes.data();
  u64 position = range.begin;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const u32 begin = offsets[codes[i]];
    const u32 length = offsets[codes[i] + 1] - begin;
    if (length <= Move && position + Move <= range.end) [[likely]] {
      std::memcpy(out.bytes + position, bytes + begin, Move);
    } else {
      require_intact(position + length <= range.end, "strings overrun their tile");
      std::copy_n(bytes + begin, length, out.bytes + position);
    }
    position += length;
    if constexpr (WithEnds) out.ends[i] = out.base + position;
  }
  require_intact(position == range.end, "strings do not fill their tile");
}

template <bool WithEnds>
auto joiner_for(const StringTable& table) {
  return table.longest <= longest_move / 2 ? join_tile<longest_move / 2, WithEnds>
                                           : join_tile<longest_move, WithEnds>;
}

}  // namespace

u64 longest_of(const Strings& table) {
  u64 longest = 0;
  for (std::size_t i = 0; i < table.count(); ++i) longest = std::max<u64>(longest, table[i].size());
  return longest;
}

void require_codes(std::span<const u32> codes, std::size_t entries) {
  require_intact(codes.empty() || simd::loops<u32>().range(codes.data(), codes.size(), 0).high < entries,
                 "a code is outside its dictionary");
}

void concatenate(const Plan& plan, const Plan& table, const Plan& codes, const u8* chunk, RangeOutput out) {
  const StringTable strings(table, chunk);
  require_intact(strings.longest <= plan.parameters[0], "a table's string is longer than its plan says");
  const auto join = out.ends == nullptr ? joiner_for<false>(strings) : joiner_for<true>(strings);
  const TileDecoder<u32> decode_codes = make_decoder<u32>(codes, chunk);
  for (u32 index = 0; index < tile_count(codes.count); ++index) {
    const Tile tile = tile_at(index, codes.count);
    TileArray<u32> values;
    decode_codes(tile, values.data());
    require_codes({values.data(), tile.count}, table.count);
    join(strings, {values.data(), tile.count}, tile_range(plan, chunk, tile, plan.total), out);
    if (out.ends != nullptr) out.ends += tile.count;
  }
}

LoweredRanges lower_concatenation(const Plan& plan, const Plan& table, const Plan& codes,
                                  std::optional<Argument> out, bool with_ranges, Graph& graph) {
  const LoweredRanges entries = lower_ranges(table, {}, graph);
  const Argument views = graph.scratch(table.count * view_bytes);
  const StageId viewed = store_views(graph, entries, table.total, 0, views);

  const Argument bytes = out ? *out : graph.scratch(plan.total);
  const DomainId domain = graph.whole_tiles(codes.count);
  const StageId joined = graph.add(
      {.step = with_ranges ? &with_ranges_step : &bytes_only_step,
       .lane = with_ranges ? Lane::word64 : Lane::none,
       .domain = domain,
       .constant = static_cast<u32>(std::clamp<u64>(divide_up(plan.parameters[0], 4), 1, any_words)),
       .after = viewed},
      {bytes, plan.buffers[0], plan.total, views, table.count, entries.bytes, table.total},
      {lower_numbers(codes, domain, graph)});
  return {joined, domain, bytes, joined};
}

}  // namespace zipflow::detail
