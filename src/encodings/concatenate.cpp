#include "encodings/concatenate.hpp"

#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

constexpr std::string_view header = "encodings/concatenate.cuh";
constexpr Step with_ranges_step{.name = "ConcatenateRows",
                                .header = header,
                                .pattern = Pattern::grouped,
                                .writes = true,
                                .shared_bytes = scan_shared_bytes + padded_tile_size * sizeof(u32),
                                .scans = true};
constexpr Step bytes_only_step{.name = "Concatenate",
                               .header = header,
                               .pattern = Pattern::grouped,
                               .writes = true,
                               .shared_bytes = scan_shared_bytes,
                               .scans = true};

template <u32 Move, bool WithEnds>
void join_tile(const StringTable& table, std::span<const u32> codes, Range range, RangeOutput out) {
  EntryWriter<Move> writer(table, range, out.bytes);
  for (std::size_t i = 0; i < codes.size(); ++i) {
    const u32 end = writer.append(codes[i]);
    if constexpr (WithEnds) out.ends[i] = out.base + end;
  }
  writer.finish();
}

template <bool WithEnds>
auto joiner_for(u64 longest) {
  return longest <= longest_move / 2 ? join_tile<longest_move / 2, WithEnds>
                                     : join_tile<longest_move, WithEnds>;
}

}  // namespace

u32 joiner_round_bytes(const LoweredStringTable& table) {
  const bool has_views = table.entry_bytes < table.words * sizeof(u32);
  return table.entry_bytes + (has_views ? sizeof(u32) : 0);
}

void require_codes(std::span<const u32> codes, std::size_t entries) {
  require_intact(codes.empty() || simd::loops<u32>().range(codes.data(), codes.size(), 0).high < entries,
                 "a code is outside its dictionary");
}

void concatenate(const Plan& plan, const Plan& table, const Plan& codes, Inputs inputs, RangeOutput out) {
  const StringTable strings(table, plan.parameters[0], inputs);
  const auto join = out.ends == nullptr ? joiner_for<false>(strings.slot) : joiner_for<true>(strings.slot);
  const TileDecoder<u32> decode_codes = make_decoder<u32>(codes, inputs);
  for (u32 index = 0; index < tile_count(codes.count); ++index) {
    const Tile tile = tile_at(index, codes.count);
    TileArray<u32> values;
    decode_codes(tile, values.data());
    require_codes({values.data(), tile.count}, table.count);
    join(strings, {values.data(), tile.count}, tile_range(plan, inputs, tile, plan.total), out);
    if (out.ends != nullptr) out.ends += tile.count;
  }
}

LoweredRanges lower_concatenation(const Plan& plan, const Plan& table, const Plan& codes,
                                  std::optional<Argument> out, bool with_ranges, Graph& graph) {
  const LoweredStringTable lookup = lower_string_table(table, plan.parameters[0], graph);
  const Argument bytes = out ? *out : graph.scratch(plan.total);
  const DomainId domain = graph.whole_tiles(codes.count);
  const StageId joined =
      graph.add({.step = with_ranges ? &with_ranges_step : &bytes_only_step,
                 .lane = with_ranges ? Lane::word64 : Lane::none,
                 .domain = domain,
                 .constant = lookup.words,
                 .after = lookup.written,
                 .round_bytes = with_ranges ? lookup.entry_bytes : joiner_round_bytes(lookup)},
                {bytes, plan.buffers[0], plan.total, lookup.entries, table.count, lookup.bytes, table.total},
                {lower_numbers(codes, domain, graph)});
  return {joined, domain, bytes, joined};
}

}  // namespace zipflow::detail
