// The entropy codes: how near they come to the entropy, their extreme alphabets, and their damaged tables.
#include <cmath>
#include <map>

#include "support/forgery.hpp"

namespace zipflow::testing {
namespace {

using EntropyCodes = BackendTest;
using Draw = u64 (*)(u64 row, u64 noise);

constexpr u64 many_rows = 64 * tile_size;

// Within (0, 1).
double share_of(u64 noise) { return (static_cast<double>(noise >> 12) + 0.5) * 0x1p-52; }

double normal(u64 noise) {
  return std::sqrt(-2 * std::log(share_of(noise))) * std::cos(2 * M_PI * share_of(mix(noise)));
}

u64 triangle(u64, u64 noise) { return noise % 121 + (noise >> 32) % 61 - 90; }
u64 spike(u64, u64 noise) { return noise % 10 == 0 ? (noise >> 32) % 30 : 7; }
u64 zipf(u64, u64 noise) { return static_cast<u64>(std::pow(4000, share_of(noise))); }

// Truncated, and with no denormals.
u64 normal_half(u64, u64 noise) {
  const auto bits = std::bit_cast<u32>(static_cast<float>(normal(noise)));
  return bits >> 31 << 15 | (std::max(bits >> 13 & 0x3ffff, 112U << 10) - (112U << 10));
}

double entropy_of(const Values& values) {
  std::map<u64, double> counts;
  for (const u64 value : values) ++counts[value];
  const auto total = static_cast<double>(values.size());
  double bits = 0;
  for (const auto& [value, count] : counts) bits += count / total * std::log2(total / count);
  return bits;
}

struct PackedColumn {
  explicit PackedColumn(const Data& column, const std::string& forced = "auto") {
    Sample sample;
    sample.add(column, forced);
    const Packed packed = pack_sample(sample);
    const Table table = open_packed(packed);
    EXPECT_TRUE(has_rows(load_on_cpu(table), {sample.table}));
    plan = table.describe(0, 0).parts.at(0).plan;
    bits_a_row = 8.0 * static_cast<double>(packed.size()) / static_cast<double>(column.length);
  }

  std::string plan;
  double bits_a_row;
};

TEST(EntropySizes, ThePlannerPicksACodeThatComesNearTheEntropy) {
  const std::tuple<Draw, std::string, double> cases[] = {
      {triangle, "huffman", 0.17},
      {zipf, "huffman", 0.3},  // half of that is the table, over these few rows
      {[](u64, u64 noise) { return noise % 11; }, "radix", 0.06},
      {[](u64, u64 noise) { return noise % 50 + 1; }, "radix", 0.05},
  };
  for (const auto& [draw, plan, overhead] : cases) {
    const Values values = values_of(many_rows, draw);
    const PackedColumn column(numbers("x", "l", values));
    EXPECT_EQ(column.plan, plan);
    EXPECT_LT(column.bits_a_row, entropy_of(values) + overhead) << plan;
  }
}

TEST(EntropySizes, RansSpendsLessThanABitOnACommonValue) {
  const Values values = values_of(many_rows, spike);
  const double bits = PackedColumn(numbers("x", "l", values), "rans").bits_a_row;
  EXPECT_LT(bits, entropy_of(values) + 0.27);
  EXPECT_LT(bits, PackedColumn(numbers("x", "l", values), "huffman").bits_a_row - 0.3);
}

TEST(EntropySizes, AFullRangeIsLeftToBitpack) {
  EXPECT_EQ(
      PackedColumn(numbers("x", "i", values_of(many_rows, [](u64, u64 noise) { return noise % 64; }))).plan,
      "bitpack");
}

TEST(EntropySizes, BinsComeNearTheEntropyOfWideValues) {
  const double normal_bits = std::log2(2 * M_PI * M_E) / 2;
  // The mean of log2 |x| is -0.916 for a normal x, and a float's spacing is half a bit finer than |x|
  // suggests.
  const double float_bits = normal_bits + 0.916 + 0.5;
  const std::tuple<const char*, Draw, double> cases[] = {
      {"l", [](u64, u64 noise) { return static_cast<u64>(std::exp2(40 * share_of(noise))); }, 24.8},
      {"l", [](u64, u64 noise) { return static_cast<u64>(std::llround(normal(noise) * 0x1p20)); },
       20 + normal_bits},
      {"g", [](u64, u64 noise) { return std::bit_cast<u64>(normal(noise)); }, 52 + float_bits},
      {"g", [](u64, u64 noise) { return std::bit_cast<u64, double>(static_cast<float>(normal(noise))); },
       23 + float_bits},
      {"f", [](u64, u64 noise) -> u64 { return std::bit_cast<u32, float>(normal(noise)); }, 23 + float_bits},
      {"e", normal_half, 10 + float_bits},
      {"s", [](u64, u64 noise) -> u64 { return std::bit_cast<u32, float>(normal(noise)) >> 16; },
       7 + float_bits},
  };
  for (const auto& [format, draw, entropy] : cases) {
    const Data column = numbers("x", format, values_of(many_rows, draw));
    EXPECT_LT(PackedColumn(column, "bins").bits_a_row, entropy + 0.35) << format;
    // A dictionary of 16-bit floats comes close enough for the planner to take it.
    EXPECT_LT(PackedColumn(column).bits_a_row, entropy + 0.5) << format;
  }
}

TEST(EntropySizes, BytesComeWithinTwoPercentOfTheirEntropy) {
  for (const Draw draw : {triangle, spike}) {
    const Values bytes = values_of(128 * kibibyte, draw);
    const Texts texts = texts_of(32 * bytes.size() / 64, [&](u64 row, u64) {
      const u64* first = &bytes[64 * row % bytes.size()];
      return std::string(first, first + 64);
    });
    EXPECT_LT(PackedColumn(strings("x", "w:64", texts), "rans").bits_a_row / 64, 1.02 * entropy_of(bytes));
  }
}

TEST_P(EntropyCodes, HoldExtremeAlphabets) {
  const Draw draws[] = {
      [](u64 row, u64) -> u64 { return row == 5000 ? 1 : 0; },
      [](u64, u64 noise) { return noise % 2 * 65535; },
      // Every symbol once, beside a few common ones: the longest codes and the most precise frequencies.
      [](u64 row, u64 noise) -> u64 { return row < 65536 ? row : std::countr_zero(noise); },
  };
  const u64 rows[] = {3 * tile_size, tile_size + 1, by_backend(8, 1, 8) * 65536 + 65};
  for (std::size_t k = 0; k < std::size(draws); ++k) {
    Sample sample;
    for (const char* plan : {"huffman", "rans"})
      sample.add(numbers(plan, "i", values_of(rows[k], draws[k])), plan);
    EXPECT_TRUE(round_trips(sample)) << k;
  }
}

TEST_P(EntropyCodes, HoldShortAndEmptyTiles) {
  const Values values = values_of(5 * tile_size, [](u64 row, u64 noise) {
    constexpr u64 outliers[] = {0, 1, 0, 130, 0};
    return row % tile_size < outliers[row / tile_size] ? 1000 + noise % 9 : noise % 4;
  });
  Sample sample;
  sample.add(numbers("a", "i", values), "patches(radix, huffman, rans)");
  sample.add(numbers("b", "i", values), "patches(bitpack, radix, bins(huffman))");
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(EntropyCodes, HoldBytesInManySegmentsAtAnyAlignment) {
  // The segments pass the end of a block, and the second row group starts at an odd byte.
  const Texts texts = texts_of(4, [](u64 row, u64 noise) {
    return row == 3 ? std::string(70, 'a')
                    : noise_bytes(row == 0 ? by_backend(17, 17, 70) * 32768 + 63 : 257 * row, noise);
  });
  Sample sample;
  sample.options.row_group_rows = 1;
  sample.add(strings("x", "z", texts), "rans(lengths(bitpack))");
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(EntropyCodes, RefuseADamagedTable) {
  constexpr u64 table_buffer = 1;
  const Values values = values_of(300, [](u64, u64 noise) -> u64 { return std::countr_zero(noise); });
  const Data bytes = strings("x", "z", {std::string(values.begin(), values.end())});
  const std::pair<Data, const char*> cases[] = {{numbers("x", "i", values), "huffman"},
                                                {numbers("x", "i", values), "rans"},
                                                {bytes, "rans(lengths(bitpack))"}};
  for (const auto& [column, plan] : cases) {
    Sample sample;
    sample.add(column, plan);
    const Packed packed = pack_sample(sample);
    const auto refuses = [&](const std::function<void(std::span<u8>)>& damage) {
      Forgery file(packed);
      const Buffer& table = file.nodes(0)[0]->buffers[table_buffer];
      damage({&file.body[file.chunk(0).offset + table.offset], table.size});
      const Table forged = open_packed(file.seal());
      return fails_with(ErrorCode::corrupt, GetParam() == Backend::cpu ? "a table of" : "column 'x'",
                        [&] { forged.load({.device = device()}); });
    };
    for (const u8 filler : {0x00, 0xff})
      EXPECT_TRUE(refuses([=](std::span<u8> table) { std::ranges::fill(table, filler); })) << plan;
    // The first group's header, and what follows it.
    for (u64 bit = 0; bit < 32; bit += by_backend(1, 5, 1))
      EXPECT_TRUE(refuses([=](std::span<u8> table) { table[bit / 8] ^= 1 << bit % 8; }))
          << plan << ", bit " << bit;
  }
}

ZIPFLOW_ON_EVERY_BACKEND(EntropyCodes);

}  // namespace
}  // namespace zipflow::testing
