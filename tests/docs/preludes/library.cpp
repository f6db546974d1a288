// What docs/library.md leaves to the reader.
#include <deque>
#include <utility>

const zipflow::Batch trips = zipflow::Table::open("all-trips.zf").load();

// The page has two things by this name: a stream of record batches, and a CUDA stream.
struct TripStream : ArrowArrayStream {
  TripStream() : ArrowArrayStream{} {
    get_schema = [](ArrowArrayStream*, ArrowSchema* out) { return trips.export_schema(out), 0; };
    get_next = [](ArrowArrayStream* self, ArrowArray* out) {
      ArrowDeviceArray next{};
      if (!std::exchange(static_cast<TripStream*>(self)->sent, true)) trips.export_array(&next);
      *out = next.array;
      return 0;
    };
    release = [](ArrowArrayStream* self) { self->release = nullptr; };
  }
  operator zipflow::Stream() const { return nullptr; }
  bool sent = false;
} stream;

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
