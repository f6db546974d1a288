#include "writer/exchange.hpp"

namespace zipflow::detail {

Exchange::Exchange(std::span<const Request> requests) : left_(requests.size()) {
  std::vector<bool> added(requests.size());
  for (u32 column = 0; column < requests.size(); ++column) add_in_order(column, requests, added);
}

void Exchange::add_in_order(u32 column, std::span<const Request> requests, std::vector<bool>& added) {
  if (added[column]) return;
  added[column] = true;
  for (const Reference reference : references_in(requests[column])) {
    wanted_[reference];
    add_in_order(reference.column, requests, added);
  }
  order_.push_back(column);
}

template <class T>
void Exchange::offer(Reference reference, const Numbers<T>& words, bool is_signed) {
  const auto wanted = wanted_.find(reference);
  if (wanted == wanted_.end()) return;
  SourceValues source{reference, extension_for(words.width, is_signed), Array<u64>(words.values.size())};
  std::ranges::transform(words.values, source.values.begin(), source.extension);
  const std::lock_guard lock(mutex_);
  wanted->second = std::move(source);
  changed_.notify_all();
}

template void Exchange::offer(Reference, const Numbers<u32>&, bool);
template void Exchange::offer(Reference, const Numbers<u64>&, bool);

const SourceValues& Exchange::wait_for(Reference reference) {
  const std::optional<SourceValues>& source = wanted_.at(reference);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return source || left_[reference.column]; });
  if (!source) fail(ErrorCode::invalid_argument, "the column that it refers to could not be encoded");
  return *source;
}

void Exchange::leave(u32 column) {
  const std::lock_guard lock(mutex_);
  left_[column] = true;
  changed_.notify_all();
}

}  // namespace zipflow::detail
