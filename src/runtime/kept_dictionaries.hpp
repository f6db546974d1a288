// A table has one Arrow dictionary for each such field, so the batches of a load share those that the first
// one decoded. Decoding them for each would cost a dictionary's size times the row groups.
#pragma once

#include "runtime/work.hpp"

namespace zipflow::detail {

class KeptDictionaries {
 public:
  // Drops the fetches of those that it has.
  void spare(std::vector<Fetch>& fetches) const;
  // Gives them to work that was laid out without them, and counts their memory.
  void lend(Work& work) const;
  // From work that is done.
  void keep(const Work& work);

 private:
  std::vector<OutputArray> outermost_;  // depth first
};

}  // namespace zipflow::detail
