// What an expression gives for one row. The CPU and the GPU both include the files of this folder, which is
// why they give the same answers.
//
// An overflow does not stop anything. It is a state of the value, like null, and becomes an error only if
// that value is used. So the order in which operations run never shows.
#pragma once

#include "simt/types.cuh"

namespace zf::scans {

using i128 = __int128;
using u128 = unsigned __int128;

// NVRTC has these two functions built in, and no header for them. It would also unroll loops over text, which
// are short.
#ifdef __CUDACC_RTC__
#define ZF_SHORT_LOOP _Pragma("unroll 1")
inline double float_remainder(double a, double b) { return fmod(a, b); }
inline void copy_bytes(void* to, const void* from, u32 size) { memcpy(to, from, size); }
#else
#define ZF_SHORT_LOOP
inline double float_remainder(double a, double b) { return __builtin_fmod(a, b); }
inline void copy_bytes(void* to, const void* from, u32 size) { __builtin_memcpy(to, from, size); }
#endif

template <class To, class From>
To bit_copy(From value) {
  To copy;
  copy_bytes(&copy, &value, sizeof copy);
  return copy;
}

struct Text {
  const u8* bytes;
  u32 size;
};

constexpr u32 valid = 0;
constexpr u32 null = 1;
// Every state from this one on is a fault.
constexpr u32 too_many_digits = 2;
constexpr u32 too_much_text = 3;
// Plus the number of the node that overflowed.
constexpr u32 overflow = 4;

constexpr bool is_fault(u32 state) { return state > null; }

template <class T>
struct Value {
  T value;
  u32 state = valid;
};

template <class T>
constexpr Value<T> checked(T value, bool fits) {
  return {value, fits ? valid : overflow};
}

// An operation is a struct with a function `of`. One that derives from this gets its operands' states too.
struct SeesStates {
  static constexpr bool sees_states = true;
};

// Any other runs only on valid operands. A null makes its result null, whatever the others are.
struct Strict {
  static constexpr bool sees_states = false;
};

template <class Operation, class... T>
constexpr auto apply(u32 node, Value<T>... operands) {
  if constexpr (Operation::sees_states) {
    return Operation::of(operands...);
  } else {
    u32 state = valid;
    ((state = greater(state, operands.state)), ...);
    if (((operands.state == null) || ...)) state = null;
    decltype(Operation::of(operands.value...)) result{{}, state};
    if (state != valid) return result;
    result = Operation::of(operands.value...);
    if (result.state == overflow) result.state += node;
    return result;
  }
}

// For the conditions that `where` joins by AND. A fault counts only if none of them rejects the row.
constexpr bool rejects(Value<bool> condition) {
  return condition.state == null || (condition.state == valid && !condition.value);
}

// Constants are packed as two words each. Those of a text are its offset from `words`, and its size.
constexpr u32 constant_words = 2;

inline void unpack(const u64* words, u32 at, bool& value) { value = words[at] != 0; }
inline void unpack(const u64* words, u32 at, i64& value) { value = static_cast<i64>(words[at]); }
inline void unpack(const u64* words, u32 at, i128& value) {
  value = static_cast<i128>(u128{words[at + 1]} << 64 | words[at]);
}
inline void unpack(const u64* words, u32 at, double& value) { value = bit_copy<double>(words[at]); }
inline void unpack(const u64* words, u32 at, Text& value) {
  value = {reinterpret_cast<const u8*>(words) + words[at], static_cast<u32>(words[at + 1])};
}

template <class T>
T constant_at(const u64* words, u32 index) {
  T value{};
  unpack(words, constant_words * index, value);
  return value;
}

}  // namespace zf::scans
