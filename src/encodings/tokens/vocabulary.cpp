// Codes have a fixed width, so a vocabulary is as good as the tokens are few. Each round cuts a fresh sample,
// and keeps the tokens and the pairs of neighbours that would save the most codes.
#include "encodings/tokens/vocabulary.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <tuple>

#include "base/interner.hpp"
#include "encodings/sequences.hpp"

namespace zipflow::detail {
namespace {

// A round for each of these sizes. The largest vocabulary, at 16 bytes a token, still fits a GPU's L1 cache.
constexpr u32 round_sizes[] = {256, 256, 256, 512, 1024, 2048, 4096, 4096, 4096, 4096};
constexpr u64 longest_token = 16;  // one load on the GPU
constexpr u64 sample_bytes_per_token = 192;
constexpr u64 slice_bytes = 2 * kibibyte;

std::vector<std::string> bytes_in(std::span<const u8> text) {
  std::array<bool, 256> present{};
  for (const u8 byte : text) present[byte] = true;
  std::vector<std::string> tokens;
  for (u32 byte = 0; byte < present.size(); ++byte) {
    if (present[byte]) tokens.emplace_back(1, static_cast<char>(byte));
  }
  return tokens;
}

Bytes take_sample(std::span<const u8> text, u64 size, u32 round) {
  Bytes sample;
  if (text.size() <= size) {
    sample.append(text);
    return sample;
  }
  const u64 slices = size / slice_bytes;
  const u64 spacing = text.size() / slices;
  const u64 offset = (spacing - slice_bytes) * round / std::size(round_sizes);
  for (u64 slice = 0; slice < slices; ++slice)
    sample.append(text.subspan(slice * spacing + offset, slice_bytes));
  return sample;
}

double stored_bits(std::size_t length) { return 8.0 * static_cast<double>(length) + 4; }

// Calls visit(first, second, count) for each pair of neighbours. Sorting by the first code keeps the counts
// in a small array, where a hash table of pairs would miss the cache.
template <class Visit>
void count_pairs(std::span<const u32> codes, const std::vector<u32>& uses, const Visit& visit) {
  std::vector<u32> starts(uses.size());
  std::exclusive_scan(uses.begin(), uses.end(), starts.begin(), 0U);
  std::vector<u32> ends = starts;
  Array<u16> seconds(codes.size());
  for (std::size_t i = 1; i < codes.size(); ++i) seconds[ends[codes[i - 1]]++] = codes[i];

  std::vector<u32> counts(uses.size());
  for (u32 first = 0; first < uses.size(); ++first) {
    const std::span<const u16> followers(seconds.data() + starts[first], seconds.data() + ends[first]);
    for (const u16 second : followers) ++counts[second];
    for (const u16 second : followers) visit(first, second, std::exchange(counts[second], 0));
  }
}

// A token, or two joined.
struct Candidate {
  double saved_bits;
  std::string_view first;
  std::string_view second;
};

// The tokens that `codes` used and the pairs that it repeated, by what they save, down to `size` in all.
std::vector<std::string> next_tokens(const std::vector<std::string>& tokens, std::size_t single_bytes,
                                     std::span<const u32> codes, double scale, std::size_t size) {
  std::vector<u32> uses(tokens.size());
  for (const u32 code : codes) ++uses[code];

  const double code_bits = std::bit_width(size - 1);
  std::vector<Candidate> candidates;
  const auto propose = [&](std::string_view first, std::string_view second, double count) {
    const std::size_t length = first.size() + second.size();
    const double saved_bits = count * scale * code_bits - stored_bits(length);
    if (saved_bits > 0 && first.size() + slot_bytes(second) <= longest_token)
      candidates.push_back({saved_bits, first, second});
  };
  // A token in use is credited more than a pair, whose uses overlap with those of other pairs.
  constexpr double incumbent_credit = 1.5;
  for (std::size_t code = single_bytes; code < tokens.size(); ++code) {
    propose({}, tokens[code], uses[code] * incumbent_credit);
  }
  count_pairs(codes, uses, [&](u32 first, u32 second, u32 count) {
    if (count > 2) propose(tokens[first], tokens[second], count);
  });
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::saved_bits);

  std::vector<std::string> chosen;
  chosen.reserve(size + 1);  // the interner points into it
  chosen.assign(tokens.begin(), tokens.begin() + static_cast<std::ptrdiff_t>(single_bytes));
  Interner<std::string_view> distinct;
  for (auto next = candidates.begin(); next != candidates.end() && chosen.size() < size; ++next) {
    const std::size_t known = distinct.keys().size();
    if (distinct.intern(chosen.emplace_back(next->first).append(next->second)) < known) chosen.pop_back();
  }
  return chosen;
}

}  // namespace

std::vector<std::string> learn_tokens(std::span<const u8> text) {
  std::vector<std::string> tokens = bytes_in(text);
  if (text.empty()) return tokens;
  const std::size_t single_bytes = tokens.size();
  // Learning should not take much longer than cutting the whole text will.
  const u64 largest_sample = std::max<u64>(text.size() / 8, 128 * kibibyte);
  std::vector<std::string> best;
  double least_bits = INFINITY;
  for (u32 round = 0;; ++round) {
    const bool last = round == std::size(round_sizes);
    const u32 size = round_sizes[last ? round - 1 : round];
    const Bytes sample = take_sample(text, std::min(size * sample_bytes_per_token, largest_sample), round);
    const double scale = static_cast<double>(text.size()) / static_cast<double>(sample.size());
    Array<u32> codes;
    Tokenizer(tokens).cut(sample, codes);

    double bits = scale * static_cast<double>(codes.size() * std::bit_width(tokens.size() - 1));
    for (const std::string& token : tokens) bits += stored_bits(token.size());
    if (bits < least_bits) std::tie(best, least_bits) = std::pair(tokens, bits);
    if (last) break;
    tokens = next_tokens(tokens, single_bytes, codes, scale, size);
  }
  std::ranges::stable_sort(best, {}, &std::string::size);  // their lengths then pack into runs
  return best;
}

}  // namespace zipflow::detail
