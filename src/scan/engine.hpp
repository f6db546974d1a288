// What carries out a bound query on one device. It keeps what its runs have in common, such as shared tables.
#pragma once

#include "scan/groups.hpp"
#include "scan/input.hpp"
#include "scan/language/query.hpp"

namespace zipflow::detail::scans {

// All of it outlives the engine.
struct Job {
  const ScanInput& input;
  const Query& query;
  const BoundQuery& bound;
  const LoadOptions& options;  // whose device is not automatic
  Budget& budget;

  const Program& program() const { return bound.program; }
  const Field& field(u32 column) const { return input.schema().children[column]; }
};

inline constexpr u32 most_thrift = 3;

struct Run {
  std::span<const Slice> slices;
  // How often it has run out of memory. Each time an engine gives up more speed for room.
  u32 thrift = 0;
  u64 stored_bytes = 0;  // that it fetched

  // On a GPU, where each takes some memory.
  std::size_t slices_at_once() const {
    return thrift == most_thrift ? 1 : divide_up(slices.size(), u64{1} << 3 * thrift);
  }
};

// Runs throw a `Fault` if they meet one.
class Engine {
 public:
  virtual ~Engine() = default;
  virtual Groups aggregate(Run& run) = 0;
  // Dictionaries are left out. `schema` is the query's, and its offsets are widened where they must be.
  virtual OutputArray project(Run& run, Field& schema) = 0;
};

// Of an output's buffers, if they had this many rows and bytes of text.
u64 output_bytes(const Field& field, u64 rows, u64 text);
// Of an output's text if every row were kept, or a guess at that.
u64 most_text(const Job& job, NodeId output, const Slice& slice);

// By column: the largest conditions that can be worked out for each entry, where it is a dictionary.
std::map<u32, std::vector<NodeId>> entry_tests(const BoundQuery& bound);
// Each column that is a dictionary with shared entries in some slice, and the leaf that stands for those.
std::vector<std::pair<u32, const Plan*>> shared_dictionaries(const Job& job, std::span<const Slice> slices,
                                                             std::span<const u32> columns);

// The chunks that these columns need, after the shared tables that are not `decoded` yet.
std::vector<Fetch> fetches_for(const Job& job, std::span<const Slice> slices, std::span<const u32> columns,
                               DecodedTables& decoded);

}  // namespace zipflow::detail::scans
