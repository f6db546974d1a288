// What a chunk's plan may use beyond its own values: the other columns of its row group, and the tables that
// earlier row groups have left. The writer provides it.
#pragma once

#include "encodings/encoding.hpp"

namespace zipflow::detail {

class Surroundings {
 public:
  virtual ~Surroundings() = default;

  // The input of the plan's root, or of one of its children, in case another column refers to it.
  virtual void offer(u32 child, const Numbers<u32>& words) = 0;
  virtual void offer(u32 child, const Numbers<u64>& words) = 0;
  virtual const SourceValues& source(Reference reference) = 0;

  virtual bool has_other_row_groups() const = 0;
  // Each encoding has its own tables.
  virtual void take_turn(u32 encoding, const Turn& turn) = 0;
};

}  // namespace zipflow::detail
