// Cuts a decoder into the parts that one of the library's forms calls. With `k` and `j` for an iteration of
// the outer and the inner loop, they are:
//
//   any form     whole       the decoder
//   elements     element     value k
//   steps, runs  start       the count of iterations; it writes where each scan starts to the state
//                term        one for each scan: its next value, after iteration k
//   steps        before      the writes ahead of the loop, if there are any
//                step        the writes of iteration k
//                after       those of the last turn and of what follows it, if there are any
//   runs         run_start   the index of the first value that iteration k writes
//                run_length  how many it writes
//                element     value j of those
#pragma once

#include <map>

#include "analysis.hpp"
#include "scans.hpp"
#include "signature.hpp"

namespace zipflow::cc {

// As in src/encodings/plugin/interface.hpp.
enum class Form { elements, steps, runs, chunks };

inline const char* name_of(Form form) {
  constexpr const char* names[] = {"elements", "steps", "runs", "chunks"};
  return names[static_cast<int>(form)];
}

struct ScanPart {
  Operator combine;
  unsigned bits;
  llvm::Function* term;
};

struct Parts {
  Form form = Form::chunks;
  std::string why_not_better;  // if the pattern would allow a form other than `chunks`
  std::map<std::string, llvm::Function*> named;
  std::vector<ScanPart> scans;
  bool writes_whole_values = false;
  bool repeats = false;  // all values of a run are the same
};

// `decoder` is of a PlainCopy, and is changed.
Parts extract(llvm::Function& decoder, Pattern pattern, const Signature& signature,
              llvm::FunctionAnalysisManager& analyses);

}  // namespace zipflow::cc
