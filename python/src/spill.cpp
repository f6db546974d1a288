// The spill manager, its handles, and leases as memory. Tiers cross as their numbers.
#include <nanobind/stl/array.h>
#include <unistd.h>

#include "calls.hpp"
#include "memory.hpp"

namespace zipflow::python {
namespace {

// A forked child has none of a manager's threads, and shares its spill file with the parent. So it may
// neither use these nor destroy them.
template <class Value>
class OfThisProcess {
 public:
  explicit OfThisProcess(Value value)
      : value_(new Value(std::move(value)), [process = process_](const Value* held) {
          if (getpid() == process) delete held;
        }) {}

  const Value& get() const {
    if (getpid() != process_)
      throw Error(ErrorCode::invalid_argument, "a spill manager cannot be used in a forked child");
    return *value_;
  }
  std::shared_ptr<const void> owner() const { return value_; }

 private:
  pid_t process_ = getpid();
  std::shared_ptr<const Value> value_;
};

using BoundManager = OfThisProcess<SpillManager>;
using BoundHandle = OfThisProcess<SpillHandle>;
using Budget = std::optional<std::uint64_t>;

// The budgets are in the order of the tiers.
BoundManager make_spill_manager(Device device, std::array<Budget, 5> budgets,
                                const std::filesystem::path& folder, bool compress) {
  const auto [pool, compressed, pinned, pageable, disk] = budgets;
  const SpillOptions options{device, pool, compressed, pinned, pageable, disk, folder, compress};
  return without_gil([&] { return BoundManager(SpillManager(options)); });
}

nb::tuple spill_counters(const BoundManager& manager) {
  const SpillCounters now = without_gil([&] { return manager.get().counters(); });
  nb::list tiers;
  for (const TierCounters& tier : {now.device, now.compressed, now.pinned, now.pageable, now.disk})
    tiers.append(nb::make_tuple(tier.budget, tier.bytes, tier.peak_bytes, tier.raw_bytes, tier.arrivals));
  return nb::make_tuple(tiers, now.pool_bytes, now.free_bytes, now.reserve_bytes);
}

// Its consumers may work on any stream, and outlive this one.
Memory lease_memory(const BoundHandle& handle, Device device, std::uintptr_t stream) {
  SpillLease lease = handle.get().lease(as_stream(stream));
  lease.lend();
  const OfThisProcess held(std::move(lease));
  return {held.owner(), held.get().data(), held.get().size(), device};
}

template <auto call>
BoundHandle store_memory(const BoundManager& manager, const Memory& data, int tier, int priority,
                         unsigned width, std::uintptr_t stream) {
  return without_gil([&] {
    return BoundHandle((manager.get().*call)(data.data, data.size, static_cast<Tier>(tier), {priority, width},
                                             as_stream(stream)));
  });
}

template <auto call>
auto free_memory(const BoundManager& manager, std::size_t size) {
  return without_gil([&] { return (manager.get().*call)(size); });
}

void bind_spill_manager(nb::module_& module) {
  module.def("make_spill_manager", make_spill_manager);
  nb::class_<BoundManager>(module, "SpillManager")
      .def("allocate",
           [](const BoundManager& self, std::size_t size, int priority, unsigned width) {
             return without_gil([&] { return BoundHandle(self.get().allocate(size, {priority, width})); });
           })
      .def(
          "copy",
          [](const BoundManager& self, const Memory& data, int priority, unsigned width,
             std::uintptr_t stream) {
            return without_gil([&] {
              return BoundHandle(self.get().copy(data.data, data.size, {priority, width}, as_stream(stream)));
            });
          })
      .def("store", store_memory<&SpillManager::store>)
      .def("start_store", store_memory<&SpillManager::start_store>)
      .def("try_free", free_memory<&SpillManager::try_free>)
      .def("trim", free_memory<&SpillManager::trim>)
      .def("reclaim", free_memory<&SpillManager::reclaim>)
      .def("counters", spill_counters);
}

void bind_spill_handle(nb::module_& module) {
  nb::class_<BoundHandle>(module, "SpillHandle")
      .def("tier", [](const BoundHandle& self) { return static_cast<int>(self.get().tier()); })
      .def("set_priority", [](const BoundHandle& self, int priority) { self.get().set_priority(priority); })
      .def("wait", [](const BoundHandle& self) { without_gil([&] { self.get().wait(); }); })
      .def("prefetch", [](const BoundHandle& self) { self.get().prefetch(); })
      .def("spill", [](const BoundHandle& self,
                       int tier) { without_gil([&] { self.get().spill(static_cast<Tier>(tier)); }); })
      .def("lease",
           [](const BoundHandle& self, Device device, std::uintptr_t stream) {
             return without_gil([&] { return lease_memory(self, device, stream); });
           })
      // A lease waits for the work of those that have ended.
      .def("order",
           [](const BoundHandle& self, std::uintptr_t earlier, std::uintptr_t later) {
             without_gil([&] {
               for (const std::uintptr_t stream : {earlier, later}) self.get().lease(as_stream(stream));
             });
           })
      .def("read", [](const BoundHandle& self, const Memory& to, std::uintptr_t stream) {
        if (to.size != self.get().size()) throw Error(ErrorCode::too_small, "the output has another size");
        without_gil([&] { self.get().read(to.data, as_stream(stream)); });
      });
}

}  // namespace

void bind_spill(nb::module_& module) {
  bind_spill_handle(module);
  bind_spill_manager(module);
}

}  // namespace zipflow::python
