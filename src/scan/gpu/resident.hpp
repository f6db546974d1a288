// What a scan keeps on its GPU for all its slices: constants, keys, dictionaries and shared tables.
#pragma once

#include <set>

#include "scan/gpu/arrays.hpp"
#include "scan/gpu/device_queue.hpp"

namespace zipflow::detail::scans {

struct HeldEntries {
  DeviceEntries entries;
  std::vector<Memory> memory;
};

// By column and shared table, which for an Arrow dictionary is `none`.
using HeldDictionaries = std::map<std::pair<u32, u32>, HeldEntries>;

class Resident {
 public:
  explicit Resident(DeviceQueue& queue);

  const Job& job;
  const std::vector<u32> columns = job.bound.columns();
  const EntryTests tests = entry_tests(job.bound);
  std::set<u32> nullable_columns;
  std::map<u32, DeviceArray> arrays;  // by column, unless they are packed
  HeldDictionaries dictionaries;
  DecodedTables tables;

  const void* constants() const { return constants_.get(); }
  u64 test_count(u32 column) const { return tests.contains(column) ? tests.at(column).size() : 0; }
  // Adds the kernel that fills in a column's verdicts, if there are any.
  void test(u32 column, DeviceEntries& entries, Graph& graph);

 private:
  const void* place_keys(const KeySet& keys, DeviceQueue& queue, Work& work);
  DeviceArray place_array(const FlatArray& array, DeviceQueue& queue);

  std::vector<Memory> memory_;
  Memory constants_;
  std::map<u32, Formula> verdict_formulas_;
};

}  // namespace zipflow::detail::scans
