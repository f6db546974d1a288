// Times spills and leases on the host's clock, with everything that the pool does for them.
#include "spill/managed.hpp"

#include <algorithm>

#include "zipflow/compress.hpp"

namespace zipflow::bench {
namespace {

std::vector<Bytes> leased_blocks(const std::vector<SpillLease>& leases) {
  std::vector<Bytes> blocks(leases.size());
  std::ranges::transform(leases, blocks.begin(),
                         [](auto& lease) { return Bytes(lease.data(), lease.size()); });
  return blocks;
}

std::uint64_t off_gpu_bytes(const SpillCounters& counters) {
  return counters.pinned.bytes + counters.pageable.bytes + counters.disk.bytes;
}

SpillOptions options_for(const SpillInput& input, Room room) {
  const std::uint64_t plenty = 3 * input.bytes() + 256 * mib;
  // Buffers that are restored one by one do not share slabs, and a slab is at most this part of the budget.
  constexpr unsigned fewest_slabs = 128;
  std::uint64_t exact = (input.host.size() - 1) * input.bytes() / fewest_slabs;
  for (const RawBuffer& buffer : input.host) exact += round_up(buffer.bytes().size(), Arena::alignment);
  return {.device = Device::cuda(),
          .device_budget = room == Room::none ? exact : plenty,
          .pinned_budget = plenty,
          .pageable_budget = plenty};
}

}  // namespace

ManagedInput::ManagedInput(const SpillInput& input, Room room)
    : input_(input), manager_(options_for(input, room)) {
  for (const RawBuffer& buffer : input.host) handles_.push_back(manager_.allocate(buffer.bytes().size()));
  // The pool takes memory from the driver only when it is first used.
  if (room == Room::plenty) overwrite_free_memory();
}

std::uint64_t ManagedInput::taken_bytes() const {
  const SpillCounters counters = manager_.counters();
  return counters.pool_bytes - counters.free_bytes;
}

Result ManagedInput::measure(Tier tier, Meanwhile meanwhile) const {
  return measure([&] { spill(tier); }, meanwhile);
}

Result ManagedInput::measure_try_free() const {
  input_.upload(leased_blocks(lease()));
  const std::uint64_t whole = taken_bytes();
  spill(Tier::compressed);
  const std::uint64_t wanted = whole - taken_bytes();
  return measure(
      [&] {
        if (manager_.try_free(wanted) < wanted) throw std::runtime_error("try_free fell short");
      },
      Meanwhile::idle);
}

Result ManagedInput::measure(const std::function<void()>& out, Meanwhile meanwhile) const {
  input_.upload(leased_blocks(lease()));
  std::uint64_t on_gpu = 0;
  std::uint64_t on_host = 0;
  std::uint64_t trimmed = 0;
  std::vector<double> trims;
  const auto between = [&] {
    on_gpu = std::max(on_gpu, taken_bytes());
    on_host = std::max(on_host, off_gpu_bytes(manager_.counters()));
    if (meanwhile == Meanwhile::reused) overwrite_free_memory();
    if (meanwhile != Meanwhile::trimmed) return;
    const std::uint64_t before = free_gpu_bytes();
    trims.push_back(wall_ms([&] { manager_.trim(); }));
    trimmed = free_gpu_bytes() - before;
  };
  Result result = time_round_trip(input_, {out, between, [&] { lease(); }});
  if (meanwhile != Meanwhile::reused) {
    out();
    overwrite_free_memory();
  }
  set_sizes(result, on_gpu, on_host);
  result.fields["start_ms"] = start_ms_;
  result.fields["reserve_bytes"] = manager_.counters().reserve_bytes;
  if (!trims.empty())
    result.fields.insert({{"trim_ms", Timing::of(trims).median_ms}, {"trimmed_bytes", trimmed}});
  result.verified = input_.gpu.matches(leased_blocks(lease()), input_.host);
  return result;
}

void ManagedInput::spill(Tier tier) const {
  for (const SpillHandle& handle : handles_) handle.spill(tier);
}

std::vector<SpillLease> ManagedInput::lease() const {
  std::vector<SpillLease> leases;
  leases.reserve(handles_.size());
  for (const SpillHandle& handle : handles_) leases.push_back(handle.lease(input_.gpu.stream()));
  return leases;
}

void ManagedInput::overwrite_free_memory() const {
  const SpillCounters before = manager_.counters();
  const SpillLease other = manager_.allocate(before.device.budget - taken_bytes()).lease(input_.gpu.stream());
  input_.gpu.poison({Bytes(other.data(), other.size())});
  const SpillCounters after = manager_.counters();
  if (off_gpu_bytes(after) != off_gpu_bytes(before) ||
      after.compressed.raw_bytes != before.compressed.raw_bytes) {
    throw std::runtime_error("the freed memory could not be allocated");
  }
}

Result measure_bare_calls(const SpillInput& input) {
  const Gpu& gpu = input.gpu;
  const Arena::Scope scope(gpu.arena());
  const std::size_t scratch_bytes =
      std::max(compress_scratch_size(input.bytes()), decompress_scratch_size(compress_bound(input.bytes())));
  const CompressOptions options{
      .device = Device::cuda(), .stream = gpu.stream(), .scratch = gpu.arena().take(scratch_bytes)};
  std::vector<Bytes> room = input.device;
  for (Bytes& block : room) block = gpu.arena().take(compress_bound(block.size()));
  std::vector<Bytes> stored = room;
  const auto out = [&] {
    for (std::size_t index = 0; index < room.size(); ++index) {
      stored[index] = room[index].first(compress(input.device[index], room[index], options));
    }
  };
  const auto back = [&] {
    for (std::size_t index = 0; index < room.size(); ++index)
      decompress(stored[index], input.device[index], options);
  };
  input.upload(input.device);
  Result result = time_round_trip(input, {out, [&] { gpu.poison(input.device); }, back});
  std::uint64_t stored_bytes = 0;
  for (const Bytes block : stored) stored_bytes += block.size();
  set_sizes(result, stored_bytes, 0);
  result.fields["scratch_bytes"] = scratch_bytes;
  result.verified = gpu.matches(input.device, input.host);
  return result;
}

}  // namespace zipflow::bench
