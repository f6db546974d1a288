#include "runtime/lanes.hpp"

#include <numeric>
#include <unordered_map>

namespace zipflow::detail {
namespace {

// Sets of tasks, each named by one of its members.
class Groups {
 public:
  explicit Groups(std::size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  u32 name_of(u32 task) {
    while (parents_[task] != task) task = parents_[task] = parents_[parents_[task]];
    return task;
  }
  void join(u32 first, u32 second) { parents_[name_of(first)] = name_of(second); }

 private:
  std::vector<u32> parents_;
};

// A stored byte takes about as long to decode as this many take to write.
constexpr u64 stored_byte_weight = 32;

}  // namespace

std::vector<u8> assign_lanes(const Work& work) {
  const u32 count = work.tasks.size();
  Groups groups(count);
  std::unordered_map<const Field*, u32> first_of_column;
  for (u32 task = 0; task < count; ++task) {
    const ChunkTask& own = work.tasks[task];
    for (const TaskInput& input : own.inputs) groups.join(task, input.task);
    if (!own.is_table()) groups.join(task, first_of_column.emplace(own.place.column, task).first->second);
  }
  std::vector<u64> weights(count);
  std::vector<u32> names;
  for (u32 task = 0; task < count; ++task) {
    weights[groups.name_of(task)] +=
        1 + work.tasks[task].output_bytes + stored_byte_weight * work.tasks[task].chunk().size;
    if (groups.name_of(task) == task) names.push_back(task);
  }

  // The heaviest first, each to the lane that has the least.
  std::ranges::stable_sort(names, std::greater(), [&](u32 name) { return weights[name]; });
  std::array<u64, most_lanes> loads{};
  std::vector<u8> lanes(count);
  for (const u32 name : names) {
    lanes[name] = std::ranges::min_element(loads) - loads.begin();
    loads[lanes[name]] += weights[name];
  }
  for (u32 task = 0; task < count; ++task) lanes[task] = lanes[groups.name_of(task)];
  return lanes;
}

void follow(Gpu& gpu, Stream stream, Stream leader) {
  if (stream != leader) gpu.wait(stream, record_event(gpu, leader).get());
}

Lanes::Lanes(Card& card, std::optional<Stream> first, u32 count) : gpu_(card.gpu()) {
  if (first) streams_.push_back(*first);
  while (streams_.size() < count) streams_.push_back(borrowed_.emplace_back(card.borrow_stream()).get());
}

void Lanes::wait(Event event) const {
  for (Stream stream : streams_) gpu_.wait(stream, event);
}

void Lanes::follow(Stream leader) const {
  OwnedEvent event;
  for (Stream stream : streams_) {
    if (stream == leader) continue;
    if (!event) event = record_event(gpu_, leader);
    gpu_.wait(stream, event.get());
  }
}

void Lanes::lead(Stream follower) const {
  for (Stream stream : streams_) detail::follow(gpu_, follower, stream);
}

std::vector<OwnedEvent> Lanes::record() const {
  std::vector<OwnedEvent> events(streams_.size());
  std::ranges::transform(streams_, events.begin(), [&](Stream stream) { return record_event(gpu_, stream); });
  return events;
}

}  // namespace zipflow::detail
