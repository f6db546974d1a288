// Queries. An input has a line each for `select`, `where` and `group_by`. A scan of a packed table, which
// skips row groups and works on dictionaries, must give what a scan of the plain arrays gives.
#include <sstream>

#include "fuzz/target.hpp"
#include "support/compression.hpp"
#include "support/scans.hpp"

namespace zipflow::testing::fuzz {
namespace {

Sample table_to_ask() {
  constexpr u64 rows = 24;
  Sample sample = orders(rows, rows / 2);
  sample.add(numbers("edge", "l", number_pattern("least beside greatest").values(rows, 64)));
  sample.add(numbers("huge", "L", number_pattern("above the sign bit").values(rows, 64)));
  sample.add(numbers("odd", "f", number_pattern("odd floats").values(rows, 32)));
  sample.add(numbers("at", "tsu:", number_pattern("multiples").values(rows, 64)));
  sample.add(numbers("ok", "b", number_pattern("noise").values(rows, 32)));
  const Values extremes = number_pattern("least beside greatest").values(rows, 64);
  const std::pair<const char*, const char*> odd_types[] = {
      {"ns", "tsn:"}, {"sec", "tss:UTC"},  {"ms", "tdm"},       {"span", "tDs"},
      {"half", "e"},  {"fine", "d:38,37"}, {"tens", "d:20,-9"}, {"wide", "d:76,2,256"}};
  for (const auto& [name, format] : odd_types) sample.add(numbers(name, format, extremes));
  return sample;
}

bool run_query(Input input, Device cpu) {
  static const Sample sample = table_to_ask();
  static const Table table = open_packed(pack_sample(sample));
  static const PlacedArray arrays(cpu, sample.table);
  static constexpr std::array<i64, 3> keys{3, -1, 20};

  Query query{.keys = {{"k", {.data = keys.data(), .count = keys.size()}}}};
  std::istringstream lines(std::string(input.begin(), input.end()));
  for (std::string* clause : {&query.select, &query.where, &query.group_by}) std::getline(lines, *clause);

  const LoadOptions options{.device = cpu, .threads = 1};
  Data found;
  if (refusal_of([&] { found = read_batch(scan(table, query, options)); })) return false;
  Data expected;
  // A value in a row group that was skipped may overflow here.
  if (!refusal_of([&] { expected = read_batch(scan(arrays.schema, arrays.array, query, options)); }))
    require(has_rows(found, {expected}));
  return true;
}

Inputs query_seeds() {
  Inputs seeds;
  for (const char* query : {
           "*\nid BETWEEN 3 AND 14 AND NOT flag IS NULL",
           "id + 1 AS a, -price * 0.05, weight / 1e-3, quantity // 2, edge % 7, huge - 1, odd\nok OR id <> 2",
           "flag, count(*), sum(price), avg(weight), min(day), max(quantity) + count(note)\n\nflag",
           "id % 3 AS m, kind, sum(odd), sum(edge)\nquantity IS NOT NULL\nm, 2",
           "CASE WHEN id < 5 THEN 'it''s' WHEN ok THEN kind ELSE NULL END, CASE id WHEN 1 THEN 2.5 END",
           "coalesce(quantity, id, 0), CAST(price AS DOUBLE), huge::DOUBLE\nid NOT IN (1, 2, NULL) AND TRUE",
           "substring(note, 2, 5), substring(kind FROM -3 FOR id)\nnote NOT LIKE '%a_!%%' ESCAPE '!'",
           "year(day), month(at), day(day + 30), extract(year FROM at), day - DATE '1994-01-01'",
           "day - INTERVAL '90' DAY\nday < DATE '1994-01-31' + INTERVAL '1' YEAR + INTERVAL '9' MONTH",
           "\"id\" /* one */ -- two\nat <= TIMESTAMP '1998-12-01 10:30:00.5' OR day = '1994-08-23'::DATE",
           "count(*)\nid IN $k OR flag IN ('A', 'R') OR price >= 99999999999999999999999999999999999.25",
           "edge, huge\nedge != -9223372036854775808 AND huge > 9223372036854775807 AND odd < 1e38",
           "year(ms), day(sec), month(ns), half\nsec < ns OR ms > at OR span = span OR ns > '2262-04-11'",
           "fine * fine, tens + 1, wide / tens, -fine, tens % fine\ntens > 1e300 OR fine IN (0.1, 2)",
           "min(sec), max(wide), avg(fine), sum(tens), count(half)\n\nspan, ms",
           "DATE '-999999-01-01' - INTERVAL '2147483647' YEAR, day + edge, substring(note, edge, edge)",
       })
    seeds.push_back(to_block(query));
  return seeds;
}

}  // namespace

Target expression_target() { return {"expression", query_seeds, run_query, false}; }

}  // namespace zipflow::testing::fuzz
