#include "support/patterns.hpp"

#include <cmath>
#include <stdexcept>

#include "format/plan.hpp"

namespace zipflow::testing {
namespace {

constexpr u64 top_bit(u32 bits) { return u64{1} << (bits - 1); }

u64 price(u64, u64 noise, u32 bits) {
  const double value = (static_cast<double>(noise % 100000) - 20000) / 100;
  return bits == 32 ? std::bit_cast<u32>(static_cast<float>(value)) : std::bit_cast<u64>(value);
}

// Prices, among zeros, denormals, the largest values, infinities and NaNs with payloads, of either sign.
u64 odd_float(u64 row, u64 noise, u32 bits) {
  const u64 fraction = (u64{1} << (bits == 32 ? 23 : 52)) - 1;
  const u64 infinity = top_bit(bits) - 1 - fraction;
  const u64 payload = mix(noise) & fraction;
  const u64 odd[] = {0, 1, payload, infinity - 1, infinity, infinity + 1, infinity | payload};
  return noise % 16 < std::size(odd) ? odd[noise % 16] | (noise & top_bit(bits)) : price(row, noise, bits);
}

// Runs that grow from one value to over a hundred.
u64 run_of(u64 row) { return static_cast<u64>(std::sqrt(2.0 * static_cast<double>(row))); }

constexpr NumberPattern all_number_patterns[] = {
    {"zeros", [](u64, u64, u32) -> u64 { return 0; }},
    {"constant", [](u64, u64, u32) { return mix(1); }},
    {"alternating", [](u64 row, u64, u32) { return row % 2; }},
    {"noise", [](u64, u64 noise, u32) { return noise; }},
    {"small signed", [](u64, u64 noise, u32) { return noise % 200 - 100; }},
    {"least beside greatest", [](u64, u64 noise, u32 bits) { return top_bit(bits) - noise % 2; }},
    {"zero beside all ones", [](u64, u64 noise, u32) { return 0 - noise % 2; }},
    {"above the sign bit", [](u64, u64 noise, u32 bits) { return top_bit(bits) + noise % 1000; }},
    {"overflowing deltas",
     [](u64 row, u64 noise, u32 bits) { return row * (top_bit(bits) - 3) + noise % 8; }},
    {"sorted", [](u64 row, u64 noise, u32) { return (u64{1} << 40) + row * 7 + noise % 7; }},
    {"multiples", [](u64, u64 noise, u32) { return (noise % 500 - 70) * 86400; }},
    {"runs", [](u64 row, u64, u32) { return mix(run_of(row)); }},
    {"ramps", [](u64 row, u64, u32) { return mix(run_of(row)) + row * (run_of(row) % 5 - 2); }},
    {"outliers", [](u64, u64 noise, u32) { return noise % 41 == 0 ? noise : noise % 16; }},
    {"one outlier", [](u64 row, u64 noise, u32) { return row == 2 * tile_size - 1 ? noise : noise % 16; }},
    {"few values", [](u64, u64 noise, u32) { return mix(noise % 11); }},
    {"prices", price, true},
    {"odd floats", odd_float, true},
};

std::string word(u64, u64 noise) {
  constexpr const char* words[] = {"a",       "of",       "the",       "slyly",        "final",
                                   "deposit", "packages", "furiously", "twelve bytes", "thirteen byte"};
  return words[noise % std::size(words)];
}

std::string sentence(u64 row, u64 noise) {
  std::string text = word(row, noise);
  for (u64 more = mix(noise) % 8; more > 0; --more) text.append(" ").append(word(row, mix(noise + more)));
  return text;
}

// A kernel joins short strings a few to a thread, and long ones by units of output; these take both ways.
constexpr TextPattern all_text_patterns[] = {
    {"empty", [](u64, u64) { return std::string(); }},
    {"mostly empty", [](u64 row, u64 noise) { return noise % 97 == 0 ? sentence(row, noise) : ""; }},
    {"flags", [](u64, u64 noise) { return std::string(1, "ANR"[noise % 3]); }},
    {"words", word},
    {"sentences", sentence},
    {"noise", [](u64, u64 noise) { return noise_bytes(noise % 24, noise); }},
    {"every length", [](u64 row, u64) { return noise_bytes(row % 71, row % 71); }},
    {"long", [](u64, u64 noise) { return noise % 4 == 0 ? noise_bytes(250 + noise % 20, 0) : ""; }},
    {"long among short",
     [](u64 row, u64 noise) { return row % 1300 == 7 ? noise_bytes(5000, row) : word(row, noise); }},
};

template <class Pattern>
const Pattern& pattern_named(std::span<const Pattern> patterns, std::string_view name) {
  for (const Pattern& pattern : patterns) {
    if (pattern.name == name) return pattern;
  }
  throw std::logic_error("no such pattern");
}

}  // namespace

Values values_of(u64 rows, const std::function<u64(u64, u64)>& value, u64 seed) {
  Random random(seed);
  Values values(rows);
  for (u64 row = 0; row < rows; ++row) values[row] = value(row, random.next());
  return values;
}

Texts texts_of(u64 rows, const std::function<std::string(u64, u64)>& text, u64 seed) {
  Random random(seed);
  Texts texts(rows);
  for (u64 row = 0; row < rows; ++row) texts[row] = text(row, random.next());
  return texts;
}

Values NumberPattern::values(u64 rows, u32 bits, u64 seed) const {
  return values_of(
      rows, [&](u64 row, u64 noise) { return value(row, noise, bits); }, seed);
}

std::span<const NumberPattern> number_patterns() { return all_number_patterns; }
std::span<const TextPattern> text_patterns() { return all_text_patterns; }
const NumberPattern& number_pattern(std::string_view name) { return pattern_named(number_patterns(), name); }
const TextPattern& text_pattern(std::string_view name) { return pattern_named(text_patterns(), name); }

std::string noise_bytes(u64 size, u64 seed) {
  Random random(seed);
  std::string bytes(align_up(size, sizeof(u64)), '\0');
  for (u64 i = 0; i < size; i += sizeof(u64)) store_at(&bytes[i], random.next());
  bytes.resize(size);
  return bytes;
}

}  // namespace zipflow::testing
