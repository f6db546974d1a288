// Moving data that was never packed between the host and a GPU. It is encoded on one side and decoded on the
// other while it crosses, wherever that is faster than a copy.
//
// A call works in the order of its stream, and is done when it returns or throws. It never writes to its
// source. Any number of threads may call at once.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stop_token>

#include "zipflow/table.hpp"

namespace zipflow {

struct TransferOptions {
  // The far end. Automatic: the one that holds the buffer or the array there, or else as for a load.
  // The CPU stands in for a GPU by copying.
  Device device;
  // A result on a GPU is freed in its order, so it must outlive the result.
  Stream stream = nullptr;
  // Of an element: 1, 2, 4 or 8 bytes. 0 guesses it. Only for a buffer.
  unsigned width = 0;
  // That encode or decode. 0 uses every core.
  unsigned threads = 0;
  // For the buffers of a result, on the side where it arrives, and for any scratch on a GPU there.
  // If null: the driver's stream-ordered pool on a GPU, the heap on the CPU.
  std::shared_ptr<Allocator> allocator;
  // A request makes the call throw `cancelled`.
  std::stop_token stop;
  // Records what the call does.
  std::shared_ptr<Trace> trace;
};

// Buffers of one size, at any address. Host memory may be pageable or pinned. They return the bytes that
// crossed the link.
std::size_t to_device(std::span<const std::byte> host, std::span<std::byte> device,
                      const TransferOptions& options = {});
std::size_t to_host(std::span<const std::byte> device, std::span<std::byte> host,
                    const TransferOptions& options = {});

// A record batch, or an array of any type that `pack` takes. These release nothing, and `to_host` waits for
// the array's `sync_event`.
Batch to_device(const ArrowSchema& schema, const ArrowArray& array, const TransferOptions& options = {});
Batch to_host(const ArrowSchema& schema, const ArrowDeviceArray& array, const TransferOptions& options = {});
// All of a stream's batches as one, with one array a column. It holds them until they have crossed, and
// releases them and the stream, also if it throws. Strings and lists whose offsets would overflow 32 bits
// arrive as their large types.
Batch to_device(ArrowArrayStream* batches, const TransferOptions& options = {});

}  // namespace zipflow
