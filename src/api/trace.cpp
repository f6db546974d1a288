// In the Chrome format, each slot of the timeline is a process, with a thread for each of its threads and
// streams.
#include "zipflow/trace.hpp"

#include <fmt/format.h>

#include <cmath>
#include <iterator>
#include <set>

#include "device/timeline.hpp"

namespace zipflow {

using namespace detail;

namespace {

class ChromeEvents {
 public:
  void add(const TimedCall& call) {
    add_span(call.name, "call", track(call.slot, false, 0), call.start, call.end,
             call.failed ? R"("failed":true)" : "");
    for (const TimedSpan& span : call.spans) {
      const ActivityInfo info = info_of(span.activity);
      add_span(info.name, category(info), track(call.slot, info.is_on_stream(), span.track), span.start,
               span.end, span.bytes == 0 ? "" : fmt::format(R"("bytes":{})", span.bytes));
    }
  }

  const std::string& text() const { return text_; }

 private:
  // Viewers sort by id, so streams come before the many threads.
  static constexpr u32 first_thread_id = 1000;
  static constexpr u32 ids_a_slot = 100'000;

  struct Track {
    u32 process;
    u32 thread;
  };

  static const char* category(const ActivityInfo& info) {
    if (info.resource == Resource::link) return "link";
    return info.resource == Resource::gpu ? "gpu" : "host";
  }

  // Names it when it is first used.
  Track track(u32 slot, bool is_stream, u32 index) {
    const Track place{slot + 1, (slot + 1) * ids_a_slot + (is_stream ? 0 : first_thread_id) + index};
    if (!named_.insert(place.thread).second) return place;
    const bool is_caller = !is_stream && index == 0;
    if (is_caller) add_name("process", place, slot == 0 ? "ZipFlow" : fmt::format("ZipFlow {}", slot + 1));
    add_name("thread", place,
             is_caller ? "caller" : fmt::format("{} {}", is_stream ? "stream" : "worker", index));
    return place;
  }

  auto next() { return std::back_inserter(text_ += text_.empty() ? "\n" : ",\n"); }

  void add_name(const char* kind, Track place, std::string_view name) {
    fmt::format_to(next(), R"({{"name":"{}_name","ph":"M","pid":{},"tid":{},"args":{{"name":"{}"}}}})", kind,
                   place.process, place.thread, name);
  }

  // Both ends are rounded before one is taken from the other, so that spans still nest.
  void add_span(const char* name, const char* kind, Track place, double start, double end,
                std::string_view arguments) {
    const auto microseconds = [](double seconds) { return std::round(seconds * 1e9) / 1e3; };
    fmt::format_to(
        next(),
        R"({{"name":"{}","cat":"{}","ph":"X","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},"args":{{{}}}}})",
        name, kind, place.process, place.thread, microseconds(start), microseconds(end) - microseconds(start),
        arguments);
  }

  std::string text_;
  std::set<u32> named_;
};

std::string bottleneck_of(const Timeline& timeline, std::span<const TimedCall> calls) {
  return name_bottleneck(calls) + (timeline.is_full() ? ", until the trace was full" : "");
}

}  // namespace

Trace::Trace() : timeline_(std::make_shared<Timeline>()) {}

std::string Trace::json() const {
  return timeline_->read([&](std::span<const TimedCall> calls) {
    ChromeEvents events;
    for (const TimedCall& call : calls) events.add(call);
    return fmt::format("{{\"otherData\":{{\"summary\":\"{}\"}},\"traceEvents\":[{}\n]}}\n",
                       bottleneck_of(*timeline_, calls), events.text());
  });
}

std::string Trace::bottleneck() const {
  return timeline_->read([&](std::span<const TimedCall> calls) { return bottleneck_of(*timeline_, calls); });
}

}  // namespace zipflow
