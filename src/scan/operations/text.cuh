// Text is UTF-8, and any other bytes are safe.
#pragma once

#include "scan/operations/value.cuh"

namespace zf::scans {

// Negative, 0 or positive. `Byte` may be volatile.
template <class Byte>
constexpr i32 compare(Text a, const Byte* bytes, u32 size) {
  ZF_SHORT_LOOP
  for (u32 i = 0; i < lesser(a.size, size); ++i) {
    const i32 difference = a.bytes[i] - bytes[i];
    if (difference != 0) return difference;
  }
  return static_cast<i32>(a.size > size) - static_cast<i32>(a.size < size);
}

constexpr bool continues_character(u8 byte) { return (byte & 0xc0) == 0x80; }

// Where the character that is `count` after the one at `at` starts, or the end.
constexpr u32 skip_characters(Text text, u32 at, i64 count) {
  for (; count > 0 && at < text.size; --count) {
    for (++at; at < text.size && continues_character(text.bytes[at]);) ++at;
  }
  return at;
}

// The first place from `at` on that holds the byte, or the end. Whole aligned words are tested at once.
inline u32 find_byte(Text text, u32 at, u8 byte) {
  constexpr u64 ones = 0x0101010101010101;
  while (at < text.size) {
    if (reinterpret_cast<u64>(text.bytes + at) % sizeof(u64) == 0 && text.size - at >= sizeof(u64)) {
      const u64 others = *reinterpret_cast<const u64*>(text.bytes + at) ^ ones * byte;
      if (((others - ones) & ~others & ones << 7) == 0) {
        at += sizeof(u64);
        continue;
      }
      while (text.bytes[at] != byte) ++at;
    }
    if (text.bytes[at] == byte) break;
    ++at;
  }
  return at;
}

// The pattern is made of 16-bit units: bytes, and these two.
constexpr u16 any_text = 256;
constexpr u16 any_character = 257;

// After a mismatch only the latest `%` takes more, so the time is at most the product of the lengths.
struct Like : Strict {
  static Value<bool> of(Text text, Text pattern) {
    const auto* units = reinterpret_cast<const u16*>(pattern.bytes);
    const u32 count = pattern.size / sizeof(u16);
    u32 at = 0;
    u32 unit = 0;
    u32 resume_at = 0;
    u32 resume_unit = 0;  // the one after that `%`; 0 if there was none
    while (at < text.size || unit < count) {
      const u16 wanted = unit < count ? units[unit] : any_character;
      if (wanted == any_text) {
        resume_at = at;
        resume_unit = ++unit;
        if (unit == count) break;
      } else if (at < text.size && unit < count && (wanted == any_character || wanted == text.bytes[at])) {
        at = wanted == any_character ? skip_characters(text, at, 1) : at + 1;
        ++unit;
      } else if (at == text.size || resume_unit == 0) {
        return {false};
      } else {
        unit = resume_unit;
        at = resume_at = units[unit] < any_text ? find_byte(text, resume_at + 1, units[unit])
                                                : skip_characters(text, resume_at, 1);
      }
    }
    return {true};
  }
};

// Characters count from 1, or from the end if `from` is negative. A negative `count` takes those before.
// What lies outside the text is left out.
struct Substring : Strict {
  static constexpr Value<Text> of(Text text, i64 from, i64 count) {
    constexpr i64 far = i64{1} << 60;
    count = greater(-far, lesser(count, far));
    from = greater(-far, lesser(from, far));
    i64 first = from - 1;
    if (from < 0) {
      first = from;
      for (u32 at = 0; at < text.size; at = skip_characters(text, at, 1)) ++first;
    }
    const i64 skipped = greater<i64>(lesser(first, first + count), 0);
    const u32 begin = skip_characters(text, 0, skipped);
    const u32 end = skip_characters(text, begin, greater(first, first + count) - skipped);
    return {{text.bytes + begin, end - begin}};
  }
};

}  // namespace zf::scans
