// Seeded numbers and strings, in the shapes that encodings are made for and in those that break them.
#pragma once

#include <functional>
#include <span>

#include "support/data.hpp"

namespace zipflow::testing {

// SplitMix64's scrambler. Unlike the standard distributions, it is the same with every library.
constexpr u64 mix(u64 value) {
  value += 0x9e3779b97f4a7c15;
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

class Random {
 public:
  explicit Random(u64 seed) : state_(mix(seed)) {}

  u64 next() { return mix(++state_); }
  u64 below(u64 limit) { return next() % limit; }
  bool one_in(u64 count) { return below(count) == 0; }
  template <class Choices>
  const auto& pick(const Choices& choices) {
    return std::data(choices)[below(std::size(choices))];
  }

 private:
  u64 state_;
};

// value(row, noise) for each row.
Values values_of(u64 rows, const std::function<u64(u64, u64)>& value, u64 seed = 0);
Texts texts_of(u64 rows, const std::function<std::string(u64, u64)>& text, u64 seed = 0);

struct NumberPattern {
  std::string_view name;
  u64 (*value)(u64 row, u64 noise, u32 bits);  // for a type of 32 or 64 bits
  bool floating = false;

  Values values(u64 rows, u32 bits, u64 seed = 0) const;
};

struct TextPattern {
  std::string_view name;
  std::string (*text)(u64 row, u64 noise);

  Texts texts(u64 rows, u64 seed = 0) const { return texts_of(rows, text, seed); }
};

std::span<const NumberPattern> number_patterns();
std::span<const TextPattern> text_patterns();
const NumberPattern& number_pattern(std::string_view name);
const TextPattern& text_pattern(std::string_view name);

std::string noise_bytes(u64 size, u64 seed);

}  // namespace zipflow::testing
