// Compressing and transferring buffers and Arrow arrays.
#include <atomic>

#include "feed.hpp"
#include "memory.hpp"

namespace zipflow::python {
namespace {

// What compressing and transferring have in common. The device is never automatic.
struct Request {
  Device device;
  Stream stream;
  unsigned width;
  unsigned threads;
  std::shared_ptr<Trace> trace;

  CompressOptions to_compress() const { return {device, stream, width, threads}; }
  TransferOptions to_transfer(const std::stop_source& stop, std::shared_ptr<Allocator> allocator = {}) const {
    return {device, stream, width, threads, std::move(allocator), stop.get_token(), trace};
  }
};

// Decompressing does not say how much memory its array takes.
struct CountingAllocator final : Allocator {
  explicit CountingAllocator(Device device) : lender(device) {}

  void* allocate(std::size_t size, Stream stream) override {
    void* block = lender.allocate(size, stream);
    bytes += size;
    return block;
  }
  void deallocate(void* block, std::size_t size, Stream stream) noexcept override {
    bytes -= size;
    lender.deallocate(block, size, stream);
  }

  LendingAllocator lender;
  std::atomic<std::uint64_t> bytes = 0;
};

ArrowData decompress_arrow(const Memory& input, const Request& request) {
  const auto schema = make_owned<ArrowSchema>();
  const auto array = make_owned<ArrowDeviceArray>();
  const auto allocator = std::make_shared<CountingAllocator>(request.device);
  without_gil(
      [&] { decompress(input.bytes(), schema.get(), array.get(), request.to_compress(), allocator); });
  allocator->lender.lend();
  return {{schema}, array, std::nullopt, allocator->bytes, input.size};
}

using BufferTransfer = std::size_t (*)(std::span<const std::byte>, std::span<std::byte>,
                                       const TransferOptions&);

template <BufferTransfer transfer>
void transfer_buffer(const Memory& from, const Memory& to, const Request& request) {
  const std::stop_source stop;
  without_gil([&] { transfer(from.bytes(), to.bytes(), request.to_transfer(stop)); }, stop);
}

ArrowData feed_to_device(const Feed& feed, const Request& request) {
  const auto lender = is_gpu(request.device) ? std::make_shared<LendingAllocator>(request.device) : nullptr;
  const Batch batch = feed.consume(
      [&](ArrowArrayStream* input) { return to_device(input, request.to_transfer(feed.stop(), lender)); });
  if (lender) lender->lend();
  return ArrowData::of(batch);
}

ArrowData arrow_to_host(const ArrowData& data, const Request& request) {
  const std::stop_source stop;
  return ArrowData::of(
      without_gil([&] { return to_host(*data.schema.root, *data.array, request.to_transfer(stop)); }, stop));
}

}  // namespace

void bind_arrays(nb::module_& module) {
  const nb::class_<Request> request_type(module, "Request");
  module.def(
      "request",
      [](Device device, std::uintptr_t stream, unsigned width, unsigned threads, const SharedTrace* trace) {
        return Request{device, as_stream(stream), width, threads, trace_of(trace)};
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());

  module.def("compress_bound", [](std::size_t size) { return compress_bound(size); });
  module.def("compress", [](const Memory& input, const Memory& output, const Request& request) {
    return without_gil([&] { return compress(input.bytes(), output.bytes(), request.to_compress()); });
  });
  module.def("decompressed_size", [](const Memory& input, const Request& request) {
    return without_gil([&] { return decompressed_size(input.bytes(), request.to_compress()); });
  });
  module.def("decompress", [](const Memory& input, const Memory& output, const Request& request) {
    return without_gil([&] { return decompress(input.bytes(), output.bytes(), request.to_compress()); });
  });

  module.def("compress_arrow_bound", [](const ArrowData& data, const Request& request) {
    return without_gil([&] { return compress_bound(*data.schema.root, *data.array, request.to_compress()); });
  });
  module.def("compress_arrow", [](const ArrowData& data, const Memory& output, const Request& request) {
    return without_gil(
        [&] { return compress(*data.schema.root, *data.array, output.bytes(), request.to_compress()); });
  });
  module.def("decompress_arrow", decompress_arrow);

  module.def("to_device", transfer_buffer<to_device>);
  module.def("to_host", transfer_buffer<to_host>);
  module.def("feed_to_device", feed_to_device);
  module.def("arrow_to_host", arrow_to_host);
}

}  // namespace zipflow::python
