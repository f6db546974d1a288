#include "support/live_data.hpp"

#include "live/wire.cuh"

namespace zipflow::testing {
namespace {

u64 element_at(const Block& bytes, u64 at, u32 width) {
  u64 element = 0;
  std::memcpy(&element, &bytes[at], width);
  return element;
}

}  // namespace

Block elements_of(const Values& values, u32 width) {
  Block bytes(values.size() * width);
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&bytes[i * width], &values[i], width);
  return bytes;
}

Block ranged_elements(u64 size, u32 width, u32 bits, u32 zeros) {
  const auto value = [&](u64, u64 noise) { return (bits == 0 ? 0 : noise >> (64 - bits) << zeros) - 3; };
  Block bytes = elements_of(values_of(divide_up(size, width), value, bits), width);
  bytes.resize(size);
  return bytes;
}

Block summed_by_lane(Block bytes, u32 width) {
  for (u64 at = zf::wire::row_bytes; at + width <= bytes.size(); at += width) {
    const u64 sum = element_at(bytes, at, width) + element_at(bytes, at - zf::wire::row_bytes, width);
    std::memcpy(&bytes[at], &sum, width);
  }
  return bytes;
}

Block added_to_each(Block bytes, u32 width, u64 addend) {
  for (u64 at = 0; at < bytes.size(); at += width) {
    const u64 sum = element_at(bytes, at, width) + addend;
    std::memcpy(&bytes[at], &sum, width);
  }
  return bytes;
}

Block mixed_bytes(u64 size, Random& random) {
  Block bytes;
  while (bytes.size() < size) {
    const u32 width = 1U << random.below(4);
    const u64 count = align_up(1 + random.below(1 + size / 2), sizeof(u64)) / width;
    const u32 bits = random.below(8 * width + 1);
    Block more =
        random.one_in(2)
            ? ranged_elements(count * width, width, bits, random.below(8 * width - bits + 1))
            : elements_of(random.pick(number_patterns()).values(count, width == 8 ? 64 : 32, random.next()),
                          width);
    if (random.one_in(3)) more = summed_by_lane(std::move(more), width);
    bytes.insert(bytes.end(), more.begin(), more.end());
  }
  bytes.resize(size);
  return bytes;
}

HostBytes::HostBytes(const std::shared_ptr<Card>& card, bool pinned, const Block& bytes, u64 offset) {
  const u64 size = std::max<u64>(offset + bytes.size(), 1);
  memory_ = pinned && card ? card->allocate_pinned(size) : allocate_host(size);
  bytes_ = {memory_.get() + offset, bytes.size()};
  std::ranges::copy(bytes, bytes_.begin());
}

}  // namespace zipflow::testing
