// The integers that stand for a column in relations: an integer's own value, a decimal float's digits, or the
// dictionary code of a string.
#pragma once

#include "encodings/encoding.hpp"

namespace zipflow::detail {

// Which of a plan's words they are.
enum class Aspect { values, digits, codes };

struct Face {
  Aspect aspect = Aspect::values;
  Family family = Family::numbers;
  Array<u64> words;  // extended; none if the column takes no part in relations
  u32 entries = 0;   // of the dictionary, for codes
};

Face face_of(const Numbers<u32>& numbers, bool is_signed);
Face face_of(const Numbers<u64>& numbers, bool is_signed);
Face face_of(const Strings& strings);

// The encoding that a column's root must be to show this aspect; null if any will do.
const Encoding* root_for(Aspect aspect, Family family);
// As in Reference::child.
u32 child_for(Aspect aspect);

// Of words of `width` bytes.
Extension extension_for(u32 width, bool is_signed);

}  // namespace zipflow::detail
