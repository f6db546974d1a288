// The C functions that move data between the host and a GPU.
#include "api/c/handles.hpp"

using namespace zipflow;
using namespace zipflow::detail::c;

namespace {

TransferOptions transfer_options(const zipflow_transfer_options* given) {
  const zipflow_transfer_options options = read_struct(given);
  return {.device = from_c(options.device),
          .stream = options.stream,
          .width = options.width,
          .threads = options.threads,
          .allocator = held_if_any(options.allocator),
          .stop = token_of(options.stop),
          .trace = held_if_any(options.trace)};
}

}  // namespace

zipflow_status zipflow_to_device(const void* host, void* device, uint64_t bytes,
                                 const zipflow_transfer_options* options, uint64_t* link_bytes,
                                 zipflow_error* error) {
  return produce_if_wanted(link_bytes, error, [&] {
    return to_device(bytes_at(host, bytes, "host"), bytes_at(device, bytes, "device"),
                     transfer_options(options));
  });
}

zipflow_status zipflow_to_host(const void* device, void* host, uint64_t bytes,
                               const zipflow_transfer_options* options, uint64_t* link_bytes,
                               zipflow_error* error) {
  return produce_if_wanted(link_bytes, error, [&] {
    return to_host(bytes_at(device, bytes, "device"), bytes_at(host, bytes, "host"),
                   transfer_options(options));
  });
}

zipflow_status zipflow_array_to_device(const ArrowSchema* schema, const ArrowArray* array,
                                       const zipflow_transfer_options* options, zipflow_batch** batch,
                                       zipflow_error* error) {
  return produce(batch, "batch", error, [&] {
    return new zipflow_batch{
        to_device(*required(schema, "schema"), *required(array, "array"), transfer_options(options))};
  });
}

zipflow_status zipflow_array_to_host(const ArrowSchema* schema, const ArrowDeviceArray* array,
                                     const zipflow_transfer_options* options, zipflow_batch** batch,
                                     zipflow_error* error) {
  return produce(batch, "batch", error, [&] {
    return new zipflow_batch{
        to_host(*required(schema, "schema"), *required(array, "array"), transfer_options(options))};
  });
}

zipflow_status zipflow_batches_to_device(ArrowArrayStream* input, const zipflow_transfer_options* options,
                                         zipflow_batch** batch, zipflow_error* error) {
  const Context taken = release_at_end(input);
  return produce(batch, "batch", error, [&] {
    return new zipflow_batch{to_device(required(input, "input"), transfer_options(options))};
  });
}
