#include "load_request.hpp"

namespace zipflow::python {
namespace {

// Aggregates arrive in host memory, whichever device computes them.
bool arrives_on_host(BatchReader reader) {
  const auto stream = make_owned<ArrowDeviceArrayStream>();
  std::move(reader).export_stream(stream.get());
  return stream->device_type == ARROW_DEVICE_CPU;
}

}  // namespace

ArrowData LoadRequest::lend(const Batch& batch) const {
  if (lender) lender->lend();
  return ArrowData::of(batch);
}

Feed LoadRequest::lend(BatchReader reader, nb::handle stream_owner,
                       std::shared_ptr<const void> inputs) const {
  Schema schema = Schema::of(reader);
  const Device device = arrives_on_host(reader) ? Device::cpu() : options.device;
  // The reader may free memory in the order of the stream, so it goes first.
  struct Pull {
    std::shared_ptr<void> stream_owner;
    std::shared_ptr<const void> inputs;
    LoadRequest request;
    BatchReader reader;

    std::optional<ArrowData> operator()() {
      const std::optional<Batch> batch = reader.next();
      return batch ? std::optional(request.lend(*batch)) : std::nullopt;
    }
  };
  return {std::move(schema), device,
          Pull{stream_owner.is_none() ? nullptr : keep(stream_owner), std::move(inputs), *this,
               std::move(reader)},
          stop};
}

}  // namespace zipflow::python
