// Chunks that a loop is about to decode, on a GPU: both as they came, so that their calls can still be made,
// and decoded.
#pragma once

#include "device/card.hpp"
#include "device/program_state.hpp"
#include "loops/call.hpp"

namespace zipflow::detail::loops {

struct Chunk {
  std::span<const u8> input;
  u64 likely_size = 0;

  // On the GPU.
  const u8* sent = nullptr;
  u8* decoded = nullptr;  // null if it was refused
  u64 size = 0;
};

class Batch {
 public:
  // Sends and decodes them, overlapped. Their rooms lie end to end, `lead_bytes` into one block. Throws if
  // the card fails or is short of memory.
  Batch(std::shared_ptr<Card> card, Codec codec, std::vector<Chunk> chunks, u64 lead_bytes);
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

  const std::shared_ptr<Card>& card() const { return card_; }
  Codec codec() const { return codec_; }
  std::span<const Chunk> chunks() const { return chunks_; }
  // It also has room after the last chunk for one more.
  Range block() const { return block_; }
  // Its memory goes when the program resets the GPU.
  bool is_lost() const;
  // Good at once on any stream, and for as long as the batch is.
  u8* allocate(u64 bytes);

 private:
  void send_and_decode();
  void read_inputs(u64 start, std::span<u8> piece) const;
  void decode_larger(std::vector<Chunk*> chunks);

  std::shared_ptr<Card> card_;
  Codec codec_;
  std::vector<Chunk> chunks_;
  u64 context_;
  u64 spare_bytes_;
  u64 sent_bytes_ = 0;
  u8* sent_ = nullptr;
  Range block_;
  std::unique_ptr<std::vector<Memory>> memory_ = std::make_unique<std::vector<Memory>>();
};

}  // namespace zipflow::detail::loops
