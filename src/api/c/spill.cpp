// The C functions of the spill manager, its buffers and their leases.
#include <array>

#include "api/c/handles.hpp"

using namespace zipflow;
using namespace zipflow::detail::c;

namespace {

std::optional<u64> budget_from(int64_t budget) {
  if (budget == 0) return std::nullopt;
  if (budget < ZIPFLOW_BUDGET_EMPTY) fail(ErrorCode::invalid_argument, "a budget cannot be {} bytes", budget);
  return budget == ZIPFLOW_BUDGET_EMPTY ? 0 : budget;
}

Tier tier_from(zipflow_tier tier) {
  if (tier < 0 || tier >= ZIPFLOW_TIER_COUNT) fail(ErrorCode::invalid_argument, "there is no tier {}", tier);
  return static_cast<Tier>(tier);
}

SpillOptions manager_options(const zipflow_manager_options* given) {
  const zipflow_manager_options options = read_struct(given);
  require_known_flags(options.flags, ZIPFLOW_MANAGER_NO_COMPRESSION);
  return {.device = from_c(options.device),
          .device_budget = budget_from(options.budgets[ZIPFLOW_TIER_DEVICE]),
          .compressed_budget = budget_from(options.budgets[ZIPFLOW_TIER_COMPRESSED]),
          .pinned_budget = budget_from(options.budgets[ZIPFLOW_TIER_PINNED]),
          .pageable_budget = budget_from(options.budgets[ZIPFLOW_TIER_PAGEABLE]),
          .disk_budget = budget_from(options.budgets[ZIPFLOW_TIER_DISK]),
          .folder = options.folder != nullptr ? options.folder : "",
          .compress = (options.flags & ZIPFLOW_MANAGER_NO_COMPRESSION) == 0};
}

BufferOptions buffer_options(const zipflow_buffer_options* given) {
  const zipflow_buffer_options options = read_struct(given);
  return {.priority = options.priority, .width = options.width};
}

zipflow_manager_info manager_info(const SpillManager& manager) {
  const SpillCounters counters = manager.counters();
  zipflow_manager_info info{.device = to_c(manager.device()),
                            .pool_bytes = counters.pool_bytes,
                            .free_bytes = counters.free_bytes,
                            .reserve_bytes = counters.reserve_bytes};
  const std::array<TierCounters, ZIPFLOW_TIER_COUNT> tiers{counters.device, counters.compressed,
                                                           counters.pinned, counters.pageable, counters.disk};
  for (std::size_t tier = 0; tier < tiers.size(); ++tier) {
    info.budgets[tier] = tiers[tier].budget;
    info.bytes[tier] = tiers[tier].bytes;
    info.peak_bytes[tier] = tiers[tier].peak_bytes;
    info.raw_bytes[tier] = tiers[tier].raw_bytes;
    info.arrivals[tier] = tiers[tier].arrivals;
  }
  return info;
}

}  // namespace

zipflow_status zipflow_manager_create(const zipflow_manager_options* options, zipflow_manager** manager,
                                      zipflow_error* error) {
  return produce(manager, "manager", error,
                 [&] { return new zipflow_manager{SpillManager(manager_options(options))}; });
}

zipflow_status zipflow_manager_get_info(const zipflow_manager* manager, zipflow_manager_info* info,
                                        zipflow_error* error) {
  return produce(info, "info", error, [&] { return manager_info(held_by(manager, "manager")); });
}

zipflow_status zipflow_manager_allocate(zipflow_manager* manager, uint64_t bytes,
                                        const zipflow_buffer_options* options, zipflow_buffer** buffer,
                                        zipflow_error* error) {
  return produce(buffer, "buffer", error, [&] {
    return new zipflow_buffer{held_by(manager, "manager").allocate(bytes, buffer_options(options))};
  });
}

zipflow_status zipflow_manager_copy(zipflow_manager* manager, const void* data, uint64_t bytes,
                                    zipflow_stream stream, const zipflow_buffer_options* options,
                                    zipflow_buffer** buffer, zipflow_error* error) {
  return produce(buffer, "buffer", error, [&] {
    return new zipflow_buffer{
        held_by(manager, "manager")
            .copy(bytes_at(data, bytes, "data").data(), bytes, buffer_options(options), stream)};
  });
}

zipflow_status zipflow_manager_store(zipflow_manager* manager, const void* data, uint64_t bytes,
                                     zipflow_tier tier, zipflow_stream stream,
                                     const zipflow_buffer_options* options, zipflow_buffer** buffer,
                                     zipflow_error* error) {
  return produce(buffer, "buffer", error, [&] {
    return new zipflow_buffer{held_by(manager, "manager")
                                  .store(bytes_at(data, bytes, "data").data(), bytes, tier_from(tier),
                                         buffer_options(options), stream)};
  });
}

zipflow_status zipflow_manager_allocator(zipflow_manager* manager, zipflow_allocator** allocator,
                                         zipflow_error* error) {
  return produce(allocator, "allocator", error,
                 [&] { return new zipflow_allocator{held_by(manager, "manager").allocator()}; });
}

zipflow_status zipflow_manager_try_free(zipflow_manager* manager, uint64_t bytes, uint64_t* freed_bytes,
                                        zipflow_error* error) {
  return produce_if_wanted(freed_bytes, error, [&] { return held_by(manager, "manager").try_free(bytes); });
}

zipflow_status zipflow_manager_trim(zipflow_manager* manager, uint64_t bytes, uint64_t* freed_bytes,
                                    zipflow_error* error) {
  return produce_if_wanted(freed_bytes, error, [&] { return held_by(manager, "manager").trim(bytes); });
}

zipflow_status zipflow_manager_reclaim(zipflow_manager* manager, uint64_t bytes, int32_t* retry,
                                       zipflow_error* error) {
  return produce(retry, "retry", error, [&] { return held_by(manager, "manager").reclaim(bytes); });
}

void zipflow_manager_release(zipflow_manager* manager) { delete manager; }

zipflow_status zipflow_buffer_get_info(const zipflow_buffer* buffer, zipflow_buffer_info* info,
                                       zipflow_error* error) {
  return produce(info, "info", error, [&] {
    const SpillHandle& held = held_by(buffer, "buffer");
    return zipflow_buffer_info{.bytes = held.size(), .tier = static_cast<int64_t>(held.tier())};
  });
}

zipflow_status zipflow_buffer_set_priority(zipflow_buffer* buffer, int32_t priority, zipflow_error* error) {
  return guarded(error, [&] { held_by(buffer, "buffer").set_priority(priority); });
}

zipflow_status zipflow_buffer_lease(zipflow_buffer* buffer, zipflow_stream stream, zipflow_lease** lease,
                                    void** data, zipflow_error* error) {
  const auto work = [&] {
    required(lease, "lease");
    required(data, "data");
    *lease = new zipflow_lease{held_by(buffer, "buffer").lease(stream)};
    *data = (*lease)->value.data();
  };
  return guarded(error, work, lease, data);
}

zipflow_status zipflow_buffer_read(zipflow_buffer* buffer, void* output, uint64_t output_bytes,
                                   zipflow_stream stream, zipflow_error* error) {
  return guarded(error, [&] {
    const SpillHandle& held = held_by(buffer, "buffer");
    if (output_bytes < held.size())
      fail(ErrorCode::too_small, "the output has {} bytes, and {} are needed", output_bytes, held.size());
    held.read(bytes_at(output, output_bytes, "output").data(), stream);
  });
}

zipflow_status zipflow_buffer_prefetch(zipflow_buffer* buffer, zipflow_error* error) {
  return guarded(error, [&] { held_by(buffer, "buffer").prefetch(); });
}

zipflow_status zipflow_buffer_spill(zipflow_buffer* buffer, zipflow_tier tier, zipflow_error* error) {
  return guarded(error, [&] { held_by(buffer, "buffer").spill(tier_from(tier)); });
}

void zipflow_buffer_release(zipflow_buffer* buffer) { delete buffer; }

void zipflow_lease_release(zipflow_lease* lease) { delete lease; }
