// The calls that a program takes for made, though they have not written to its host buffer.
//
// Making them in order always gives the buffer that the program would have had. Nothing but a copy to the GPU
// reads it, so that is seldom needed: their output is on the GPU already.
#pragma once

#include "loops/batch.hpp"

namespace zipflow::detail::loops {

class Debts {
 public:
  void reserve(std::size_t more) { debts_.reserve(debts_.size() + more); }
  void add(const Call& call, const Chunk& chunk, const std::shared_ptr<Batch>& batch);

  // Before anything else writes there. `is_sure` if it writes every byte.
  void make_way(Range range, bool is_sure) noexcept;
  // The bytes that this part of the buffer should hold, on the card. Null if they have to come from the host.
  const u8* image_of(Range range, const Card& card);
  void pay_all() noexcept;
  // Makes the buffer right outside the range. Every call is still owed, until `forgive` or `pay_all`.
  void pay_outside(Range range) noexcept;
  void forgive() noexcept;

  bool touches(Range range) const { return reach_.overlaps(range); }
  // The GPU failed with the only copy of a call's input, so the buffer is wrong for good.
  bool has_defaulted() const { return has_defaulted_; }

 private:
  struct Debt {
    Call call;
    const Chunk* chunk;
    std::shared_ptr<Batch> batch;

    Range written() const { return Range::of(call.output, chunk->size); }
  };

  enum class Layout { unknown, entangled, apart, in_place };

  static void pay(const Debt& debt);
  void drop_overwritten();
  Layout find_layout();
  u8* room_for(Range range);

  std::vector<Debt> debts_;
  Range reach_;  // of them all
  Layout layout_ = Layout::unknown;
  std::span<u8> spare_image_;  // of the last batch
  bool has_defaulted_ = false;
};

}  // namespace zipflow::detail::loops
