#include "encodings/concatenate.hpp"

#include "ir/memory.hpp"
#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr std::string_view header = "encodings/concatenate.cuh";
constexpr u32 offsets_shared_bytes = scan_shared_bytes + padded_tile_size * sizeof(u32);
constexpr Step with_ranges_step{"ConcatenateRows", header, Pattern::grouped, true, offsets_shared_bytes};
constexpr Step bytes_only_step{"Concatenate", header, Pattern::grouped, true, offsets_shared_bytes};
constexpr Step store_slots_step{"StoreSlots", "encodings/string_tables.cuh", Pattern::parallel, true};

// As in string_tables.cuh.
constexpr u32 most_slot_words = 8;

// A string no longer than this is copied with one fixed-size move, and the next overwrites the excess.
constexpr u32 longest_move = 32;

struct StringTable {
  Array<u32> offsets;
  Bytes bytes;  // padded for the last move

  StringTable(const Plan& plan, const u8* chunk) : offsets(plan.count + 1), bytes(plan.total + longest_move) {
    offsets[0] = 0;
    std::fill_n(bytes.data() + plan.total, longest_move, 0);
    decode_ranges(plan, chunk, {offsets.data() + 1, 0, bytes.data()});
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
auto joiner_for(u64 longest) {
  return longest <= longest_move / 2 ? join_tile<longest_move / 2, WithEnds>
                                     : join_tile<longest_move, WithEnds>;
}

}  // namespace

u64 slot_bytes(const Strings& table) {
  u64 most = 0;
  for (std::size_t i = 0; i < table.count(); ++i) most = std::max(most, slot_bytes(table[i]));
  return most;
}

void require_codes(std::span<const u32> codes, std::size_t entries) {
  require_intact(codes.empty() || simd::loops<u32>().range(codes.data(), codes.size(), 0).high < entries,
                 "a code is outside its dictionary");
}

void concatenate(const Plan& plan, const Plan& table, const Plan& codes, const u8* chunk, RangeOutput out) {
  const StringTable strings(table, chunk);
  const u64 longest = plan.parameters[0];
  require_intact(slot_bytes({strings.offsets, strings.bytes}) <= longest,
                 "a table's string is longer than its plan says");
  const auto join = out.ends == nullptr ? joiner_for<false>(longest) : joiner_for<true>(longest);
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
  const auto words =
      static_cast<u32>(std::clamp<u64>(divide_up(plan.parameters[0], 4), 1, most_slot_words + 1));
  const bool has_slots = words <= most_slot_words;
  const u32 entry_bytes = has_slots ? 4 * words : view_bytes;
  const Argument lookup = graph.scratch(table.count * std::bit_ceil(entry_bytes));
  const StageId written = has_slots ? graph.add({.step = &store_slots_step,
                                                 .domain = entries.domain,
                                                 .constant = words,
                                                 .after = entries.bytes_writer},
                                                {lookup, entries.bytes, table.total}, {entries.ranges})
                                    : store_views(graph, entries, table.total, 0, lookup);

  const Argument bytes = out ? *out : graph.scratch(plan.total);
  const DomainId domain = graph.whole_tiles(codes.count);
  const StageId joined =
      graph.add({.step = with_ranges ? &with_ranges_step : &bytes_only_step,
                 .lane = with_ranges ? Lane::word64 : Lane::none,
                 .domain = domain,
                 .constant = words,
                 .after = written,
                 .round_bytes = entry_bytes},
                {bytes, plan.buffers[0], plan.total, lookup, table.count, entries.bytes, table.total},
                {lower_numbers(codes, domain, graph)});
  return {joined, domain, bytes, joined};
}

}  // namespace zipflow::detail
