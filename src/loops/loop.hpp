// What a recompiled program keeps for a host buffer that loops decode into, and that only copies to a GPU
// read.
//
// The loop runs as it was written. Once it has shown that it is long, a copy of it with no side effects lists
// the chunks to come, and the GPU decodes those. The list is only a guess: a call is answered from it if it
// has the very input that was listed, and otherwise goes to the program's own library. Nothing here throws.
#pragma once

#include "loops/debts.hpp"
#include "loops/readable.hpp"

namespace zipflow::detail::loops {

// A call of cudaMemcpyAsync, or of a function like it.
struct CopyCall {
  i32 (*function)(void* to, const void* from, u64 bytes, i32 kind, Stream stream);
  void* to;
  const void* from;
  u64 bytes;
  i32 kind;
  Stream stream;

  i32 run() const { return function(to, from, bytes, kind, stream); }
};

// Below these, listing and launching take longer than the CPU does. They count decoded bytes.
struct Thresholds {
  u64 lead_bytes = mebibyte;  // that the CPU decodes first
  u64 least_bytes = 4 * mebibyte;
  u64 least_chunks = 16;  // of the largest one's size, since a warp is slower than a core
};

class Loop {
 public:
  explicit Loop(Thresholds thresholds = {}) : thresholds_(thresholds) {}

  // Before each iteration. If it is true, the next three follow.
  bool wants_list(bool may_start) noexcept;
  // The listing stops at a false, or at an empty size.
  bool can_read(Range range) noexcept;
  std::optional<u64> list(Codec codec, std::span<const u8> input, u64 capacity) noexcept;
  void decode_listed() noexcept;

  Answer decode(const Call& call) noexcept;
  // Before any write within the loop, and any to the buffer. `is_sure` if it writes every byte.
  void write(Range range, bool is_sure) noexcept;
  // Any input may have changed.
  void forget_list() noexcept { batch_.reset(); }
  void leave() noexcept;
  // From the buffer, or from a GPU back into it. After the latter, the program may read it.
  i32 copy(const CopyCall& call) noexcept;

 private:
  struct Listing {
    Readable readable;
    Codec codec = Codec::lz4_block;  // that of the first chunk
    std::vector<Chunk> chunks;
    u64 steps = 0;
    bool may_start = false;  // CUDA
  };

  // The least and the most.
  std::pair<u64, u64> likely_size(Codec codec, std::span<const u8> input, u64 capacity) const;
  bool pays(std::span<const Chunk> chunks) const;
  const Chunk* take_listed(const Call& call);
  std::optional<i32> copy_from_gpu(const CopyCall& call);
  i32 copy_back(const CopyCall& call) noexcept;

  Thresholds thresholds_;
  // Of the CPU's calls.
  u64 lead_bytes_ = 0;
  u64 smallest_size_ = ~u64{0};
  u64 largest_size_ = 0;
  bool fills_capacity_ = true;

  bool has_listed_ = false;  // since the loop was entered
  bool paid_last_time_ = false;
  std::optional<Listing> listing_;
  std::shared_ptr<Batch> batch_;
  std::size_t next_ = 0;
  std::vector<Range> inputs_;  // of the batch, apart and in order
  Debts debts_;
};

}  // namespace zipflow::detail::loops
