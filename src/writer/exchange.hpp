// Hands the words of one column to those of its row group that refer to it. A source's task starts before
// theirs, and offers its words before it spends any time on them.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "planner/request.hpp"

namespace zipflow::detail {

class Exchange {
 public:
  // `requests` are by column, and form no cycle.
  explicit Exchange(std::span<const Request> requests);

  // The columns, with sources before what refers to them.
  const std::vector<u32>& order() const { return order_; }

  template <class T>
  void offer(Reference reference, const Numbers<T>& words, bool is_signed);
  const SourceValues& wait_for(Reference reference);
  // Whether or not the column's task succeeded.
  void leave(u32 column);

 private:
  void add_in_order(u32 column, std::span<const Request> requests, std::vector<bool>& added);

  std::vector<u32> order_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Reference, std::optional<SourceValues>> wanted_;
  std::vector<bool> left_;
};

}  // namespace zipflow::detail
