#include "loops/debts.hpp"

#include "base/error.hpp"
#include "batches/gather.hpp"

namespace zipflow::detail::loops {

void Debts::add(const Call& call, const Chunk& chunk, const std::shared_ptr<Batch>& batch) {
  debts_.push_back({call, &chunk, batch});
  reach_ = reach_.joined(call.reach());
  layout_ = Layout::unknown;
  spare_image_ = {};
}

void Debts::make_way(Range range, bool is_sure) noexcept {
  if (!touches(range)) return;
  if (is_sure) std::erase_if(debts_, [&](const Debt& debt) { return range.contains(debt.call.reach()); });
  pay_all();
}

void Debts::pay_all() noexcept {
  pay_outside({});
  forgive();
}

void Debts::pay_outside(Range range) noexcept {
  const OutsideCapture outside;
  try {
    for (const Debt& debt : debts_) {
      if (!range.contains(debt.call.reach())) pay(debt);
    }
  } catch (...) {
    has_defaulted_ = true;
  }
}

void Debts::forgive() noexcept {
  debts_.clear();
  reach_ = {};
}

// The program may have freed or changed its own input since.
void Debts::pay(const Debt& debt) {
  if (debt.batch->is_lost()) fail(ErrorCode::device, "the GPU was reset");
  Card& card = *debt.batch->card();
  Call call = debt.call;
  const Memory input = card.borrow_pinned(call.input_bytes);
  const OwnedStream stream = card.borrow_stream();
  card.gpu().copy(input.get(), debt.chunk->sent, call.input_bytes, stream.get());
  card.gpu().finish_stream(stream.get());
  call.input = input.get();
  call.run();
}

// A buffer that is used again still has the debts of its last use.
void Debts::drop_overwritten() {
  const auto is_older = [last = debts_.back().batch](const Debt& debt) { return debt.batch != last; };
  const auto newest = std::ranges::find_if_not(debts_, is_older);
  Range covered = newest->written();
  Range reach;
  for (const Debt& debt : std::span(newest, debts_.end())) {
    if (debt.written().begin == covered.end) covered.end = debt.written().end;
    reach = reach.joined(debt.call.reach());
  }
  std::erase_if(debts_,
                [&](const Debt& debt) { return is_older(debt) && covered.contains(debt.call.reach()); });
  const std::span older(debts_.begin(), std::ranges::find_if_not(debts_, is_older));
  if (std::ranges::none_of(older, [&](const Debt& debt) { return debt.call.reach().overlaps(reach); }))
    return;
  for (const Debt& debt : older) pay(debt);
  std::erase_if(debts_, is_older);
}

// They are apart if no call reaches what an earlier one wrote. Then they are left in order of address.
Debts::Layout Debts::find_layout() {
  drop_overwritten();
  const auto goes_back = [](const Debt& one, const Debt& next) {
    return next.written().begin < one.written().end;
  };
  if (std::ranges::adjacent_find(debts_, goes_back) != debts_.end()) {
    std::vector<Debt> sorted = debts_;
    std::ranges::sort(sorted, {}, [](const Debt& debt) { return debt.call.output; });
    const auto meet = [](const Debt& one, const Debt& next) {
      return one.call.reach().overlaps(next.call.reach());
    };
    if (std::ranges::adjacent_find(sorted, meet) != sorted.end()) return Layout::entangled;
    debts_ = std::move(sorted);
  }
  const Debt& first = debts_.front();
  const bool is_in_place = std::ranges::all_of(debts_, [&](const Debt& debt) {
    return debt.batch == first.batch && debt.batch->block().contains(Range::of(debt.chunk->decoded, 1)) &&
           Range::of(debt.chunk->decoded, 0).begin - Range::of(first.chunk->decoded, 0).begin ==
               debt.written().begin - first.written().begin;
  });
  return is_in_place ? Layout::in_place : Layout::apart;
}

u8* Debts::room_for(Range range) {
  const Debt& last = debts_.back();
  const u64 shift = reinterpret_cast<u64>(last.chunk->decoded) - last.written().begin;
  const Range shifted = Range::of(reinterpret_cast<u8*>(range.begin + shift), range.size());
  if (layout_ == Layout::in_place && last.batch->block().contains(shifted))
    return reinterpret_cast<u8*>(shifted.begin);
  if (spare_image_.size() < range.size()) spare_image_ = {last.batch->allocate(range.size()), range.size()};
  return spare_image_.data();
}

const u8* Debts::image_of(Range range, const Card& card) {
  if (layout_ == Layout::unknown) {
    const auto is_elsewhere = [&](const Debt& debt) { return debt.batch->card().get() != &card; };
    layout_ = std::ranges::any_of(debts_, is_elsewhere) ? Layout::entangled : find_layout();
  }
  const std::shared_ptr<Card> holder = debts_.front().batch->card();
  if (layout_ == Layout::entangled || holder.get() != &card) return nullptr;

  u8* const image = room_for(range);
  std::vector<batches::Placement> moves;
  std::vector<Range> gaps;
  u64 position = range.begin;
  auto debt =
      std::ranges::upper_bound(debts_, position, {}, [](const Debt& one) { return one.written().end; });
  for (; debt != debts_.end() && debt->written().begin < range.end; ++debt) {
    const Range written = debt->written();
    const Range part{std::max(written.begin, range.begin), std::min(written.end, range.end)};
    const u8* const body = debt->chunk->decoded + (part.begin - written.begin);
    u8* const target = image + (part.begin - range.begin);
    if (position < part.begin) gaps.push_back({position, part.begin});
    if (body != target && part.size() != 0)
      moves.push_back({.body = body, .body_size = static_cast<u32>(part.size()), .target = target});
    position = part.end;
  }
  if (position < range.end) gaps.push_back({position, range.end});

  // What no call wrote comes from the host, with any junk that one would have left there.
  if (!gaps.empty()) {
    for (const Debt& one : debts_) {
      if (overlaps_any(gaps, one.call.reach())) pay(one);
    }
  }
  if (gaps.empty() && moves.empty()) return image;
  const OwnedStream stream = holder->borrow_stream();
  for (const Range gap : gaps) {
    holder->gpu().copy(image + (gap.begin - range.begin), reinterpret_cast<const void*>(gap.begin),
                       gap.size(), stream.get());
  }
  if (!moves.empty()) batches::gather(moves, holder, {.stream = stream.get()});
  holder->gpu().finish_stream(stream.get());
  return image;
}

}  // namespace zipflow::detail::loops
