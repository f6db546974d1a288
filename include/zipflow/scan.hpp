// Queries that run inside the decoding: a filter, computed columns and aggregates. docs/scan.md has the
// language.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "zipflow/table.hpp"

namespace zipflow {

// Integers for `x IN $name` to look for. It only points at them. They lie in host memory or on the scan's
// GPU, where they are read in the order of the scan's stream, and must not change until the scan is done.
struct KeySet {
  enum class Form {
    int64,   // `count` keys, in any order and with any repeats
    int32,   // the same
    bitmap,  // `count` bits, the lowest of a byte first; bit i is set if `first + i` is a key
    mask,    // `count` bytes; byte i is not 0 if `first + i` is a key
  };

  Form form = Form::int64;
  const void* data = nullptr;
  std::uint64_t count = 0;
  std::int64_t first = 0;
};

// The clauses of one SELECT, in SQL's spelling. An empty one is left out.
struct Query {
  std::string select;  // "a, b * 2 AS c" or "flag, sum(b)"; by default every column, or else the group's keys
  std::string where;
  std::string group_by;
  std::map<std::string, KeySet> keys;
};

// A scan with more groups is refused as `unsupported`.
inline constexpr std::uint64_t max_scan_groups = 65536;

// Rows keep their order, and arrive on the device. Aggregates arrive in host memory, sorted by their keys.
// Of the options, `columns` must be unset. `memory_limit` bounds the result and the working space together.
// With `narrow_decimals`, every decimal arrives as decimal64, and one of more than 18 digits is an error.
Batch scan(const Table& table, const Query& query, const LoadOptions& options = {});
// For results larger than the device: batches that each fit `options.memory_limit`, or one for each row group
// if there is none. No batch is empty, except that aggregates always come as one.
BatchReader scan_batches(const Table& table, const Query& query, const LoadOptions& options = {});

// The same over a record batch that is not packed. It runs where the array lies, so `options.device` is that
// or automatic, and `row_groups` is unset. It waits for the array's `sync_event`, and releases nothing.
Batch scan(const ArrowSchema& schema, const ArrowDeviceArray& array, const Query& query,
           const LoadOptions& options = {});

}  // namespace zipflow
