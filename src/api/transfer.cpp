#include "zipflow/transfer.hpp"

#include "api/arguments.hpp"
#include "base/stop.hpp"
#include "device/recorder.hpp"
#include "frames/reach.hpp"
#include "live/columns/arrays.hpp"
#include "live/runs.hpp"
#include "writer/arrow_input.hpp"

namespace zipflow {

using namespace detail;

namespace {

// Errors name the call.
template <class Work>
auto in_transfer(const char* call, const TransferOptions& options, const Work& work) {
  const Recorder recorder(call, options.trace);
  return at_place([&] { return call; },
                  [&] {
                    throw_if_stopped(options.stop);
                    return work();
                  });
}

Device far_end(Device asked, std::optional<Device> holder) {
  return (asked.kind == Device::Kind::automatic ? holder.value_or(asked) : asked).resolve();
}

// Checks the two buffers of a transfer. Null if the CPU stands in for a GPU.
std::shared_ptr<Card> card_between(std::span<const u8> host, std::span<const u8> device,
                                   const TransferOptions& options) {
  if (host.size() != device.size()) {
    fail(ErrorCode::invalid_argument, "the host buffer has {} bytes and the device buffer has {}",
         host.size(), device.size());
  }
  require_width(options.width);
  const Device end = far_end(options.device, gpu_holding(device.data()));
  require_reach(Device::cpu(), host, "the host buffer");
  require_reach(end, device, "the device buffer");
  if (overlap(host, device))
    fail(ErrorCode::invalid_argument, "the host buffer and the device buffer overlap");
  return card_for(end);
}

Run run_between(std::span<const std::byte> from, std::span<std::byte> to, u32 width) {
  return {as_u8(to).data(), as_u8(from).data(), from.size(), width};
}

Field checked_schema(const ArrowSchema& schema, const ArrowArray& array) {
  Field field = import_array_schema(schema);
  check_tree(field, array);
  return field;
}

}  // namespace

std::size_t to_device(std::span<const std::byte> host, std::span<std::byte> device,
                      const TransferOptions& options) {
  return in_transfer("to_device", options, [&] {
    const std::shared_ptr<Card> card = card_between(as_u8(host), as_u8(device), options);
    return upload(card, {run_between(host, device, options.width)}, options);
  });
}

std::size_t to_host(std::span<const std::byte> device, std::span<std::byte> host,
                    const TransferOptions& options) {
  return in_transfer("to_host", options, [&] {
    const std::shared_ptr<Card> card = card_between(as_u8(host), as_u8(device), options);
    return download(card, {run_between(device, host, options.width)}, options);
  });
}

Batch to_device(const ArrowSchema& schema, const ArrowArray& array, const TransferOptions& options) {
  return in_transfer("to_device", options, [&] {
    require_unreleased(schema, array);
    const Device device = options.device.resolve();
    return make_batch(upload_arrays(checked_schema(schema, array), std::array{&array}, device, options));
  });
}

Batch to_host(const ArrowSchema& schema, const ArrowDeviceArray& array, const TransferOptions& options) {
  return in_transfer("to_host", options, [&] {
    const std::optional<Device> holder = await_array(schema, array);
    Device device = holder ? far_end(options.device, holder) : Device::cpu();
    // The CPU copies pinned memory itself, once the stream has got this far.
    if (array.device_type == ARROW_DEVICE_CUDA_HOST && device != Device::cpu())
      card_for(std::exchange(device, Device::cpu()))->gpu().finish_stream(options.stream);
    return make_batch(download_array(checked_schema(schema, array.array), array.array, device, options));
  });
}

Batch to_device(ArrowArrayStream* batches, const TransferOptions& options) {
  InputStream stream(batches);
  return in_transfer("to_device", options, [&] {
    const Device device = options.device.resolve();
    Field schema = stream.schema(import_array_schema);
    std::vector<std::shared_ptr<const ArrowArray>> held;
    std::vector<const ArrowArray*> arrays;
    while (std::shared_ptr<const ArrowArray> batch =
               in_span(Activity::input, [&] { return stream.next(); })) {
      throw_if_stopped(options.stop);
      at_place([&] { return fmt::format("batch {}", held.size()); }, [&] { check_tree(schema, *batch); });
      arrays.push_back(held.emplace_back(std::move(batch)).get());
    }
    return make_batch(upload_arrays(std::move(schema), arrays, device, options));
  });
}

}  // namespace zipflow
