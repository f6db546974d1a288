// Compressing a buffer or an Arrow array where it lies, on a GPU or on the CPU. Either reads what the other
// wrote.
//
// Buffers may be at any address, and may not overlap. A call works in the order of its stream, waits for that
// stream alone, and is done when it returns. Any number of threads may call at once.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "zipflow/arrow_c.h"
#include "zipflow/device.hpp"

namespace zipflow {

struct CompressOptions {
  // Does the work, so it must be able to address every buffer; a GPU can address pinned memory too.
  // Automatic: the GPU that holds one of the buffers, or else the CPU.
  Device device;
  Stream stream = nullptr;
  // Of an element: 1, 2, 4 or 8 bytes. 0 guesses it. Only for compressing a buffer.
  unsigned width = 0;
  // On the CPU. 0 uses every core. The output is the same at any count.
  unsigned threads = 0;
  // On the device, and aligned to 16 bytes. With it, nothing is allocated on a GPU.
  // If null: from the driver's stream-ordered pool on a GPU, the heap on the CPU.
  std::span<std::byte> scratch;
};

// An output of this size is never too small: the input's size, 32 bytes more a MiB, and about 100.
std::size_t compress_bound(std::size_t input_bytes) noexcept;
// Returns the compressed size. An output below the bound will do if the bytes fit; if not, it throws
// `too_small`.
std::size_t compress(std::span<const std::byte> input, std::span<std::byte> output,
                     const CompressOptions& options = {});

// `compressed` is exactly the bytes that `compress` wrote. Only their headers are checked.
std::size_t decompressed_size(std::span<const std::byte> compressed, const CompressOptions& options = {});
// Verifies the checksums, and returns the decompressed size.
std::size_t decompress(std::span<const std::byte> compressed, std::span<std::byte> output,
                       const CompressOptions& options = {});

// The scratch that those calls take: under 3 KiB a MiB to compress, and 16 bytes to decompress.
// Compressed bytes that are not aligned to 16 pass through it as well, up to 1 GiB at a time. The addresses
// are not read, and a null one counts as aligned.
std::size_t compress_scratch_size(std::size_t input_bytes, const void* output = nullptr) noexcept;
std::size_t decompress_scratch_size(std::size_t compressed_bytes, const void* compressed = nullptr) noexcept;

// The same for an array of any type that `pack` takes, or a record batch. These wait for its `sync_event`,
// and release nothing. An automatic device is the array's.
std::size_t compress_bound(const ArrowSchema& schema, const ArrowDeviceArray& array,
                           const CompressOptions& options = {});
std::size_t compress_scratch_size(const ArrowSchema& schema, const ArrowDeviceArray& array,
                                  const void* output = nullptr, const CompressOptions& options = {});
std::size_t compress(const ArrowSchema& schema, const ArrowDeviceArray& array, std::span<std::byte> output,
                     const CompressOptions& options = {});
// Fills in `schema` and `array`, which the caller releases; after an error they are untouched. Each of the
// array's buffers is a block from `allocator`, or else from the driver's pool or the heap. It is freed in the
// order of the stream, which must outlive it.
void decompress(std::span<const std::byte> compressed, ArrowSchema* schema, ArrowDeviceArray* array,
                const CompressOptions& options = {}, std::shared_ptr<Allocator> allocator = nullptr);

}  // namespace zipflow
