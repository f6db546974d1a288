#include "ingest/parquet/pages/flights.hpp"

#include "base/stop.hpp"
#include "device/recorder.hpp"
#include "ingest/parquet/pages/cpu_load.hpp"

namespace zipflow::detail::parquet {

Flights::Flights(Card& card, const LoadOptions& options, u32 streams)
    : card_(card), options_(options), stream_ends_(streams), streams_(card, std::nullopt, streams) {}

Launches Flights::lower(const Work& work) const {
  const HostSpan span(Activity::lower);
  return {work, std::vector<u8>(work.tasks.size()), std::array{TaskRange{0, work.tasks.size()}}, card_, {}};
}

void Flights::compile(std::span<const Graph> graphs) const {
  Work work;
  for (const Graph& sketch : graphs) work.add_graph([&sketch](Graph& graph) { graph = sketch; });
  card_.kernels().get(lower(work).keys(), options_.threads);
}

void Flights::launch(Flight flight, const OutputMemory& memory, Stream copies) {
  Work work;
  for (const DeviceChunk& chunk : flight.chunks)
    work.add_graph(std::bind_front(flight.lower, std::cref(chunk)));
  Launches launches = lower(work);
  const Memory workspace = memory.on_device(launches.workspace_bytes());
  const auto soonest = std::ranges::min_element(stream_ends_);
  *soonest = std::max(*soonest, flight.start) + flight.duration;
  Launched& own =
      launched_.emplace_back(Launched{std::move(flight), std::move(launches), workspace, *soonest});

  follow(card_.gpu(), copies, options_.stream);
  own.launches.prepare(nullptr, workspace.get(), workspace.get() + padded(own.launches.table_bytes()),
                       options_.threads, copies);
  const Tracks track(card_, streams_[soonest - stream_ends_.begin()], 1);
  track.follow(copies);
  own.launches.launch(0, track);
  own.done = record_event(card_.gpu(), track[0]);
}

void Flights::land_finished() {
  for (auto next = launched_.begin(); next != launched_.end();) {
    const auto launched = next++;
    if (card_.gpu().is_complete(launched->done.get())) land(launched);
  }
}

void Flights::land_soonest() {
  throw_if_stopped(options_.stop);
  land(std::ranges::min_element(launched_, {}, &Launched::end));
  land_finished();
}

void Flights::land(std::list<Launched>::iterator launched) {
  const Flight& flight = launched->flight;
  in_span(Activity::wait, [&] { card_.gpu().finish_event(launched->done.get()); });
  launched->launches.check([&](u32 task) -> ChunkPlace { explain_damage(*flight.chunks[task].load); });
  if (flight.on_landing) std::ranges::for_each(flight.chunks, flight.on_landing);
  launched_.erase(launched);
}

}  // namespace zipflow::detail::parquet
