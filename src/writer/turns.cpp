#include "writer/turns.hpp"

#include <algorithm>

#include "planner/habit.hpp"

namespace zipflow::detail {

void Turns::enter(u64 group, u64 allowance) {
  const std::lock_guard lock(mutex_);
  visitors_[group].allowance = allowance;
}

void Turns::in_order(u64 group, TableName name, const std::function<void()>& action) {
  std::unique_lock lock(mutex_);
  const auto self = visitors_.find(group);
  changed_.wait(lock, [&] {
    return std::all_of(visitors_.begin(), self,
                       [&](const auto& earlier) { return earlier.second.served.contains(name); });
  });
  lock.unlock();
  action();
  lock.lock();
  self->second.served.insert(name);
  changed_.notify_all();
}

void Turns::take(u64 group, const void* field, u32 encoding, const Turn& turn) {
  std::unique_lock lock(mutex_);
  const Visitor& self = visitors_.at(group);
  u32 ordinal = 0;
  while (self.served.contains({field, encoding, ordinal})) ++ordinal;
  const TableName name{field, encoding, ordinal};
  const u64 share = self.allowance >> ordinal % 64;
  Place& place = places_[name];
  lock.unlock();

  in_order(group, name, [&] {
    const std::shared_ptr<const SharedTable> before = place.table;
    const u64 bytes_before = before ? before->memory_bytes() : 0;
    turn(place.table, share - std::min(share, place.bytes));
    if (place.table) place.bytes += place.table->memory_bytes() - (place.table == before ? bytes_before : 0);
  });
}

Plan Turns::encode_by_habit(u64 group, const Request& request,
                            const std::function<Plan(const Request&)>& encode) {
  constexpr u64 leader_spacing = 16;
  std::optional<Plan> plan;
  Request habit;
  in_order(group, {}, [&] {
    if (request != last_request_) {
      habit_ = last_request_ = request;
      followers_ = 0;
    }
    habit = habit_;
    if (followers_++ % leader_spacing == 0) habit_ = with_habits(request, plan.emplace(encode(habit)));
  });
  return plan ? std::move(*plan) : encode(habit);
}

void Turns::leave(u64 group) {
  const std::lock_guard lock(mutex_);
  visitors_.erase(group);
  changed_.notify_all();
}

}  // namespace zipflow::detail
