// Days since 1970 in the proleptic Gregorian calendar.
#pragma once

#include "scan/operations/numbers.cuh"

namespace zf::scans {

struct Date {
  i64 year;
  u32 month;
  u32 day;
};

// Years that start in March have their leap day last, and each five of their months have 153 days.
constexpr i64 days_to_1970 = 719468;  // from 1 March of the year 0
constexpr i64 days_in_400_years = 146097;

constexpr Date date_of(i64 days) {
  const i64 quarters = 4 * (days + days_to_1970) + 3;
  const i64 century = FloorDivide::of(quarters, days_in_400_years).value;
  const u32 within_century = static_cast<u32>(quarters - century * days_in_400_years) | 3;
  const u32 fifths = within_century % 1461 / 4 * 5 + 2;
  const u32 month = fifths / 153;
  return {100 * century + within_century / 1461 + month / 10, (month + 2) % 12 + 1, fifths % 153 / 5 + 1};
}

constexpr i64 days_of(Date date) {
  const i64 year = date.year - (date.month < 3 ? 1 : 0);
  const i64 century = FloorDivide::of<i64>(year, 100).value;
  return FloorDivide::of<i64>(century * days_in_400_years, 4).value + (year - 100 * century) * 1461 / 4 +
         ((date.month + 9) % 12 * 153 + 2) / 5 + date.day - 1 - days_to_1970;
}

struct Year : Strict {
  static constexpr Value<i64> of(i64 days) { return {date_of(days).year}; }
};

struct Month : Strict {
  static constexpr Value<i64> of(i64 days) { return {date_of(days).month}; }
};

struct Day : Strict {
  static constexpr Value<i64> of(i64 days) { return {date_of(days).day}; }
};

}  // namespace zf::scans
