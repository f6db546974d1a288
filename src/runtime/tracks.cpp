#include "runtime/tracks.hpp"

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

// In picoseconds: a column's own decoding, its writes, and its share of its launches.
double time_of(const ChunkTask& task) {
  constexpr double launches_time = 3e6;
  return launches_time + task.decode_time();
}

}  // namespace

std::vector<u8> assign_tracks(const Work& work, u32 count) {
  const u32 tasks = work.tasks.size();
  Groups groups(tasks);
  std::unordered_map<const Field*, u32> first_of_column;
  std::vector<u32> firsts;
  for (u32 task = 0; task < tasks; ++task) {
    const ChunkTask& own = work.tasks[task];
    for (const TaskInput& input : own.inputs) groups.join(task, input.task);
    if (own.is_table()) continue;
    const auto [first, is_new] = first_of_column.try_emplace(own.place.column, task);
    groups.join(task, first->second);
    if (is_new) firsts.push_back(task);
  }
  // A column's first chunk stands for the others.
  std::vector<double> weights(tasks);
  std::vector<u32> names;
  for (const u32 task : firsts) {
    const u32 name = groups.name_of(task);
    if (weights[name] == 0) names.push_back(name);
    weights[name] += time_of(work.tasks[task]);
  }

  // The heaviest first, each to the track that has the least.
  std::ranges::stable_sort(names, std::greater(), [&](u32 name) { return weights[name]; });
  std::vector<double> loads(count);
  std::vector<u8> tracks(tasks);
  for (const u32 name : names) {
    tracks[name] = std::ranges::min_element(loads) - loads.begin();
    loads[tracks[name]] += weights[name];
  }
  for (u32 task = 0; task < tasks; ++task) tracks[task] = tracks[groups.name_of(task)];
  return tracks;
}

void follow(Gpu& gpu, Stream stream, Stream leader) {
  if (stream != leader) gpu.wait(stream, record_event(gpu, leader).get());
}

Tracks::Tracks(Card& card, std::optional<Stream> first, u32 count) : gpu_(card.gpu()) {
  if (first) streams_.push_back(*first);
  while (streams_.size() < count) streams_.push_back(borrowed_.emplace_back(card.borrow_stream()).get());
}

void Tracks::wait(Event event) const {
  for (Stream stream : streams_) gpu_.wait(stream, event);
}

void Tracks::follow(Stream leader) const {
  OwnedEvent event;
  for (Stream stream : streams_) {
    if (stream == leader) continue;
    if (!event) event = record_event(gpu_, leader);
    gpu_.wait(stream, event.get());
  }
}

void Tracks::lead(Stream follower) const {
  for (Stream stream : streams_) detail::follow(gpu_, follower, stream);
}

std::vector<OwnedEvent> Tracks::record() const {
  std::vector<OwnedEvent> events(streams_.size());
  std::ranges::transform(streams_, events.begin(), [&](Stream stream) { return record_event(gpu_, stream); });
  return events;
}

}  // namespace zipflow::detail
