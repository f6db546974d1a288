// Sends a million numbers that were never packed to the best device and brings them back, with the public API
// alone. A program that has many batches gives `to_device` their ArrowArrayStream, and gets them as one.
#include <algorithm>
#include <array>
#include <cstdint>
#include <iostream>
#include <numeric>
#include <vector>
#include <zipflow/zipflow.hpp>

int main() try {
  std::vector<std::int64_t> ids(1'000'000);
  std::iota(ids.begin(), ids.end(), 1);

  // Arrow C++, nanoarrow and DuckDB fill in these two for you. Ours own no memory.
  std::array<const void*, 2> buffers{nullptr, ids.data()};
  const ArrowSchema schema{.format = "l", .release = [](ArrowSchema* self) { self->release = nullptr; }};
  const ArrowArray array{.length = std::ssize(ids),
                         .n_buffers = buffers.size(),
                         .buffers = buffers.data(),
                         .release = [](ArrowArray* self) { self->release = nullptr; }};

  const auto trace = std::make_shared<zipflow::Trace>();
  const zipflow::Batch sent = zipflow::to_device(schema, array, {.trace = trace});  // a GPU if there is one
  std::cout << "sent " << sent.bytes() << " bytes to " << sent.device().name() << " as "
            << sent.stored_bytes() << "\n"
            << trace->bottleneck() << "\n";

  // On a GPU its buffers are device pointers, ready for your own kernels. `to_host` takes any such array.
  ArrowDeviceArray far;
  sent.export_array(&far);
  ArrowDeviceArray near;
  zipflow::to_host(schema, far).export_array(&near);
  far.array.release(&far.array);

  const bool same =
      std::equal(ids.begin(), ids.end(), static_cast<const std::int64_t*>(near.array.buffers[1]));
  std::cout << near.array.length << " rows came back " << (same ? "unchanged" : "changed") << "\n";
  near.array.release(&near.array);
} catch (const zipflow::Error& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
