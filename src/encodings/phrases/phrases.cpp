#include "encodings/concatenate.hpp"
#include "encodings/tokens/vocabulary.hpp"

namespace zipflow::detail {
namespace {

constexpr std::string_view header = "encodings/phrases/phrases.cuh";
constexpr Step join_step{"JoinPhrases", header, Pattern::grouped, true, scan_shared_bytes};
constexpr Step rows_step{"RowsFromEnds", header};

enum { slot_parameter, first_ending_parameter };  // then the starts of all sections but the first
enum { starts_buffer, marks_buffer };
enum { codes_child, vocabulary_child };

Numbering numbering_of(const Plan& plan) {
  Numbering numbering{static_cast<u32>(plan.parameters[first_ending_parameter])};
  for (u32 section = 1; section < section_count; ++section)
    numbering.section_starts[section] = plan.parameters[first_ending_parameter + section];
  return numbering;
}

// A row has a mark where it opens and one where it ends, so an odd number of them is in the middle of a row.
u32 marks_after(u32 before, std::span<const u32> codes, u32 first_ending) {
  const u32 ends = std::ranges::count_if(codes, [=](u32 code) { return code >= first_ending; });
  return 2 * (before / 2 + ends) + (codes.back() >= first_ending ? 0 : 1);
}

struct Phrases {
  static std::optional<double> estimate(const Strings& input) { return estimate_coded_text({input, true}); }

  static Plan encode(const Strings& input, ChildEncoder& children) {
    CodedText text = code_text({input, true}, vocabulary_child, children);
    const Numbers<u32> codes{text.codes};
    const auto& [first_ending, sections] = text.numbering;
    Array<u32> marks(1, 0);
    for (u32 index = 0; index < codes.tiles(); ++index)
      marks.push_back(marks_after(marks.back(), codes.tile(index), first_ending));

    Plan plan{.parameters = {text.slot, first_ending, sections[1], sections[2], sections[3]}};
    plan.buffers.emplace_back(to_bytes(text.starts));
    plan.buffers.emplace_back(to_bytes(marks));
    plan.children.push_back(children.encode(codes_child, codes));
    plan.children.push_back(std::move(text.vocabulary));
    return plan;
  }

  static void validate(const Plan& plan, u32) {
    const Plan& codes = plan.children[codes_child];
    const Plan& vocabulary = plan.children[vocabulary_child];
    require_starts(plan, tile_count(codes.count));
    require_size(plan.buffers[marks_buffer], plan.buffers[starts_buffer].size);
    validate_vocabulary(vocabulary, codes);
    require_intact(plan.count <= codes.count && codes.count <= plan.total + plan.count,
                   "phrases do not fit their rows");
    for (const u64 place : std::span(plan.parameters).subspan(first_ending_parameter))
      require_intact(place <= vocabulary.count, "a section starts outside its vocabulary");
  }

  static void decode(const Plan& plan, Inputs inputs, RangeOutput out) {
    const Plan& codes_plan = plan.children[codes_child];
    const Plan& vocabulary = plan.children[vocabulary_child];
    const StringTable table(vocabulary, plan.parameters[slot_parameter], inputs);
    const TileDecoder<u32> decode_codes = make_decoder<u32>(codes_plan, inputs);
    const Numbering numbering = numbering_of(plan);
    const u32* marks = contents<u32>(plan.buffers[marks_buffer], inputs);
    require_intact(codes_plan.count == 0 || marks[0] == 0, "a tile starts out of range");

    for (u32 index = 0; index < tile_count(codes_plan.count); ++index) {
      const Tile tile = tile_at(index, codes_plan.count);
      TileArray<u32> codes;
      decode_codes(tile, codes.data());
      const u32 end = marks_after(marks[index], {codes.data(), tile.count}, numbering.first_ending);
      require_intact(end == marks[index + 1] && end >= marks[index] &&
                         (tile.last ? end == 2 * plan.count : end <= 2 * plan.count),
                     "phrases do not end their tile's rows");

      TileArray<u32> entries;
      entries[0] = numbering.entry(codes[0], marks[index] % 2 == 0);
      for (u32 i = 1; i < tile.count; ++i)
        entries[i] = numbering.entry(codes[i], codes[i - 1] >= numbering.first_ending);
      require_codes({entries.data(), tile.count}, vocabulary.count);
      TileArray<u32> ends;
      join_entries(table, {entries.data(), tile.count}, tile_range(plan, inputs, tile, plan.total),
                   {ends.data(), out.base, out.bytes});
      u32 row = marks[index] / 2;
      for (u32 i = 0; i < tile.count; ++i) {
        out.ends[row] = ends[i];
        row += codes[i] >= numbering.first_ending ? 1 : 0;
      }
    }
  }

  static LoweredRanges lower(const Plan& plan, std::optional<Argument> out, Graph& graph) {
    const Plan& codes = plan.children[codes_child];
    const Plan& vocabulary = plan.children[vocabulary_child];
    const LoweredStringTable table = lower_string_table(vocabulary, plan.parameters[slot_parameter], graph);
    const auto [first_ending, sections] = numbering_of(plan);
    const Argument bytes = out ? *out : graph.scratch(plan.total);
    const Argument ends = graph.scratch(plan.count * sizeof(u32));
    const DomainId domain = graph.whole_tiles(codes.count);
    const StageId joined =
        graph.add({.step = &join_step,
                   .domain = domain,
                   .constant = table.words,
                   .after = table.written,
                   .round_bytes = joiner_round_bytes(table)},
                  {bytes, plan.buffers[starts_buffer], plan.total, table.entries, vocabulary.count,
                   table.bytes, vocabulary.total, ends, plan.buffers[marks_buffer], plan.count, first_ending,
                   sections[1], sections[2], sections[3]},
                  {lower_numbers(codes, domain, graph)});
    const DomainId rows = graph.whole_tiles(plan.count);
    return {graph.add({.step = &rows_step, .lane = Lane::word64, .domain = rows, .after = joined},
                      {ends, plan.total}),
            rows, bytes, joined};
  }
};

}  // namespace

Encoding phrases_encoding() {
  return range_encoding<Phrases>(
      Family::strings,
      {.id = 26,
       .name = "phrases",
       .decode_time = 2,
       .byte_time = 0.45,
       .parameters = 1 + section_count,
       .buffers = 2,
       .children = {{"codes", Child::indices, Child::own}, {"vocabulary", Child::strings, Child::table}}});
}

}  // namespace zipflow::detail
