// Arithmetic. Exact numbers are 64 or 128 bits wide, and a decimal's scale is the binder's business.
#pragma once

#include "scan/operations/value.cuh"

namespace zf::scans {

constexpr u32 most_digits = 38;
constexpr u64 double_sign = u64{1} << 63;
// The one NaN that a computation gives, since processors differ in theirs.
constexpr u64 double_nan = 0x7ff8000000000000;
constexpr u32 float_nan = 0x7fc00000;

constexpr u64 magnitude(i64 value) { return value < 0 ? 0 - static_cast<u64>(value) : value; }
constexpr u128 magnitude(i128 value) { return value < 0 ? 0 - static_cast<u128>(value) : value; }
constexpr bool is_nan(double value) { return value != value; }  // NOLINT(misc-redundant-expression)

constexpr Value<i128> with_sign(u128 size, bool is_negative, bool fits = true) {
  constexpr u64 half_the_digits = 10000000000000000000ULL;
  return checked(static_cast<i128>(is_negative ? 0 - size : size),
                 fits && size < u128{half_the_digits} * half_the_digits);
}

struct Add : Strict {
  static constexpr Value<i64> of(i64 a, i64 b) {
    const auto sum = static_cast<i64>(static_cast<u64>(a) + b);
    return checked(sum, ((a ^ sum) & (b ^ sum)) >= 0);
  }
  static constexpr Value<i128> of(i128 a, i128 b) {
    const auto sum = static_cast<i128>(static_cast<u128>(a) + b);
    return with_sign(magnitude(sum), sum < 0, ((a ^ sum) & (b ^ sum)) >= 0);
  }
  static constexpr Value<double> of(double a, double b) { return {a + b}; }
};

struct Subtract : Strict {
  static constexpr Value<i64> of(i64 a, i64 b) {
    const auto rest = static_cast<i64>(static_cast<u64>(a) - b);
    return checked(rest, ((a ^ b) & (a ^ rest)) >= 0);
  }
  static constexpr Value<i128> of(i128 a, i128 b) {
    const auto rest = static_cast<i128>(static_cast<u128>(a) - b);
    return with_sign(magnitude(rest), rest < 0, ((a ^ b) & (a ^ rest)) >= 0);
  }
  static constexpr Value<double> of(double a, double b) { return {a - b}; }
};

struct Multiply : Strict {
  static constexpr Value<i64> of(i64 a, i64 b) {
    const i128 product = i128{a} * b;
    return checked(static_cast<i64>(product), product == static_cast<i64>(product));
  }
  // It can fit only if the smaller factor has 64 bits.
  static constexpr Value<i128> of(i128 a, i128 b) {
    const u128 small = lesser(magnitude(a), magnitude(b));
    const u128 large = greater(magnitude(a), magnitude(b));
    const u128 low = u128{static_cast<u64>(small)} * static_cast<u64>(large);
    const u128 high = u128{static_cast<u64>(small)} * static_cast<u64>(large >> 64) + (low >> 64);
    return with_sign(high << 64 | static_cast<u64>(low), (a < 0) != (b < 0), (small | high) >> 64 == 0);
  }
  static constexpr Value<double> of(double a, double b) { return {a * b}; }
};

struct Divide : Strict {
  static Value<double> of(double a, double b) { return {a / b}; }
};

struct Quotient : Strict {
  template <class T>
  static constexpr Value<T> of(T a, T b) {
    if (b == 0) return {0, null};
    return b == -1 ? Subtract::of(T{0}, a) : Value<T>{a / b};
  }
};

struct Remainder : Strict {
  template <class T>
  static constexpr Value<T> of(T a, T b) {
    if (b == 0) return {0, null};
    return {b == -1 ? 0 : a % b};
  }
  static Value<double> of(double a, double b) { return {float_remainder(a, b)}; }
};

// The divisor is positive.
struct FloorDivide : Strict {
  template <class T>
  static constexpr Value<T> of(T a, T b) {
    return {a / b - (a % b < 0 ? 1 : 0)};
  }
};

struct Widen : Strict {
  static constexpr Value<i128> of(i64 value) { return {value}; }
};

struct Narrow : Strict {
  static constexpr Value<i64> of(i128 value) {
    return checked(static_cast<i64>(value), value == static_cast<i64>(value));
  }
};

// For a result whose type is narrower than its form.
struct Bounded : Strict {
  template <class T>
  static constexpr Value<T> of(T value, T least, T most) {
    return checked(value, least <= value && value <= most);
  }
};

struct ToReal : Strict {
  static constexpr Value<double> of(i64 value) { return {static_cast<double>(value)}; }
  // By halves, which every processor rounds alike.
  static constexpr Value<double> of(i128 value) {
    const u128 size = magnitude(value);
    const double real = static_cast<double>(static_cast<u64>(size >> 64)) * 0x1p64 +
                        static_cast<double>(static_cast<u64>(size));
    return {value < 0 ? -real : real};
  }
};

// A float is held as a double. Rounding after each operation gives what a float's own arithmetic would.
struct RoundToFloat : Strict {
  static Value<double> of(double value) { return {static_cast<float>(value)}; }
};

struct DoubleBits : Strict {
  static Value<i64> of(double value) {
    return {static_cast<i64>(is_nan(value) ? double_nan : bit_copy<u64>(value))};
  }
};

struct FloatBits : Strict {
  static Value<i64> of(double value) {
    return {is_nan(value) ? float_nan : bit_copy<u32>(static_cast<float>(value))};
  }
};

// An integer that sorts and groups as the double does.
struct Ordinal : Strict {
  static Value<i64> of(double value) {
    const auto size = static_cast<i64>(DoubleBits::of(value).value & ~double_sign);
    return {value < 0 ? -size : size};
  }
};

struct FromOrdinal : Strict {
  static Value<double> of(i64 ordinal) {
    return {bit_copy<double>(magnitude(ordinal) | (ordinal < 0 ? double_sign : 0))};
  }
};

}  // namespace zf::scans
