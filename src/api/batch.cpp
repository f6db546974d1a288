#include <cerrno>

#include "api/state.hpp"
#include "live/columns/arrays.hpp"
#include "zipflow/table.hpp"

namespace zipflow {

using namespace detail;

namespace {

ArrowDeviceType arrow_type(Device device) {
  return device.kind == Device::Kind::cuda ? ARROW_DEVICE_CUDA : ARROW_DEVICE_CPU;
}

int error_number(ErrorCode code) {
  if (code == ErrorCode::out_of_memory) return ENOMEM;
  return code == ErrorCode::invalid_argument || code == ErrorCode::unsupported ? EINVAL : EIO;
}

struct ExportedStream {
  BatchReader reader;
  std::string error;

  static ExportedStream& of(ArrowDeviceArrayStream* stream) {
    return *static_cast<ExportedStream*>(stream->private_data);
  }

  // No exception may cross a C interface; a caller's allocator can throw anything.
  template <class Action>
  static int guarded(ArrowDeviceArrayStream* stream, const Action& action) noexcept {
    ExportedStream& self = of(stream);
    try {
      action(self.reader);
      return 0;
    } catch (const Error& failure) {
      self.error = failure.what();
      return error_number(failure.code());
    } catch (const std::exception& failure) {
      self.error = failure.what();
    } catch (...) {
      self.error = "unknown error";
    }
    return EIO;
  }
};

}  // namespace

Batch detail::make_batch(BatchState state) {
  return Batch(std::make_shared<const BatchState>(std::move(state)));
}

BatchReader detail::make_reader(ReaderState state) {
  return BatchReader(std::make_shared<ReaderState>(std::move(state)));
}

Device Batch::device() const { return state_->device; }
std::uint64_t Batch::rows() const { return state_->array.length; }
std::uint64_t Batch::bytes() const { return buffer_bytes(state_->array); }
std::uint64_t Batch::stored_bytes() const { return state_->stored_bytes; }
void Batch::export_schema(ArrowSchema* out) const { detail::export_schema(state_->schema, out); }

void Batch::export_array(ArrowDeviceArray* out) const {
  detail::export_array(state_->array, arrow_type(device()),
                       device().kind == Device::Kind::cuda ? device().index : -1, out);
}

Batch Batch::to_cpu() const {
  return device().kind == Device::Kind::cpu ? *this : make_batch(download_batch(*state_));
}

void BatchReader::export_schema(ArrowSchema* out) const { detail::export_schema(state_->schema, out); }

std::optional<Batch> BatchReader::next() {
  std::optional<BatchState> batch = state_->next();
  return batch ? std::optional(make_batch(std::move(*batch))) : std::nullopt;
}

void BatchReader::export_stream(ArrowDeviceArrayStream* out) && {
  out->device_type = arrow_type(state_->device);
  out->private_data = new ExportedStream{*this};
  out->get_schema = [](ArrowDeviceArrayStream* stream, ArrowSchema* schema) {
    return ExportedStream::guarded(stream, [&](BatchReader& reader) { reader.export_schema(schema); });
  };
  out->get_next = [](ArrowDeviceArrayStream* stream, ArrowDeviceArray* array) {
    *array = {};
    return ExportedStream::guarded(stream, [&](BatchReader& reader) {
      if (const std::optional<Batch> batch = reader.next()) batch->export_array(array);
    });
  };
  out->get_last_error = [](ArrowDeviceArrayStream* stream) {
    return ExportedStream::of(stream).error.c_str();
  };
  out->release = [](ArrowDeviceArrayStream* stream) {
    delete &ExportedStream::of(stream);
    stream->release = nullptr;
  };
}

}  // namespace zipflow
