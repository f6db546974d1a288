// Lets the row groups of one column use its shared tables in their order, while they are encoded in parallel.
// Tasks start in that order too, so whoever is waited for is already running.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

#include "encodings/shared_table.hpp"

namespace zipflow::detail {

// The `ordinal`-th table that an encoding has used for a field of a chunk.
struct TableName {
  const void* field = nullptr;
  u32 encoding = 0;
  u32 ordinal = 0;

  auto operator<=>(const TableName&) const = default;
};

class Turns {
 public:
  // In order, before the row group's task starts. Tables take their turns independently, so no room can be
  // pooled: `allowance` is for each encoding in each field, and halves for each further table of theirs.
  void enter(u64 group, u64 allowance);
  void take(u64 group, const void* field, u32 encoding, const Turn& turn);
  // Whether or not the task succeeded.
  void leave(u64 group);

 private:
  struct Visitor {
    u64 allowance = 0;
    std::set<TableName> served;
  };

  struct Place {
    std::shared_ptr<SharedTable> table;
    u64 bytes = 0;  // with those of the tables that it replaced
  };

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<u64, Visitor> visitors_;
  std::map<TableName, Place> places_;
};

}  // namespace zipflow::detail
