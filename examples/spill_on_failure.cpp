// Lets another allocator take memory from a SpillManager when it runs out, with the public API alone. With
// RMM, hand `make_room` and the manager's address to a failure_callback_resource_adaptor.
#include <cstdint>
#include <iostream>
#include <new>
#include <numeric>
#include <vector>
#include <zipflow/zipflow.hpp>

namespace {

constexpr std::size_t mebibyte = 1 << 20;
constexpr std::size_t card_bytes = 256 * mebibyte;
constexpr std::size_t column_bytes = 48 * mebibyte;
constexpr std::size_t rows = column_bytes / sizeof(std::int64_t);

// True asks for another try, and comes only after progress, so the allocator's loop ends. It keeps no state,
// so a callback that is already installed can call it too.
bool make_room(std::size_t bytes, void* manager) {
  return static_cast<const zipflow::SpillManager*>(manager)->reclaim(bytes);
}

// Stands for an engine's own allocator on a small card, of which it gets what the manager leaves.
struct EngineAllocator {
  void allocate(std::size_t bytes) {
    while (used + bytes + neighbour.counters().pool_bytes > card_bytes) {
      if (!on_failure(bytes, argument)) throw std::bad_alloc();
    }
    used += bytes;
  }

  const zipflow::SpillManager& neighbour;
  bool (*on_failure)(std::size_t bytes, void* argument);
  void* argument;
  std::size_t used = 0;
};

zipflow::SpillHandle make_column(const zipflow::SpillManager& manager, std::int64_t first) {
  std::vector<std::int64_t> ids(rows);
  std::iota(ids.begin(), ids.end(), first);
  return manager.copy(ids.data(), column_bytes);
}

}  // namespace

int main() try {
  zipflow::SpillManager manager({.device_budget = card_bytes});  // on a GPU if there is one
  std::vector<zipflow::SpillHandle> columns;
  while (columns.size() < 4) columns.push_back(make_column(manager, std::int64_t(columns.size() * rows)));

  EngineAllocator engine{.neighbour = manager, .on_failure = make_room, .argument = &manager};
  engine.allocate(card_bytes / 2);
  const zipflow::SpillCounters counters = manager.counters();
  std::cout << "allocated " << engine.used / mebibyte << " MiB after compressing "
            << counters.compressed.raw_bytes / mebibyte << " MiB and moving "
            << counters.pinned.bytes + counters.pageable.bytes + counters.disk.bytes << " bytes\n";

  // Once the engine is done with that memory, a lease brings a column back.
  for (const zipflow::SpillHandle& column : columns) {
    const zipflow::SpillLease lease = column.lease();
    std::cout << "leased " << lease.size() / mebibyte << " MiB on " << manager.device().name();
    // On a GPU this is a device pointer, ready for your own kernels.
    const auto* ids = reinterpret_cast<const std::int64_t*>(lease.data());
    if (manager.device() == zipflow::Device::cpu())
      std::cout << "; its sum is " << std::accumulate(ids, ids + rows, std::int64_t{0});
    std::cout << "\n";
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
