// The syntax of forced plans, and the sizes that the planner must reach where the answer is obvious.
#include "support/harness.hpp"

namespace zipflow::testing {
namespace {

// Enough that the planner works from a sample.
constexpr u64 planned_rows = 40 * tile_size;

ChunkInfo pack_column(const Data& column, const std::string& plan) {
  Sample sample;
  sample.add(column, plan);
  const Table table = open_packed(pack_sample(sample));
  EXPECT_TRUE(has_rows(load_on_cpu(table), {sample.table}));
  return table.describe(0, 0);
}

std::string forced(const std::string& plan) {
  return pack_column(numbers("x", "l", number_pattern("runs").values(100, 64)), plan).parts.at(0).plan;
}

double bits_a_value(const Data& column) {
  const ChunkInfo chunk = pack_column(column, "auto");
  return 8.0 * static_cast<double>(chunk.stored_bytes) / static_cast<double>(chunk.rows);
}

double bits_a_value(const std::function<u64(u64, u64)>& value) {
  return bits_a_value(numbers("x", "l", values_of(planned_rows, value)));
}

double bits_a_number(std::string_view pattern, const char* format) {
  return bits_a_value(
      numbers("x", format, number_pattern(pattern).values(planned_rows, 8 * parse_type(format).width)));
}

TEST(Registry, IdsAndNamesAreUnique) {
  for (const Encoding& encoding : all_encodings()) {
    EXPECT_EQ(&encoding_of({encoding.id}), &encoding) << encoding.name;
    EXPECT_EQ(find_encoding(encoding.name, encoding.family), &encoding) << encoding.name;
  }
}

TEST(ForcedPlans, EveryEncodingIsUsedWhenAskedFor) {
  for (const Encoding& encoding : standalone_encodings()) {
    const Data column =
        encoding.family == Family::numbers ? numbers("x", "i", {7, 7}) : strings("x", "u", {"a", "a"});
    const std::string plan = pack_column(column, simplest_plan(encoding)).parts.at(0).plan;
    EXPECT_EQ(plan.find(encoding.name), simplest_plan(encoding).find(encoding.name)) << plan;
  }
}

TEST(ForcedPlans, ChildrenGoByPositionOrByName) {
  for (const char* plan :
       {"rle(delta(plain),bitpack)", " rle ( lengths = bitpack , values = delta(plain()) ) ",
        "rle(delta(deltas=plain), lengths=bitpack)"}) {
    EXPECT_EQ(forced(plan), "rle(values=delta(plain), lengths=bitpack)") << plan;
  }
}

TEST(ForcedPlans, ThePlannerFillsInWhatIsLeftOut) {
  EXPECT_EQ(forced("rle()"), forced("rle"));
  EXPECT_EQ(forced("rle(auto, auto)"), forced("rle"));
  EXPECT_TRUE(forced("rle(lengths=plain)").ends_with(", lengths=plain)"));
}

TEST(ForcedPlans, MistakesAreNamedWithTheirPlace) {
  std::string too_deep = "plain";
  for (int i = 0; i < 1000; ++i) too_deep.insert(0, "for(").append(")");
  const std::pair<std::string, const char*> cases[] = {
      {"", "character 1: expected a name"},
      {"rle(", "character 5: expected a name"},
      {"rle(plain,)", "character 11: expected a name"},
      {"rle(plain", "expected ',' or ')'"},
      {"plain plain", "character 7: expected the end"},
      {"for(quantum)", "character 5: 'quantum' is not an encoding of numbers; choose from auto, "},
      {"tokens", "'tokens' is not an encoding of numbers"},
      {"for(plain, plain)", "too many children for 'for'"},
      {"rle(values=plain, values=plain)", "too many children for 'rle'"},
      {"rle(codes=plain)", "'rle' has no child 'codes'; it has values, lengths"},
      {"constant", "the values differ"},
      {too_deep, "deep"},
  };
  for (const auto& mistake : cases) {
    const auto action = [&] { forced(mistake.first); };
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, mistake.second, action)) << mistake.first;
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "column 'x'", action)) << mistake.first;
  }
}

TEST(ForcedPlans, APathReachesNestedFields) {
  const Data table = table_of({structure(
      "s", 2, {numbers("a", "i", {1, 2}), list("b", "+l", {1, 1}, numbers("item", "i", {3, 4}))})});
  const PackOptions options{.plans = {{"s", "zigzag(plain)"}, {"s.b.item", "delta(plain)"}}};
  const std::vector<PartInfo> parts = open_packed(pack_batches({table}, options)).describe(0, 0).parts;
  ASSERT_EQ(parts.size(), 3U);
  EXPECT_EQ(parts[0].field + " " + parts[0].plan, "s.a zigzag(plain)");
  EXPECT_EQ(parts[1].field + " " + parts[1].role, "s.b offsets");
  EXPECT_EQ(parts[2].field + " " + parts[2].plan, "s.b.item delta(plain)");
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "unknown column 's.c'", [&] {
    pack_batches({table}, {.plans = {{"s.c", "plain"}}});
  }));
}

TEST(ForcedPlans, ADescribedPlanGivesTheSameFileAgain) {
  constexpr u64 rows = 3 * tile_size;
  Sample sample;
  for (const NumberPattern& pattern : number_patterns()) {
    sample.add(numbers(fmt::format("numbers: {}", pattern.name), pattern.floating ? "g" : "l",
                       pattern.values(rows, 64)));
  }
  for (const TextPattern& pattern : text_patterns()) {
    sample.add(strings(fmt::format("text: {}", pattern.name), "z", pattern.texts(rows)));
  }
  const Packed planned = pack_sample(sample);
  for (std::size_t column = 0; column < sample.table.children.size(); ++column) {
    const PartInfo part = Table::open(planned).describe(column, 0).parts.at(0);
    sample.options.plans.at(part.field) = part.plan;
  }
  EXPECT_TRUE(pack_sample(sample) == planned);
}

TEST(Planner, NoiseIsStoredAtAboutItsRawSize) {
  for (const char* format : {"c", "S", "i", "f", "l", "g"}) {
    const u32 bits = 8 * parse_type(format).width;
    EXPECT_LT(bits_a_number("noise", format), 1.02 * bits) << format;
  }
  EXPECT_LT(bits_a_value(numbers("x", "b", number_pattern("noise").values(planned_rows, 32))), 1.05);
  const Texts noise = texts_of(5000, [](u64, u64 seed) { return noise_bytes(20, seed); });
  EXPECT_LT(bits_a_value(strings("x", "z", noise)), 1.02 * 160);
}

TEST(Planner, ConstantsAndCountersTakeAlmostNothing) {
  EXPECT_LT(bits_a_number("constant", "l"), 0.01);
  EXPECT_LT(bits_a_value([](u64 row, u64) { return 1'700'000'000'000 + row * 1000; }), 0.1);
  EXPECT_LT(bits_a_value([](u64 row, u64) { return mix(row / 500); }), 0.5);
}

TEST(Planner, AConstantStringIsADictionaryOfOne) {
  const ChunkInfo chunk = pack_column(strings("x", "u", Texts(planned_rows, "O")), "auto");
  EXPECT_TRUE(chunk.parts.at(0).plan.ends_with("codes=constant)")) << chunk.parts.at(0).plan;
}

TEST(Planner, SortedKeysTakeTheBitsOfTheirGaps) { EXPECT_LT(bits_a_number("sorted", "l"), 4.5); }

TEST(Planner, SmallRangesTakeTheirOwnBits) {
  EXPECT_LT(bits_a_number("small signed", "l"), 8.5);
  EXPECT_LT(bits_a_number("multiples", "l"), 9.5);
  EXPECT_LT(bits_a_number("alternating", "i"), 1.2);
}

TEST(Planner, DecimalsStoredAsFloatsTakeTheBitsOfTheirDigits) {
  EXPECT_LT(bits_a_number("prices", "g"), 18);
  EXPECT_LT(bits_a_number("prices", "f"), 18);
}

TEST(Planner, OutliersDoNotWidenTheRest) { EXPECT_LT(bits_a_number("outliers", "l"), 7); }

TEST(Planner, FewDistinctValuesTakeTheBitsOfACode) {
  EXPECT_LT(bits_a_number("few values", "l"), 4.5);
  EXPECT_LT(bits_a_value(strings("x", "u", text_pattern("words").texts(planned_rows))), 4.5);
}

TEST(Planner, TextShrinksToAQuarter) {
  const Data text = strings("x", "u", text_pattern("sentences").texts(20'000));
  EXPECT_LT(pack_column(text, "auto").stored_bytes, text.buffers[2].size() / 4);
}

// Whichever tiles the planner samples, in one of these it sees only the odd ones out.
TEST(Planner, AMisleadingSampleCostsLittle) {
  constexpr u64 period = 5;
  for (u64 phase = 0; phase < period; ++phase) {
    const auto is_odd = [&](u64 row) { return row / tile_size % period == phase; };
    EXPECT_LT(bits_a_value([&](u64 row, u64 noise) { return is_odd(row) ? mix(row / 100) : noise; }), 65)
        << phase;
    EXPECT_LT(bits_a_value([&](u64 row, u64 noise) { return is_odd(row) ? 0 : noise % 256; }), 8) << phase;
  }
}

}  // namespace
}  // namespace zipflow::testing
