// Files in tests/golden were written by earlier releases and must decode for good, so they are only ever
// added. A column's values follow from its type and its row alone; never change the formulas below.
//
// For a new encoding, run DISABLED_WriteANewFile with --gtest_also_run_disabled_tests, and rename new.zf.
#include "runtime/source.hpp"
#include "support/harness.hpp"

namespace zipflow::testing {
namespace {

using GoldenFiles = BackendTest;

const std::filesystem::path golden_folder = ZIPFLOW_ROOT "/tests/golden";
constexpr u64 golden_group_rows = tile_size + 50;
constexpr u64 golden_rows = golden_group_rows + 100;

u64 golden_number(u64 row) {
  return row % 199 == 0 ? (row + 1) << 33 : row / 40 % 5 + (row % 40 < 4 ? row % 4 : 0);
}

std::string golden_text(u64 row) {
  constexpr const char* texts[] = {"", "fig", "", "a string too long for a view", "", "", "pear", ""};
  return texts[row * row / 7 % std::size(texts)];
}

Data golden_column(const std::string& name, const std::string& format) {
  const auto by_row = [](u64 (*value)(u64)) {
    return values_of(golden_rows, [=](u64 row, u64) { return value(row); });
  };
  if (format == "u" || format == "vu") {
    return strings(name, format, texts_of(golden_rows, [](u64 row, u64) { return golden_text(row); }));
  }
  if (format == "tdD") return numbers(name, format, Values(golden_rows, 20000));
  if (format == "s") return numbers(name, format, by_row([](u64 row) { return golden_number(row) - 2; }));
  if (format == "g") {
    return numbers(name, format,
                   by_row([](u64 row) { return std::bit_cast<u64>(static_cast<double>(row % 7) / 10); }));
  }
  if (format == "S") {
    return with_dictionary(numbers(name, format, by_row([](u64 row) { return row % 3; })),
                           strings("", "u", {"x", "", "yz"}));
  }
  if (format == "+l") {
    const Data items =
        with_nulls(numbers("item", "b", by_row(golden_number)), by_row([](u64 row) { return row / 3; }));
    return list(name, format, by_row([](u64 row) { return row % 2; }), items);
  }
  return numbers(name, format, by_row(golden_number));
}

// Types on which these encodings are small, or possible at all.
std::string golden_format(const Encoding& encoding) {
  if (encoding.family != Family::numbers) return "u";
  if (stores_one_value(encoding)) return "tdD";
  if (encoding.name == "alp") return "g";
  return encoding.name == "rle" || encoding.name == "ramp" || encoding.name == "patches" ||
                 encoding.name == "dict"
             ? "l"
             : "c";
}

struct Linked {
  const char* name;
  const char* format;
  const char* plan;
};

// Every relation, each kind of source, and a shared table in each place where one can stand.
constexpr Linked linked_columns[] = {
    {"signed", "s", "rle"},
    {"price", "g", "alp(radix, constant)"},
    {"code", "u", "dict(shared, huffman)"},
    {"plus", "l", "plus(@signed, patches(constant))"},
    {"minus", "i", "minus(@signed, rle)"},
    {"times", "i", "times(@signed, rle, rle)"},
    {"runs", "i", "runs(@signed, constant, bitpack)"},
    {"position", "i", "position(@signed, ramp)"},
    {"lookup", "l", "lookup(@signed, rle, shared, plain)"},
    {"same price", "g", "alp(plus(@price:digits, constant), constant)"},
    {"same code", "vu", "dict(shared, lookup(@code:codes, constant, plain, plain))"},
    {"shared words", "l", "dict(shared, rle)"},
    {"shared tokens", "u", "tokens(huffman, lengths(huffman), shared)"},
    {"shared phrases", "u", "phrases(huffman, shared)"},
};

void collect_encodings(const Plan& plan, std::set<u32>& ids) {
  ids.insert(plan.encoding);
  for (const Plan& child : plan.children) collect_encodings(child, ids);
}

TEST_P(GoldenFiles, DecodeToTheirValuesAndUseEveryEncoding) {
  std::set<u32> used;
  for (const auto& entry : std::filesystem::directory_iterator(golden_folder)) {
    if (entry.path().extension() != ".zf") continue;
    const Data loaded = load(Table::open(entry.path()));
    std::vector<Data> columns;
    columns.reserve(loaded.children.size());
    for (const Data& column : loaded.children) columns.push_back(golden_column(column.name, column.format));
    EXPECT_TRUE(has_rows(loaded, {table_of(columns)})) << entry.path();

    const auto source = Source::open(entry.path());
    for (const RowGroup& group : source->footer().row_groups) {
      for (const Chunk& chunk : group.columns) {
        for_each_plan(chunk.array, [&](const Plan& plan) { collect_encodings(plan, used); });
      }
    }
  }
  for (const Encoding& encoding : all_encodings()) {
    EXPECT_TRUE(used.contains(encoding.id)) << "no golden file uses " << encoding.name;
  }
}

// Not on a real GPU, whose tests need no source tree.
INSTANTIATE_TEST_SUITE_P(Cpu, GoldenFiles, ::testing::Values(Backend::cpu));
INSTANTIATE_TEST_SUITE_P(Emulator, GoldenFiles, ::testing::Values(Backend::emulator));

TEST(Golden, DISABLED_WriteANewFile) {
  Sample sample;
  sample.options.row_group_rows = golden_group_rows;
  sample.options.independent = true;
  for (const Encoding& encoding : standalone_encodings()) {
    const std::string name = fmt::format("{} {}", encoding.id, encoding.name);
    sample.add(golden_column(name, golden_format(encoding)), simplest_plan(encoding));
  }
  for (const char* format : {"d:38,2", "vu", "S", "+l"}) sample.add(golden_column(format, format));
  for (const auto& [name, format, plan] : linked_columns) sample.add(golden_column(name, format), plan);
  ArrowArrayStream stream = stream_of({sample.table});
  EXPECT_LT(pack(&stream, golden_folder / "new.zf", sample.options).stored_bytes, 128 * kibibyte);
}

}  // namespace
}  // namespace zipflow::testing
