// Comparisons, sets and SQL's logic of three values.
#pragma once

#include "scan/operations/numbers.cuh"
#include "scan/operations/text.cuh"

namespace zf::scans {

struct Less : Strict {
  template <class T>
  static constexpr Value<bool> of(T a, T b) {
    return {a < b};
  }
  static constexpr Value<bool> of(double a, double b) { return {!is_nan(a) && !(a >= b)}; }
  static constexpr Value<bool> of(Text a, Text b) { return {compare(a, b.bytes, b.size) < 0}; }
};

struct Equal : Strict {
  template <class T>
  static constexpr Value<bool> of(T a, T b) {
    return {a == b};
  }
  static constexpr Value<bool> of(double a, double b) { return {a == b || (is_nan(a) && is_nan(b))}; }
  static constexpr Value<bool> of(Text a, Text b) {
    return {a.size == b.size && (a.bytes == b.bytes || compare(a, b.bytes, b.size) == 0)};
  }
};

// Every comparison of an exact number with a literal, whatever its scale or size.
struct Within : Strict {
  template <class T>
  static constexpr Value<bool> of(T value, T least, T most) {
    return {least <= value && value <= most};
  }
};

// The list is packed constants: its length, and then its items in order.
struct Listed : Strict {
  template <class T>
  static Value<bool> of(T value, Text list) {
    const auto* words = reinterpret_cast<const u64*>(list.bytes);
    const u32 place = first_not_below(value, words);
    return {place <= words[0] && Equal::of(value, constant_at<T>(words, place)).value};
  }

  template <class T>
  static u32 first_not_below(T value, const u64* words) {
    u32 low = 1;
    for (u32 high = words[0] + 1; low < high;) {
      const u32 middle = (low + high) / 2;
      if (Less::of(constant_at<T>(words, middle), value).value) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

// A caller's keys.
struct KeyTable {
  enum Form : u64 { hashed, bitmap, mask };
  // A slot holds its key mixed with this, so that a cleared one is vacant. The key that is this very number
  // has the slot after the last.
  static constexpr u64 vacant_key = u64{1} << 63;

  const void* data;
  u64 count;  // of slots, which is a power of two, or of bits or bytes
  i64 first;
  Form form;

  static constexpr u64 home_of(u64 mixed, u64 slots) {
    mixed *= 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 32) & (slots - 1);
  }

  // replace(slot, expected, value) is a compare-and-swap that returns what was there.
  template <class Replace>
  static void insert(u64* slots, u64 count, i64 key, const Replace& replace) {
    const u64 mixed = key ^ vacant_key;
    if (mixed == 0) {
      replace(slots + count, 0, 1);
      return;
    }
    for (u64 slot = home_of(mixed, count);; slot = (slot + 1) & (count - 1)) {
      const u64 found = replace(slots + slot, 0, mixed);
      if (found == 0 || found == mixed) return;
    }
  }

  bool has(i64 key) const {
    if (form != hashed) {
      const u64 index = static_cast<u64>(key) - first;
      if (key < first || index >= count) return false;
      const auto* bytes = static_cast<const u8*>(data);
      return (form == mask ? bytes[index] : bytes[index / 8] & 1U << index % 8) != 0;
    }
    const auto* slots = static_cast<const u64*>(data);
    const u64 mixed = key ^ vacant_key;
    if (mixed == 0) return slots[count] != 0;
    for (u64 slot = home_of(mixed, count);; slot = (slot + 1) & (count - 1)) {
      if (slots[slot] == mixed || slots[slot] == 0) return slots[slot] != 0;
    }
  }
};

// The bytes of `table` are a KeyTable.
struct Member : Strict {
  template <class T>
  static Value<bool> of(T key, Text table) {
    const auto narrow = static_cast<i64>(key);
    return {key == narrow && reinterpret_cast<const KeyTable*>(table.bytes)->has(narrow)};
  }
};

struct Not : Strict {
  static constexpr Value<bool> of(bool value) { return {!value}; }
};

// One operand that is `Settling` decides, whatever the other is.
template <bool Settling>
struct Junction : SeesStates {
  static constexpr Value<bool> of(Value<bool> a, Value<bool> b) {
    if ((a.state == valid && a.value == Settling) || (b.state == valid && b.value == Settling))
      return {Settling};
    return {!Settling, greater(a.state, b.state)};
  }
};

using And = Junction<false>;
using Or = Junction<true>;

struct IsNull : SeesStates {
  template <class T>
  static constexpr Value<bool> of(Value<T> operand) {
    return {operand.state == null, operand.state == null ? valid : operand.state};
  }
};

struct Choose : SeesStates {
  template <class T>
  static constexpr Value<T> of(Value<bool> condition, Value<T> if_true, Value<T> otherwise) {
    if (is_fault(condition.state)) return {{}, condition.state};
    return rejects(condition) ? otherwise : if_true;
  }
};

// A condition's value for an entry of a dictionary, as a word.
constexpr u32 verdict_of(Value<bool> condition) { return 2 * condition.state + (condition.value ? 1 : 0); }
constexpr Value<bool> from_verdict(u32 verdict) { return {verdict % 2 != 0, verdict / 2}; }

}  // namespace zf::scans
