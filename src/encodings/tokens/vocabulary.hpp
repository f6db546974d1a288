// What `tokens` and `phrases` share: the choice between them, and text cut into codes of a vocabulary that is
// the chunk's own or serves many row groups.
#pragma once

#include "encodings/encoding.hpp"
#include "encodings/tokens/learner.hpp"

namespace zipflow::detail {

// Where codes point. A vocabulary has a section for each `section_of`, and lists the commonest of each first.
struct Numbering {
  u32 first_ending = 0;  // codes from this one on end a row
  std::array<u32, section_count> section_starts{};
};

struct CodedText {
  Array<u32> codes;
  Array<u32> starts;  // of the bytes that each tile of codes gives
  Numbering numbering;
  u64 slot = 0;
  Plan vocabulary;
};

// `vocabulary_child` is the vocabulary's place among the children.
CodedText code_text(const Corpus& corpus, u32 vocabulary_child, ChildEncoder& children);

// As `RangeFunctions::estimate`. Each takes long to try, so only one of the two kinds of corpus gets one.
std::optional<double> estimate_coded_text(const Corpus& corpus);
// Text rarely packs to less than a quarter.
inline double hopeful_text_cost(double bytes, double rows) { return (bytes + rows) / 4; }

void validate_vocabulary(const Plan& vocabulary, const Plan& codes);

}  // namespace zipflow::detail
