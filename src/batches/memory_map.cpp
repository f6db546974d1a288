#include "batches/memory_map.hpp"

#include "base/error.hpp"

namespace zipflow::detail::batches {
namespace {

u64 address_of(std::span<const std::byte> bytes) { return reinterpret_cast<u64>(bytes.data()); }
Residence residence_at(u64 address) { return Card::locate(reinterpret_cast<const void*>(address)); }

}  // namespace

MemoryMap::MemoryMap(std::span<const ByteChunk> chunks) : has_one_chunk_(chunks.size() == 1) {
  if (lie_in_two_blocks(chunks)) return;
  sizes_ = BatchSizes::of(chunks);
  const std::vector<Buffer> buffers = sorted_buffers(chunks);
  require_apart(buffers);
  if (buffers.empty()) return;
  if (Card::is_all_pageable()) {
    regions_.push_back({0, ~u64{0}});
    first_of_kind_[Residence::pageable] = buffers[0];
  } else {
    locate_all(buffers);
  }
}

std::string MemoryMap::name_of(const Buffer& buffer) const {
  const char* role = buffer.is_output ? "output" : "input";
  return has_one_chunk_ ? fmt::format("the {}", role) : fmt::format("the {} of chunk {}", role, buffer.chunk);
}

// The usual batch on a GPU takes one pass: its outputs are in order and apart from its inputs, and each of
// the two lie within a block. Any other is left as it was found.
bool MemoryMap::lie_in_two_blocks(std::span<const ByteChunk> chunks) {
  if (chunks.size() < 2 || Card::is_all_pageable()) return false;
  std::array<Buffer, 2> hulls{Buffer{~u64{0}}, Buffer{address_of(chunks[0].output), 0, 0, true}};
  auto& [inputs, outputs] = hulls;
  BatchSizes sizes;
  for (const ByteChunk& chunk : chunks) {
    const auto [input, output] = chunk;
    if (input.empty() || output.empty() || address_of(output) < outputs.end) return false;
    inputs.begin = std::min(inputs.begin, address_of(input));
    inputs.end = std::max(inputs.end, address_of(input) + input.size());
    outputs.end = address_of(output) + output.size();
    sizes.add(chunk);
  }
  std::ranges::sort(hulls, {}, &Buffer::begin);
  if (hulls[0].end > hulls[1].begin) return false;
  const std::array places{residence_at(hulls[0].begin), residence_at(hulls[1].begin)};
  for (const std::size_t k : {0, 1}) {
    if (places[k].kind != Residence::device || places[k].index != places[0].index ||
        places[k].bytes_left < hulls[k].end - hulls[k].begin)
      return false;
  }
  locate_all(hulls);
  sizes_ = sizes;
  return true;
}

// The inputs and the outputs are each in order already, as a rule.
std::vector<MemoryMap::Buffer> MemoryMap::sorted_buffers(std::span<const ByteChunk> chunks) const {
  std::vector<Buffer> buffers;
  buffers.reserve(2 * chunks.size());
  const auto is_before = [](const Buffer& one, const Buffer& other) { return one.begin < other.begin; };
  for (const bool is_output : {false, true}) {
    const std::size_t first = buffers.size();
    for (u64 k = 0; k < chunks.size(); ++k) {
      const std::span<const std::byte> bytes = is_output ? chunks[k].output : chunks[k].input;
      if (bytes.empty()) continue;
      const u64 begin = address_of(bytes);
      buffers.push_back({begin, begin + bytes.size(), k, is_output});
      if (begin == 0) fail(ErrorCode::invalid_argument, "{} is null", name_of(buffers.back()));
    }
    const auto added = buffers.begin() + first;
    if (!std::is_sorted(added, buffers.end(), is_before)) std::sort(added, buffers.end(), is_before);
    std::inplace_merge(buffers.begin(), added, buffers.end(), is_before);
  }
  return buffers;
}

void MemoryMap::require_apart(std::span<const Buffer> buffers) const {
  Buffer farthest;
  Buffer last_output;
  for (const Buffer& buffer : buffers) {
    const Buffer& rival = buffer.is_output ? farthest : last_output;
    if (buffer.begin < rival.end)
      fail(ErrorCode::invalid_argument, "{} and {} overlap", name_of(rival), name_of(buffer));
    if (buffer.end > farthest.end) farthest = buffer;
    if (buffer.is_output) last_output = buffer;
  }
}

// The driver knows no blocks in pageable memory. There, buffers that touch are judged by their two ends.
void MemoryMap::locate_all(std::span<const Buffer> buffers) {
  std::size_t run_end = 0;
  for (std::size_t k = 0; k < buffers.size(); ++k) {
    if (!regions_.empty() && buffers[k].end <= regions_.back().end) continue;
    Region& region = regions_.emplace_back(locate(buffers[k]));
    if (!has(region.kind)) first_of_kind_[region.kind] = buffers[k];
    if (region.kind != Residence::pageable || k < run_end) continue;
    u64 end = region.end;
    for (run_end = k + 1; run_end < buffers.size() && buffers[run_end].begin <= end; ++run_end)
      end = std::max(end, buffers[run_end].end);
    if (end > region.end && residence_at(end - 1).kind == Residence::pageable) region.end = end;
  }
}

MemoryMap::Region MemoryMap::locate(const Buffer& buffer) {
  const Residence residence = residence_at(buffer.begin);
  const Region region{buffer.begin, std::max(buffer.end, buffer.begin + residence.bytes_left),
                      residence.kind};
  // A buffer may go on in the next block, as mapped slabs do.
  const bool leaves_kind = residence.kind != Residence::pageable &&
                           buffer.end - buffer.begin > residence.bytes_left &&
                           residence_at(buffer.end - 1).kind != residence.kind;
  if (residence.kind != Residence::device) return leaves_kind ? Region{buffer.begin, buffer.end} : region;

  const Device holder = Device::cuda(residence.index);
  if (leaves_kind)
    fail(ErrorCode::invalid_argument, "{} ends beyond {}'s memory", name_of(buffer), holder.name());
  if (gpu_ && *gpu_ != holder) {
    fail(ErrorCode::invalid_argument, "{} is on {}, and {} on {}", name_of(buffer), holder.name(),
         name_of(*first_of_kind_[Residence::device]), gpu_->name());
  }
  gpu_ = holder;
  return region;
}

const MemoryMap::Region& MemoryMap::region_of(const void* address) const {
  return *std::prev(std::ranges::upper_bound(regions_, reinterpret_cast<u64>(address), {}, &Region::begin));
}

void MemoryMap::require_reach(Device device) const {
  const bool is_gpu = device.kind == Device::Kind::cuda;
  if (gpu_ && *gpu_ != device) {
    fail(ErrorCode::invalid_argument, "{} is in {}'s memory, which {} cannot address",
         name_of(*first_of_kind_[Residence::device]), gpu_->name(), is_gpu ? device.name() : "the CPU");
  }
  if (is_gpu && has(Residence::pageable)) {
    fail(ErrorCode::invalid_argument, "{} is in pageable host memory, which {} cannot address",
         name_of(*first_of_kind_[Residence::pageable]), device.name());
  }
}

}  // namespace zipflow::detail::batches
