#include "spill/settings.hpp"

#include "base/error.hpp"
#include "device/host.hpp"
#include "frames/reach.hpp"
#include "runtime/loader.hpp"

namespace zipflow::detail {
namespace {

// A slab takes as long to map whatever its size, but a buffer wastes up to one at each end.
constexpr u64 largest_slab = 8 * mebibyte;
constexpr u64 fewest_slabs = 128;
constexpr u64 reserve_unit = u64{2} * frames::segment_bytes;

// Of what is free at the start.
constexpr double default_device_part = 0.9;
constexpr double default_shared_part = 0.5;
constexpr double default_host_part = 0.25;  // for each of the two tiers
constexpr double default_disk_part = 0.9;

u64 part_of(u64 bytes, double part) { return static_cast<u64>(bytes * part); }

}  // namespace

SpillMachine SpillMachine::open(Device device) {
  const std::shared_ptr<Card> card = card_for(device);
  if (!card)
    return {Device::cpu(), std::make_shared<HostBackend>(), make_cpu_codec(0), {}, {}, detail::require_reach};
  return {.device = Device::cuda(device.kind == Device::Kind::cuda ? device.index : 0),
          .backend = {card, &card->gpu()},
          .codec = make_gpu_codec(card),
          .require_reach = detail::require_reach,
          .stream_after_all = [card, stream = card->freeing_stream()] {
            card->gpu().wait_for_all(stream);
            return stream;
          }};
}

SpillSettings::SpillSettings(const SpillOptions& options, SpillMachine parts)
    : machine(std::move(parts)), traits(machine.backend->memory_traits()), compress(options.compress) {
  if (options.device_budget == u64{0}) fail(ErrorCode::invalid_argument, "the device budget must not be 0");
  const u64 spare = traits.free_bytes - std::min(traits.free_bytes, machine.largest_reserve);
  const u64 usual = part_of(spare, traits.shared_with_host ? default_shared_part : default_device_part);
  const u64 asked = std::clamp<u64>(options.device_budget.value_or(usual), 1, traits.total_bytes);
  slab_bytes =
      align_up(std::bit_floor(std::clamp<u64>(asked / fewest_slabs, 1, largest_slab)), traits.granularity);
  device_budget = align_up(asked, slab_bytes);
  reserve_bytes =
      align_up(std::min(align_up(asked, reserve_unit), machine.largest_reserve), traits.granularity);
  compressed_budget =
      compress ? std::min(options.compressed_budget.value_or(device_budget), device_budget) : 0;

  // Where the device's memory is the host's, a copy to the host would free nothing.
  if (!traits.shared_with_host) {
    const u64 host = part_of(available_host_bytes(), default_host_part);
    pinned_budget = options.pinned_budget.value_or(host);
    pageable_budget = options.pageable_budget.value_or(host);
  }
  if (options.disk_budget != u64{0}) {
    if (!machine.file) machine.file = std::make_shared<SpillFile>(options.folder);
    disk_budget = options.disk_budget.value_or(part_of(machine.file->available_bytes(), default_disk_part));
    disk_budget = std::min(disk_budget, SpillFile::size_limit());
  }
}

}  // namespace zipflow::detail
