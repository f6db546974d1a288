#include <cmath>

#include "encodings/concatenate.hpp"
#include "encodings/tokens/vocabulary.hpp"

namespace zipflow::detail {
namespace {

enum { codes_child, offsets_child, vocabulary_child };

constexpr u64 most_tokens = 65536;
constexpr u64 most_vocabulary_bytes = 16 * mebibyte;

// Noise and compressed data use all byte values about equally.
bool looks_random(std::span<const u8> bytes) {
  const std::size_t probes = std::min<std::size_t>(bytes.size(), 8 * kibibyte);
  std::array<double, 256> counts{};
  for (std::size_t k = 0; k < probes; ++k) ++counts[bytes[k * bytes.size() / probes]];
  double bits = 0;
  for (const double count : counts)
    bits -= count == 0 ? 0 : count * std::log2(count / static_cast<double>(probes));
  return bits > 7.9 * static_cast<double>(probes);
}

struct Tokens {
  // Text rarely packs to less than a quarter.
  static std::optional<double> estimate(const Strings& input) {
    constexpr u32 least_bytes = 1024;
    if (input.total() < least_bytes || looks_random(input.bytes)) return std::nullopt;
    return static_cast<double>(input.total() + input.count()) / 4;
  }

  static Plan encode(const Strings& input, ChildEncoder& children) {
    const std::vector<std::string> tokens = learn_tokens(input.bytes);
    StringList vocabulary;
    for (const std::string& token : tokens) vocabulary.push_back(token);
    Array<u32> codes;
    codes.reserve(input.total() / 4);
    Tokenizer(tokens).cut(input.bytes, codes);

    Array<u32> starts;
    u32 position = 0;
    for (std::size_t i = 0; i < codes.size(); ++i) {
      if (i % tile_size == 0) starts.push_back(position);
      position += vocabulary.offsets[codes[i] + 1] - vocabulary.offsets[codes[i]];
    }
    starts.push_back(position);

    Plan plan{.parameters = {slot_bytes(vocabulary.view())}};
    plan.buffers.emplace_back(to_bytes(starts));
    plan.children.push_back(children.encode(codes_child, Numbers<u32>{codes}));
    plan.children.push_back(children.encode(offsets_child, input));
    plan.children.push_back(children.encode(vocabulary_child, vocabulary.view()));
    return plan;
  }

  static void validate(const Plan& plan, u32) {
    const Plan& codes = plan.children[codes_child];
    const Plan& vocabulary = plan.children[vocabulary_child];
    require_starts(plan, tile_count(codes.count));
    require_intact(codes.count <= plan.total &&
                       (plan.total == 0 || (codes.count > 0 && vocabulary.count > 0)) &&
                       vocabulary.count <= most_tokens && vocabulary.total <= most_vocabulary_bytes,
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
                                 .decode_time = 10,
                                 .parameters = 1,
                                 .buffers = 1,
                                 .children = {{"codes", Child::indices, Child::own},
                                              {"offsets", Child::offsets},
                                              {"vocabulary", Child::strings, Child::table}}});
}

}  // namespace zipflow::detail
