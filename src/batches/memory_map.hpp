// Where the chunks of a batch lie. The driver is asked about each block of memory, not about each chunk.
#pragma once

#include "batches/sizes.hpp"
#include "device/card.hpp"

namespace zipflow::detail::batches {

class MemoryMap {
 public:
  // Addresses that one copy may span.
  struct Region {
    u64 begin = 0;
    u64 end = 0;
    Residence::Kind kind = Residence::pageable;
  };

  // Throws `invalid_argument` if a buffer is null or runs out of its block, if an output overlaps another
  // buffer, or if two GPUs hold some.
  explicit MemoryMap(std::span<const ByteChunk> chunks);

  const BatchSizes& sizes() const { return sizes_; }
  // Of an address in one of the buffers.
  const Region& region_of(const void* address) const;
  bool has(Residence::Kind kind) const { return first_of_kind_[kind].has_value(); }
  // That holds some of the buffers.
  std::optional<Device> gpu() const { return gpu_; }
  // Throws `invalid_argument` if the device cannot address some buffer.
  void require_reach(Device device) const;

 private:
  struct Buffer {
    u64 begin = 0;
    u64 end = 0;
    u64 chunk = 0;
    bool is_output = false;
  };

  bool lie_in_two_blocks(std::span<const ByteChunk> chunks);
  std::vector<Buffer> sorted_buffers(std::span<const ByteChunk> chunks) const;
  void require_apart(std::span<const Buffer> buffers) const;
  void locate_all(std::span<const Buffer> buffers);
  Region locate(const Buffer& buffer);
  std::string name_of(const Buffer& buffer) const;

  bool has_one_chunk_;
  BatchSizes sizes_;
  std::vector<Region> regions_;
  std::array<std::optional<Buffer>, Residence::device + 1> first_of_kind_;
  std::optional<Device> gpu_;
};

}  // namespace zipflow::detail::batches
