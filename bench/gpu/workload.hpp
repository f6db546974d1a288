// One table on one GPU, as `load` and `decode` share it, and the measurements that use ZipFlow on it.
#pragma once

#include "dataset.hpp"
#include "gpu/gpu.hpp"
#include "report.hpp"
#include "runtime/prepared_load.hpp"
#include "settings.hpp"
#include "zipflow/pack.hpp"
#include "zipflow/table.hpp"

namespace zipflow::bench {

class Workload {
 public:
  // Pins the raw layout.
  Workload(const Settings& asked, const Gpu& card, const Dataset& table);

  // The source table as ZipFlow packs it, made on first use and kept until the target changes.
  const std::vector<std::byte>& packed(Target usual = Target::pcie);
  double pack_ms() const { return pack_ms_; }

  const Settings& settings;
  const Gpu& gpu;
  const Dataset& data;

 private:
  std::vector<Pin> pins_;
  std::vector<std::byte> packed_;
  Target target_ = Target::pcie;
  double pack_ms_ = 0;
};

// Asks for the raw layout, on the GPU's stream and in its arena.
LoadOptions raw_layout_options(const Gpu& gpu);

std::vector<std::size_t> sizes_of(RawBuffers buffers);

// The data buffers of a loaded table, which must be as many as `sizes`.
std::vector<Bytes> device_buffers(const Batch& batch, const std::vector<std::size_t>& sizes);

// Times whole calls of `Table::load` by the wall clock, for all row groups or for one. `between` runs
// before each, untimed.
Result measure_call(const Workload& work, const Table& table, const LoadOptions& options, RawBuffers expected,
                    const std::function<void()>& between = {});

Result measure_call(const Workload& work, const std::function<Batch()>& load, std::uint64_t expected_rows,
                    RawBuffers expected, const std::function<void()>& between = {});

// Times the kernels alone, by the card's clock; by the wall clock, like any load, if they read the host.
Result measure_kernels(const Gpu& gpu, unsigned runs, std::span<const std::byte> packed,
                       const LoadOptions& options, const detail::Tuning& tuning, RawBuffers expected);

// The subjects other than nvCOMP.
void measure_load(Workload& work, Report& report);
void measure_tuning(Workload& work, Report& report);
void measure_first_loads(Workload& work, const std::filesystem::path& packed_file, Report& report);
void measure_decode(Workload& work, const std::vector<std::size_t>& columns, Report& report);

}  // namespace zipflow::bench
