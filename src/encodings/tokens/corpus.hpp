// A column read as the tokenizer's symbols.
#pragma once

#include "encodings/sequences.hpp"
#include "encodings/tokens/tokenizer.hpp"

namespace zipflow::detail {

struct Corpus {
  // Tokens suit the text that they were learned from better than any that follows, so a fair test needs other
  // text.
  enum class Part { all, training, test };

  Strings rows;
  bool marks_rows = false;  // or else it is only the bytes
  Part part = Part::all;    // that samples are drawn from

  Corpus only(Part chosen) const { return {rows, marks_rows, chosen}; }
  u64 size() const { return rows.total() + (marks_rows ? rows.count() : 0); }
  // Appends symbols [begin, end).
  void read(u64 begin, u64 end, Array<Symbol>& symbols) const;
  // The tokens of about `count` symbols from all over the part. Each `draw` takes others. Returns how many
  // symbols.
  u64 cut_sample(const Tokenizer& tokenizer, u64 count, u32 draw, Array<u32>& tokens) const;
  Array<u32> cut(const Tokenizer& tokenizer) const;
};

}  // namespace zipflow::detail
