#include "encodings/concatenate.hpp"
#include "encodings/tokens/vocabulary.hpp"

namespace zipflow::detail {
namespace {

constexpr std::string_view header = "encodings/phrases/phrases.cuh";
constexpr Step join_step{.name = "JoinPhrases",
                         .header = header,
                         .pattern = Pattern::grouped,
                         .writes = true,
                         .shared_bytes = scan_shared_bytes,
                         .scans = true};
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
  u32 ends = 0;
  for (const u32 code : codes) ends += code >= first_ending ? 1 : 0;
  return 2 * (before / 2 + ends) + (codes.back() >= first_ending ? 0 : 1);
}

// Every code stores the end of its row so far, which takes no branch.
template <u32 Move>
void join_phrases(const StringTable& table, u32 entries, const Numbering& numbering,
                  std::span<const u32> codes, u32 marks, Range range, RangeOutput out) {
  const auto [first_ending, starts] = numbering;
  const u32 to_entry[section_count] = {0, starts[1] - first_ending, starts[2], starts[3] - first_ending};
  EntryWriter<Move> writer(table, range, out.bytes);
  u32* end = out.ends + marks / 2;
  std::size_t opens = 1 - marks % 2;
  for (const u32 code : codes) {
    const std::size_t ends = code >= first_ending ? 1 : 0;
    const u32 entry = code + to_entry[2 * opens + ends];
    require_intact(entry < entries, "a code is outside its vocabulary");
    *end = out.base + writer.append(entry);
    end += ends;
    opens = ends;
  }
  writer.finish();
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
    const auto join =
        table.slot <= longest_move / 2 ? join_phrases<longest_move / 2> : join_phrases<longest_move>;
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

      join(table, vocabulary.count, numbering, {codes.data(), tile.count}, marks[index],
           tile_range(plan, inputs, tile, plan.total), out);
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
