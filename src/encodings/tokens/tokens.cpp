#include "encodings/concatenate.hpp"
#include "encodings/tokens/vocabulary.hpp"

namespace zipflow::detail {
namespace {

enum { codes_child, offsets_child, vocabulary_child };

struct Tokens {
  static std::optional<double> estimate(const Strings& input) { return estimate_coded_text({input}); }

  static Plan encode(const Strings& input, ChildEncoder& children) {
    CodedText text = code_text({input}, vocabulary_child, children);
    Plan plan{.parameters = {text.slot}};
    plan.buffers.emplace_back(to_bytes(text.starts));
    plan.children.push_back(children.encode(codes_child, Numbers<u32>{text.codes}));
    plan.children.push_back(children.encode(offsets_child, input));
    plan.children.push_back(std::move(text.vocabulary));
    return plan;
  }

  static void validate(const Plan& plan, u32) {
    const Plan& codes = plan.children[codes_child];
    require_starts(plan, tile_count(codes.count));
    validate_vocabulary(plan.children[vocabulary_child], codes);
    require_intact(codes.count <= plan.total && (plan.total == 0 || codes.count > 0),
                   "tokens do not fit their text");
  }

  static void decode(const Plan& plan, Inputs inputs, RangeOutput out) {
    decode_ranges(plan.children[offsets_child], inputs, out);
    concatenate(plan, plan.children[vocabulary_child], plan.children[codes_child], inputs,
                {.bytes = out.bytes});
  }

  static LoweredRanges lower(const Plan& plan, std::optional<Argument> out, Graph& graph) {
    const LoweredRanges text = lower_concatenation(plan, plan.children[vocabulary_child],
                                                   plan.children[codes_child], out, false, graph);
    const LoweredRanges rows = lower_ranges(plan.children[offsets_child], {}, graph);
    return {rows.ranges, rows.domain, text.bytes, text.bytes_writer};
  }
};

}  // namespace

Encoding tokens_encoding() {
  return range_encoding<Tokens>(Family::strings,
                                {.id = 15,
                                 .name = "tokens",
                                 .byte_time = 0.45,
                                 .parameters = 1,
                                 .buffers = 1,
                                 .children = {{"codes", Child::indices, Child::own},
                                              {"offsets", Child::offsets},
                                              {"vocabulary", Child::strings, Child::table}}});
}

}  // namespace zipflow::detail
