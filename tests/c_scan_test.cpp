// Scanning through zipflow.h.
#include "support/c_calls.hpp"

namespace zipflow::testing::c_calls {
namespace {

class CScan : public ::testing::Test {
 protected:
  Owned<zipflow_batch> scanned(zipflow_query query) const {
    query = sized(query);
    return make<zipflow_batch>(zipflow_scan, table, &query, &on_cpu);
  }

  static Verdict has_ids(const zipflow_batch* batch, const Values& ids) {
    return has_rows(read_in_c(batch), {table_of({numbers("id", "l", ids)})});
  }

  const zipflow_load_options on_cpu = sized<zipflow_load_options>({.device = c_cpu});
  const Data data = table_of({numbers("id", "l", values_of(300, [](u64 row, u64) { return row; }))});
  const Owned<zipflow_table> table = open_in_c(pack_in_c(data, {.row_group_rows = 100}));
};

TEST_F(CScan, EachClauseIsOptional) {
  EXPECT_TRUE(has_rows(read_in_c(scanned({})), {data}));
  EXPECT_TRUE(has_ids(scanned({.where = "id > 297"}), {298, 299}));
  EXPECT_TRUE(has_ids(scanned({.select = "max(id) AS id", .group_by = "id // 200"}), {199, 299}));
}

TEST_F(CScan, KeysComeInEveryForm) {
  const std::array<i64, 2> wide{107, 100};
  const std::array<std::int32_t, 2> narrow{107, 100};
  const std::array<u8, 8> mask{1, 0, 0, 0, 0, 0, 0, 9};
  const u8 bitmap = 0x81;
  const std::array<zipflow_key_set, 5> sets{{{"a", ZIPFLOW_KEYS_INT64, wide.data(), 2},
                                             {"b", ZIPFLOW_KEYS_INT32, narrow.data(), 2},
                                             {"c", ZIPFLOW_KEYS_BITMAP, &bitmap, 8, 100},
                                             {"d", ZIPFLOW_KEYS_MASK, mask.data(), 8, 100},
                                             {"none"}}};
  for (const char* where : {"id IN $a", "id IN $b", "id IN $c", "id IN $d OR id IN $none"})
    EXPECT_TRUE(has_ids(scanned({.where = where, .keys = sets.data(), .key_set_count = 5}), {100, 107}))
        << where;
}

TEST_F(CScan, AReaderNeedsOnlyTheKeysLater) {
  const std::array<i64, 2> keys{5, 250};
  const auto reader = [&] {
    const std::string name = "wanted", where = "id IN $wanted AND id IS NOT NULL";
    const zipflow_key_set set{name.c_str(), ZIPFLOW_KEYS_INT64, keys.data(), keys.size()};
    const auto query = sized<zipflow_query>({.where = where.c_str(), .keys = &set, .key_set_count = 1});
    return make<zipflow_reader>(zipflow_scan_batches, table, &query, &on_cpu);
  }();
  for (const u64 key : keys) EXPECT_TRUE(has_ids(make<zipflow_batch>(zipflow_reader_next, reader), {key}));
  EXPECT_TRUE(make<zipflow_batch>(zipflow_reader_next, reader) == nullptr);
}

TEST_F(CScan, AnArrayIsScannedAndNotReleased) {
  const PlacedArray placed(Device::cpu(), data);
  const auto query = sized<zipflow_query>({.where = "id < 2"});
  EXPECT_TRUE(has_ids(make<zipflow_batch>(zipflow_array_scan, &placed.schema, &placed.array, &query, nullptr),
                      {0, 1}));
  EXPECT_TRUE(placed.schema.release != nullptr && placed.array.array.release != nullptr);
}

TEST_F(CScan, RefusesBadQueries) {
  const auto refused = [&](const zipflow_query& query, const char* words,
                           ErrorCode code = ErrorCode::invalid_argument) {
    return fails_with(code, words, [&] { scanned(query); });
  };
  const i64 key = 1;
  const std::array<zipflow_key_set, 6> sets{
      {{"k"}, {"k"}, {}, {"k", 4}, {"k", 0, nullptr, 1}, {"k", 0, &key, ~u64{0}}}};
  EXPECT_TRUE(refused({.keys = sets.data(), .key_set_count = 2}, "two sets of keys named 'k'"));
  EXPECT_TRUE(refused({.keys = &sets[2], .key_set_count = 1}, "'keys[].name' is null"));
  EXPECT_TRUE(refused({.keys = &sets[3], .key_set_count = 1}, "no form of keys 4"));
  EXPECT_TRUE(refused({.keys = &sets[4], .key_set_count = 1}, "'keys[].data' is null"));
  EXPECT_TRUE(refused({.keys = &sets[5], .key_set_count = 1}, "cannot have a length"));
  EXPECT_TRUE(refused({.key_set_count = 1}, "'keys' is null"));
  EXPECT_TRUE(refused({.where = "nope > 1"}, "nope"));
  EXPECT_TRUE(refused({.select = "id * 9223372036854775807"}, "overflow", ErrorCode::unsupported));
  const zipflow_query untagged{.where = "id < 2"};
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "'struct_size' is 0",
                         [&] { make<zipflow_batch>(zipflow_scan, table, &untagged, nullptr); }));
}

}  // namespace
}  // namespace zipflow::testing::c_calls
