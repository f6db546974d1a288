// A column as the key of a map, and what such a map would cost. A uniform sample rarely holds two rows with
// one key, so the profile reads a whole window of rows, and samples among those that repeat a key.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/array.hpp"

namespace zipflow::detail {

// How far the table goes on.
struct Outlook {
  u64 group_rows = 0;
  u64 rows_to_come = 0;  // with this row group's; a guess until the end is in sight
};

struct MapPrice {
  double bits = 0;  // a row
  bool shared = false;
  bool sparse = false;  // the keys must first become dictionary codes
  u64 keys = 0;
  u32 planes = 0;
};

// What is open to a map. One that is `established` is shared, and has already paid for most of its entries.
enum class MapStanding { own_only, open, established };

class KeyProfile {
 public:
  KeyProfile() = default;
  KeyProfile(std::span<const u64> keys, u64 group_rows);

  // Pairs of rows with equal keys, one pair after the other; none if there are too few to tell anything.
  const Array<u32>& pairs() const { return pairs_; }
  std::optional<MapPrice> price(const std::function<u64(u32)>& value_at, double value_bits, Outlook outlook,
                                MapStanding standing) const;
  // A row, if the column itself has a sorted dictionary in each row group.
  double dictionary_bits(double value_bits) const;

 private:
  struct Evidence;
  Evidence weigh(const std::function<u64(u32)>& value_at) const;
  double least_bits(const std::function<u64(u32)>& value_at, double value_bits) const;
  MapPrice price_by_heads(const Evidence& evidence, double entry_bits, Outlook outlook,
                          MapStanding standing) const;
  MapPrice shared_price(const Evidence& evidence, double entry_bits, double rows) const;

  // Each sampled row, and then some earlier rows with its key.
  Array<u32> histories_;
  Array<u32> history_ends_;
  Array<u32> pairs_;
  Array<u32> rows_in_runs_;  // a sample of those that have the key of the row before
  double share_in_runs_ = 0;

  double rows_ = 0;
  double distinct_ = 0;
  double first_in_group_ = 0;  // the share of rows whose key is new to their row group
  double population_ = 0;      // the keys in the whole table
  double span_ = 0;
};

}  // namespace zipflow::detail
