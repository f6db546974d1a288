// A dictionary, vocabulary or map that the chunks of many row groups use. Row groups take turns with it, in
// their order, so its contents do not depend on threads. It is stored once, when the pack ends.
#pragma once

#include <functional>
#include <memory>

#include "format/plan.hpp"

namespace zipflow::detail {

class ChildEncoder;

// Entries may be added, but one that a chunk has used must never change.
class SharedTable {
 public:
  virtual ~SharedTable() = default;

  virtual u64 memory_bytes() const = 0;
  // Once no row group is left: gives the entries to `children.encode(0, ...)`.
  virtual Plan encode(ChildEncoder& children) const = 0;
  // Of the longest string, as `slot_bytes` counts.
  virtual u64 slot_bytes() const { return 0; }
  // Sets those parameters of a node above the table that depend on all of its entries.
  virtual void complete(Plan& /*parent*/) const {}
};

enum class Sharing { forbidden, allowed, required };

// `table` is what the last row group left, or null; leave it, add to it or replace it. `room` is how many
// more bytes the column's tables may take. One that is replaced still counts.
using Turn = std::function<void(std::shared_ptr<SharedTable>& table, u64 room)>;

// The child that stands for the table. `kind` is word32 for words of any size. Until the pack ends,
// its count and total may say what the chunk added to the table, so that the planner charges for it.
Plan shared_plan(std::shared_ptr<const SharedTable> table, Kind kind);

}  // namespace zipflow::detail
