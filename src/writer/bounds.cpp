#include "writer/bounds.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "simd/simd.hpp"

namespace zipflow::detail {
namespace {

template <class T>
simd::Range<T> range_of(std::span<const T> values, bool is_signed) {
  return simd::loops<T>().range(values.data(), values.size(), is_signed ? simd::sign_bit<T> : 0);
}

// The bits of floats of one sign are in the order of their size, so the bounds are among the ends of the
// signed and the unsigned range. Only a negative NaN hides one, the most negative number.
template <class T>
Bounds float_bounds(std::span<const T> values) {
  using Float = std::conditional_t<sizeof(T) == sizeof(float), float, double>;
  constexpr T minus_infinity = std::bit_cast<T>(-std::numeric_limits<Float>::infinity());
  const auto [low, high] = range_of(values, false);
  const auto [signed_low, signed_high] = range_of(values, true);
  T hidden = low;
  if (high > minus_infinity) {
    for (const T value : values) hidden = std::max(hidden, value <= minus_infinity ? value : T{0});
  }
  const auto as_double = [](T bits) -> double { return std::bit_cast<Float>(bits); };
  const auto is_less = [](double a, double b) { return !(a >= b) && !std::isnan(a); };
  const auto [least, greatest] =
      std::ranges::minmax({low, high, signed_low, signed_high, hidden}, is_less, as_double);
  return {std::bit_cast<u64>(as_double(least)), std::bit_cast<u64>(as_double(greatest))};
}

// By a string's size: the bytes of a word that are its own.
constexpr std::array<u64, 9> own_bytes = [] {
  std::array<u64, 9> masks{};
  for (std::size_t size = 1; size < masks.size(); ++size) masks[size] = masks[size - 1] << 8 | 0xff;
  return masks;
}();

u64 leading_word(const Strings& strings, std::size_t row) {
  const std::size_t start = strings.offsets[row];
  const std::size_t size = std::min(strings.offsets[row + 1] - start, sizeof(u64));
  u64 word = 0;
  if (start + sizeof word <= strings.bytes.size()) {
    word = load_at<u64>(&strings.bytes[start]) & own_bytes[size];
  } else {
    for (std::size_t k = 0; k < size; ++k) word |= u64{strings.bytes[start + k]} << 8 * k;
  }
  return __builtin_bswap64(word);
}

}  // namespace

template <class T>
Bounds bounds_of(const Numbers<T>& numbers, bool is_signed) {
  if (numbers.floating) return float_bounds(numbers.values);
  const auto extend = [&](T value) -> u64 {
    return is_signed ? i64{static_cast<std::make_signed_t<T>>(value)} : u64{value};
  };
  const auto [low, high] = range_of(numbers.values, is_signed);
  return {extend(low), extend(high)};
}

template Bounds bounds_of(const Numbers<u32>&, bool);
template Bounds bounds_of(const Numbers<u64>&, bool);

Bounds bounds_of(const Strings& strings, std::span<const u32> validity) {
  Bounds bounds{~u64{0}, 0};
  for (std::size_t row = 0; row < strings.count(); ++row) {
    if (!validity.empty() && validity[row] == 0) continue;
    const u64 word = leading_word(strings, row);
    bounds = {std::min(bounds.min, word), std::max(bounds.max, word)};
  }
  return bounds;
}

}  // namespace zipflow::detail
