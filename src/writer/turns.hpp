// Lets the row groups of one column use its shared tables and its habits in their order, while they are
// encoded in parallel. Tasks start in that order too, so whoever is waited for is already running.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <tuple>

#include "planner/request.hpp"

namespace zipflow::detail {

// A field, an encoding, and how many tables that encoding has used for the field before, within one chunk.
using TableName = std::tuple<const void*, u32, u32>;

class Turns {
 public:
  // In order, before the row group's task starts. Tables take their turns independently, so no room can be
  // pooled: `allowance` is for each encoding in each field, and halves for each further table of theirs.
  void enter(u64 group, u64 allowance);
  void take(u64 group, const void* field, u32 encoding, const Turn& turn);
  // For the column's own values. Now and then a row group leads: those after it wait for its plan, and follow
  // it.
  Plan encode_by_habit(u64 group, const Request& request, const std::function<Plan(const Request&)>& encode);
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

  // Runs `action` once the earlier row groups have done so for this name, or have left.
  void in_order(u64 group, TableName name, const std::function<void()>& action);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<u64, Visitor> visitors_;
  std::map<TableName, Place> places_;
  Request last_request_;
  Request habit_;
  u64 followers_ = 0;
};

}  // namespace zipflow::detail
