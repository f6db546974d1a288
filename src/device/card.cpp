#include "device/card.hpp"

#include "device/cuda.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 smallest_pinned = 4 * kibibyte;
constexpr u64 most_idle_pinned = 1024 * mebibyte;

// Never destroyed, so that no CUDA call is made while the process exits.
struct OpenCards {
  std::mutex mutex;
  std::map<int, std::shared_ptr<Card>> cards;

  static OpenCards& get() {
    static OpenCards& open = *new OpenCards;
    return open;
  }
};

}  // namespace

std::shared_ptr<Card> Card::open(int index) {
  OpenCards& open = OpenCards::get();
  const std::lock_guard lock(open.mutex);
  std::shared_ptr<Card>& card = open.cards[index];
  if (!card)
    card =
        std::make_shared<Card>(open_cuda_gpu(index), default_cache_folder(), default_cache_folder("tuning"));
  return card;
}

std::shared_ptr<Card> Card::if_open(int index) {
  OpenCards& open = OpenCards::get();
  const std::lock_guard lock(open.mutex);
  const auto found = open.cards.find(index);
  return found == open.cards.end() ? nullptr : found->second;
}

void Card::substitute(int index, std::shared_ptr<Card> card) {
  OpenCards& open = OpenCards::get();
  const std::lock_guard lock(open.mutex);
  open.cards[index] = std::move(card);
}

Residence Card::locate(const void* address) {
  OpenCards& open = OpenCards::get();
  const std::lock_guard lock(open.mutex);
  for (const auto& [index, card] : open.cards) {
    if (card) return card->gpu().locate(address);
  }
  return locate_in_driver(address);
}

bool Card::is_all_pageable() {
  OpenCards& open = OpenCards::get();
  const std::lock_guard lock(open.mutex);
  return std::ranges::all_of(open.cards, [](const auto& entry) { return !entry.second; }) &&
         !driver_is_loaded();
}

Memory Card::allocate(u64 bytes, Stream stream) {
  return {static_cast<u8*>(gpu_->allocate(bytes, stream)),
          [card = shared_from_this(), stream](u8* block) { card->gpu_->deallocate(block, stream); }};
}

Memory Card::allocate_pinned(u64 bytes) {
  Memory block = gpu_->allocate_pinned(bytes);
  return {block.get(), [card = shared_from_this(), block](u8*) mutable { block.reset(); }};
}

OwnedStream Card::borrow_stream() {
  OwnedStream stream;
  {
    const std::lock_guard lock(mutex_);
    if (!idle_streams_.empty()) {
      stream = std::move(idle_streams_.back());
      idle_streams_.pop_back();
    }
  }
  if (!stream) stream = make_stream(*gpu_);
  return {stream.get(), [card = shared_from_this(), stream](Stream) mutable {
            OwnedStream returned = std::move(stream);
            drain(*card->gpu_, returned.get());
            const std::lock_guard lock(card->mutex_);
            card->idle_streams_.push_back(std::move(returned));
          }};
}

Stream Card::freeing_stream() {
  const std::lock_guard lock(mutex_);
  if (!freeing_stream_) freeing_stream_ = make_stream(*gpu_);
  return freeing_stream_.get();
}

Memory Card::borrow_pinned(u64 bytes) {
  const u64 size = std::bit_ceil(std::max(bytes, smallest_pinned));
  Memory block;
  {
    const std::lock_guard lock(mutex_);
    if (auto idle = idle_pinned_.extract(size)) {
      block = std::move(idle.mapped());
      idle_bytes_ -= size;
    }
  }
  if (!block) block = gpu_->allocate_pinned(size);
  return {block.get(), [card = shared_from_this(), block, size](u8*) mutable {
            Memory returned = std::move(block);
            const std::lock_guard lock(card->mutex_);
            if (card->idle_bytes_ + size > most_idle_pinned) return;
            card->idle_pinned_.emplace(size, std::move(returned));
            card->idle_bytes_ += size;
          }};
}

}  // namespace zipflow::detail
