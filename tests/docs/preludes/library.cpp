// What docs/library.md leaves to the reader.
#include <deque>

#include "trips.hpp"

zipflow::Stream stream = nullptr;

std::span<std::byte> allocate(std::size_t bytes) {
  static std::deque<std::vector<std::byte>> blocks;
  return blocks.emplace_back(bytes);
}
void consume(const zipflow::Batch&) {}

const std::span<const std::byte> input = allocate(1 << 20);
const ArrowSchema schema = [] {
  ArrowSchema exported;
  trips.export_schema(&exported);
  return exported;
}();
ArrowSchema new_schema;
ArrowDeviceArray new_array;
std::shared_ptr<zipflow::Allocator> allocator;
