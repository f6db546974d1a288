// For tests of scans: results as text, and a table to ask.
#pragma once

#include "support/harness.hpp"

namespace zipflow::testing {

// A line for each row, with "|" between its values. Dates and times are their numbers.
Texts lines_of(const Data& table);
Values bits_of(const std::vector<double>& values);

// Row i has: id i; flag one of "A", "N", "R" or null; price (i % 1000) + 0.25; quantity i % 50, null in every
// seventh row; weight i / 8; day 9000 + i / 10; note a sentence; kind an Arrow dictionary with a null entry.
Sample orders(u64 rows, u64 group_rows);

class ScanTest : public BackendTest {
 protected:
  // A scan on a GPU must give the CPU's very bytes.
  static Data scanned(const Table& table, const Query& query, LoadOptions options = {});
  // The same of arrays that are not packed.
  static Data scanned(const Data& table, const Query& query, const LoadOptions& options = {});
};

}  // namespace zipflow::testing
