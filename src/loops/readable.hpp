// Which addresses can be read with no fault. A loop's chunks are listed ahead of its checks, so after a
// damaged one the list may lead anywhere.
#pragma once

#include <optional>
#include <vector>

#include "loops/range.hpp"

namespace zipflow::detail::loops {

class Readable {
 public:
  // As the process's memory is mapped now. Nothing is readable if the system does not tell.
  Readable();

  bool holds(Range range);

 private:
  struct Mapping {
    Range range;
    std::optional<bool> is_whole;
  };

  std::vector<Mapping> mappings_;
};

}  // namespace zipflow::detail::loops
