#include "writer/turns.hpp"

#include <algorithm>

namespace zipflow::detail {

void Turns::enter(u64 group, u64 allowance) {
  const std::lock_guard lock(mutex_);
  visitors_[group].allowance = allowance;
}

void Turns::take(u64 group, const void* field, u32 encoding, const Turn& turn) {
  std::unique_lock lock(mutex_);
  const auto self = visitors_.find(group);
  TableName name{field, encoding};
  while (self->second.served.contains(name)) ++name.ordinal;
  changed_.wait(lock, [&] {
    return std::all_of(visitors_.begin(), self,
                       [&](const auto& earlier) { return earlier.second.served.contains(name); });
  });
  Place& place = places_[name];
  const u64 share = self->second.allowance >> name.ordinal % 64;
  lock.unlock();

  const std::shared_ptr<const SharedTable> before = place.table;
  const u64 bytes_before = before ? before->memory_bytes() : 0;
  turn(place.table, share - std::min(share, place.bytes));
  if (place.table) place.bytes += place.table->memory_bytes() - (place.table == before ? bytes_before : 0);

  lock.lock();
  self->second.served.insert(name);
  changed_.notify_all();
}

void Turns::leave(u64 group) {
  const std::lock_guard lock(mutex_);
  visitors_.erase(group);
  changed_.notify_all();
}

}  // namespace zipflow::detail
