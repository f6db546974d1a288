// Codes have a fixed width, so a vocabulary is as good as the tokens are few. Each round cuts a fresh sample,
// and keeps the tokens and the pairs of neighbours that would save the most codes.
#include "encodings/tokens/vocabulary.hpp"

#include <array>
#include <cmath>
#include <tuple>

#include "base/interner.hpp"

namespace zipflow::detail {
namespace {

// A round for each of these sizes. The largest vocabulary, as views, still fits a GPU's L1 cache.
constexpr u32 round_sizes[] = {256, 256, 256, 512, 1024, 2048, 4096, 4096, 4096, 4096};
constexpr u64 sample_bytes_per_token = 192;
constexpr u64 slice_bytes = 2 * kibibyte;

constexpr u32 root = 0xfffffe;
constexpr u32 edge_from(u32 parent, u8 byte) { return (parent + 1) << 8 | byte; }
constexpr u32 extend_hash(u32 hash, u8 byte) { return (hash + byte + 1) * 0x9e3779b1; }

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

double stored_bits(const std::string& token) { return 8.0 * static_cast<double>(token.size()) + 4; }

// The tokens that `codes` used and the pairs that it repeated, by how often, down to `size` in all.
std::vector<std::string> next_tokens(const std::vector<std::string>& tokens, std::size_t single_bytes,
                                     std::span<const u32> codes, double scale, std::size_t size) {
  std::vector<u32> uses(tokens.size());
  Interner<u32> pairs;
  std::vector<u32> pair_uses;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    ++uses[codes[i]];
    if (i == 0 || tokens[codes[i - 1]].size() + tokens[codes[i]].size() > longest_token) continue;
    const u32 pair = pairs.intern(codes[i - 1] << 16 | codes[i]);
    if (pair == pair_uses.size()) pair_uses.push_back(0);
    ++pair_uses[pair];
  }

  // A token in use is credited more than a pair, whose uses overlap with those of other pairs.
  constexpr double incumbent_credit = 1.5;
  const double code_bits = std::log2(static_cast<double>(size));
  std::vector<std::pair<double, std::string>> candidates;
  const auto propose = [&](std::string token, double count) {
    const double saved_bits = count * scale * code_bits - stored_bits(token);
    if (saved_bits > 0) candidates.emplace_back(saved_bits, std::move(token));
  };
  for (std::size_t code = single_bytes; code < tokens.size(); ++code)
    propose(tokens[code], uses[code] * incumbent_credit);
  for (u32 pair = 0; pair < pair_uses.size(); ++pair) {
    const u32 key = pairs.keys()[pair];
    if (pair_uses[pair] > 2) propose(tokens[key >> 16] + tokens[key & 0xffff], pair_uses[pair]);
  }
  std::ranges::sort(candidates, std::greater());

  Interner<std::string_view> chosen;
  for (std::size_t code = 0; code < single_bytes; ++code) chosen.intern(tokens[code]);
  for (const auto& candidate : candidates) {
    if (chosen.keys().size() < size) chosen.intern(candidate.second);
  }
  return {chosen.keys().begin(), chosen.keys().end()};
}

}  // namespace

std::vector<std::string> learn_tokens(std::span<const u8> text) {
  std::vector<std::string> tokens = bytes_in(text);
  if (text.empty()) return tokens;
  const std::size_t single_bytes = tokens.size();
  std::vector<std::string> best;
  double least_bits = INFINITY;
  for (u32 round = 0;; ++round) {
    const bool last = round == std::size(round_sizes);
    const u32 size = round_sizes[last ? round - 1 : round];
    const Bytes sample = take_sample(text, size * sample_bytes_per_token, round);
    const double scale = static_cast<double>(text.size()) / static_cast<double>(sample.size());
    Array<u32> codes;
    Tokenizer(tokens).cut(sample, codes);

    double bits = scale * static_cast<double>(codes.size() * std::bit_width(tokens.size() - 1));
    for (const std::string& token : tokens) bits += stored_bits(token);
    if (bits < least_bits) std::tie(best, least_bits) = std::pair(tokens, bits);
    if (last) return best;
    tokens = next_tokens(tokens, single_bytes, codes, scale, size);
  }
}

Tokenizer::Tokenizer(const std::vector<std::string>& tokens) {
  std::size_t most_nodes = 1;
  for (const std::string& token : tokens) most_nodes += token.size();
  nodes_.resize(std::bit_ceil(2 * most_nodes));
  shift_ = 32 - std::countr_zero(nodes_.size());

  // Shorter tokens go in first, so that a new node inherits the right token from its parent.
  for (u16 length = 1; length <= longest_token; ++length) {
    for (std::size_t code = 0; code < tokens.size(); ++code) {
      if (tokens[code].size() != length) continue;
      u32 parent = root;
      u32 hash = 0;
      for (const u8 byte : tokens[code]) {
        hash = extend_hash(hash, byte);
        const u32 edge = edge_from(parent, byte);
        u32 slot = hash >> shift_;
        while (nodes_[slot].edge != edge && nodes_[slot].edge != 0) slot = (slot + 1) & (nodes_.size() - 1);
        if (nodes_[slot].edge == 0 && parent != root) nodes_[slot] = nodes_[parent];
        nodes_[slot].edge = edge;
        parent = slot;
      }
      nodes_[parent].code = code;
      nodes_[parent].length = length;
    }
  }
}

void Tokenizer::cut(std::span<const u8> text, Array<u32>& codes) const {
  const Node* nodes = nodes_.data();
  const u32 mask = nodes_.size() - 1;
  const u8* end = text.data() + text.size();
  for (const u8* start = text.data(); start < end;) {
    u32 parent = root;
    u32 hash = 0;
    for (const u8* next = start; next < end; ++next) {
      hash = extend_hash(hash, *next);
      const u32 edge = edge_from(parent, *next);
      u32 slot = hash >> shift_;
      while (nodes[slot].edge != edge && nodes[slot].edge != 0) slot = (slot + 1) & mask;
      if (nodes[slot].edge == 0) break;
      parent = slot;
    }
    codes.push_back(nodes[parent].code);
    start += nodes[parent].length;
  }
}

}  // namespace zipflow::detail
