#include "live/columns/destination.hpp"

#include "frames/reach.hpp"
#include "writer/arrow_input.hpp"

namespace zipflow::detail {

Destination::Destination(Device device, const TransferOptions& options)
    : device_(device),
      memory_(output_memory(card_for(device), {.stream = options.stream, .allocator = options.allocator})),
      is_callers_memory_(options.allocator != nullptr) {}

Memory Destination::allocate(u64 size) const {
  Memory block = memory_.on_device(padded(size));
  if (is_callers_memory_) require_reach(device_, {block.get(), padded(size)}, "the allocator's block");
  return block;
}

u8* Destination::add_buffer(OutputArray& array, u64 size) const {
  return array.buffers.emplace_back(OutputBuffer{allocate(size), size}).memory.get();
}

void Destination::add_view_data(OutputArray& array, std::span<const HeldBuffer> data) {
  u64 total = 0;
  for (const HeldBuffer& buffer : data)
    total = add_counts(total, align_up(buffer.bytes.size(), memory_alignment));
  const Memory block = data.empty() ? nullptr : allocate(total);
  const OutputBuffer sizes{memory_.on_host_too(padded(data.size() * sizeof(u64))), data.size() * sizeof(u64)};
  u8* to = block.get();
  for (std::size_t i = 0; i < data.size(); ++i) {
    const u64 size = data[i].bytes.size();
    array.buffers.push_back({Memory(block, to), size});
    runs.push_back({to, data[i].bytes.data(), size, data[i].width});
    store_at(sizes.memory.get() + i * sizeof(u64), size);
    to += align_up(size, memory_alignment);
  }
  array.buffers.push_back(sizes);
}

u64 add_counts(u64 one, u64 other) {
  require_valid(one + other <= max_array_count, "too many rows or bytes");
  return one + other;
}

std::optional<u64> stated_nulls(const ArrayShape& shape) {
  if (!shape.has_validity) return 0;
  const ArrowArray& array = *shape.array;
  require_valid(array.null_count <= array.length, "more nulls than rows");
  if (array.null_count < 0 || shape.length != static_cast<u64>(array.length)) return std::nullopt;
  return array.null_count;
}

}  // namespace zipflow::detail
