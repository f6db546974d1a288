// A sample table, as a batch and as a stream that holds only that batch.
#pragma once

#include <utility>
#include <zipflow/zipflow.hpp>

inline const zipflow::Batch trips = zipflow::Table::open("all-trips.zf").load();

inline int trips_schema(ArrowArrayStream*, ArrowSchema* out) {
  trips.export_schema(out);
  return 0;
}

inline int next_trips(ArrowArrayStream*, ArrowArray* out) {
  static bool sent = false;
  ArrowDeviceArray next{};
  if (!std::exchange(sent, true)) trips.export_array(&next);
  *out = next.array;
  return 0;
}

inline ArrowArrayStream batches{.get_schema = trips_schema,
                                .get_next = next_trips,
                                .release = [](ArrowArrayStream* self) { self->release = nullptr; }};
