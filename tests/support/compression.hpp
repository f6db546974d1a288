// For tests of `compress` and of transfers: bytes and arrays on any device, and frames with a chosen recipe.
#pragma once

#include <deque>

#include "frames/codec.hpp"
#include "support/harness.hpp"

namespace zipflow::testing {

// Bytes that start `offset` into a block and end with it, so that the sanitizers see any access beyond them.
class PlacedBytes {
 public:
  PlacedBytes(Device device, const Block& bytes, u64 offset = 0);
  PlacedBytes(Device device, u64 size, u64 offset = 0);

  std::span<std::byte> span() const { return span_; }
  std::span<u8> bytes() const { return {reinterpret_cast<u8*>(span_.data()), span_.size()}; }
  Block read() const { return read_from(device_, span_); }

  static Block read_from(Device device, std::span<const std::byte> bytes);
  static void write_to(Device device, std::span<std::byte> place, const Block& bytes);

 private:
  Device device_;
  Memory memory_;
  std::span<std::byte> span_;
};

// Through the public calls, with buffers of exactly the sizes that the queries give.
Block compressed_on(Device device, const Block& raw, unsigned width = 0);
Block decompressed_on(Device device, const Block& compressed);

// Hands out the device's own memory, and refuses once `left` blocks are gone.
class RationedAllocator final : public Allocator {
 public:
  explicit RationedAllocator(Device device) : device_(device) {}

  void* allocate(std::size_t bytes, Stream stream) override;
  void deallocate(void* block, std::size_t, Stream) noexcept override { blocks.erase(block); }

  std::map<void*, PlacedBytes> blocks;
  u64 left = 0;
  std::function<void()> when_gone;  // runs in place of refusing

 private:
  Device device_;
};

// An array's buffers on a device, and the structs that describe them.
class PlacedArray {
 public:
  PlacedArray(Device device, const Data& data, u64 offset = 0);
  PlacedArray(const PlacedArray&) = delete;
  PlacedArray& operator=(const PlacedArray&) = delete;

  ArrowSchema schema{};
  ArrowDeviceArray array{};

 private:
  struct Node {
    ArrowSchema schema{};
    ArrowArray array{};
    std::vector<const void*> buffers;
    std::vector<ArrowSchema*> child_schemas;
    std::vector<ArrowArray*> child_arrays;
  };

  Node& describe(Device device, const Data& data, u64 offset);

  Data data_;
  std::deque<Node> nodes_;
  std::vector<PlacedBytes> buffers_;
};

Block compressed_array_on(Device device, const Data& data);
Data decompressed_array_on(Device device, const Block& compressed);

// Every method with every filter that it may have, but plain.
std::vector<frames::Recipe> recipes_of_width(u8 width);
// Values that those recipes shrink, cut to `size` bytes. Golden files hold them, so they never
// change.
Block shrinkable_bytes(u64 size, u32 width);
// It must be no larger than a plain one. The CPU heeds only the recipe.
Block frame_with_choice(Device device, const Block& raw, const frames::Choice& choice);
// As the CPU writes it.
Block frame_with_recipe(const Block& raw, frames::Recipe recipe);
frames::Record record_in(const Block& frame, u32 segment = 0);
// Makes the checksum right again.
void reseal_frame(std::span<u8> frame);

}  // namespace zipflow::testing
