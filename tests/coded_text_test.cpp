// Strings under the standard byte codecs: their segments, and when the planner takes them.
#include "support/forgery.hpp"
#include "support/scans.hpp"

namespace zipflow::testing {
namespace {

class CodedStrings : public ScanTest {};

constexpr u64 coded_segment = 64 * kibibyte;
constexpr const char* coded_names[] = {"lz4", "zstd", "snappy", "deflate"};

// Each is the one before with a few words changed, so hardly a word is common to the whole column.
Texts revised_documents(u64 rows) {
  constexpr u64 word_bytes = 8;
  Random random(1);
  Texts words(125);
  const auto fresh = [&] { return fmt::format("{:0{}x}", random.next() >> 32, word_bytes); };
  std::ranges::generate(words, fresh);
  Texts documents(rows);
  for (std::string& document : documents) {
    for (int change = 0; change < 6; ++change) words[random.below(words.size())] = fresh();
    for (const std::string& word : words) document += word;
  }
  return documents;
}

Sample under_each_codec(const Texts& texts, const char* format = "z") {
  Sample sample;
  for (const char* name : coded_names)
    sample.add(strings(name, format, texts), fmt::format("{}(lengths(bitpack))", name));
  return sample;
}

struct PlannedText {
  explicit PlannedText(const Texts& texts, const std::string& asked = "auto", PackOptions options = {}) {
    Sample sample;
    sample.options = std::move(options);
    sample.add(strings("x", "z", texts), asked);
    const Packed packed = pack_sample(sample);
    const Table table = open_packed(packed);
    EXPECT_TRUE(has_rows(load_on_cpu(table), {sample.table}));
    bytes = packed.size();
    plan = table.describe(0, 0).parts.at(0).plan;
  }

  bool is_coded() const {
    return plan.find("lz4") != std::string::npos || plan.find("zstd") != std::string::npos;
  }

  u64 bytes;
  std::string plan;
};

TEST_P(CodedStrings, TotalsAroundTheEndOfASegment) {
  std::string text;
  for (const std::string& document : revised_documents(135)) text += document;
  for (const u64 total : {coded_segment - 1, coded_segment, 2 * coded_segment + 1}) {
    const Texts rows{text.substr(0, 7), "", text.substr(7, total - 7)};
    EXPECT_TRUE(round_trips(under_each_codec(rows))) << total;
  }
}

TEST_P(CodedStrings, NoiseAndOneByteRepeated) {
  EXPECT_TRUE(round_trips(
      under_each_codec({noise_bytes(coded_segment + 9, 1), std::string(3 * coded_segment, 'a')})));
}

TEST_P(CodedStrings, RowGroupsOfOtherSizesShareALaunch) {
  Sample sample = under_each_codec({"", "", "abc", "", std::string(coded_segment + 1, 'b'), "c", "d"});
  sample.options.row_group_rows = 2;
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(CodedStrings, UnderADictionaryOrAPrefix) {
  const Texts documents = revised_documents(70);
  Sample sample;
  sample.add(strings("dict", "u", documents), "dict(lz4(lengths(bitpack)), bitpack)");
  sample.add(strings("prefix", "vu", documents), "prefix(bitpack, zstd(lengths(bitpack)))");
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(CodedStrings, InAScan) {
  Texts documents = revised_documents(70);
  documents[68] += "needle";
  const Table table = open_packed(pack_sample(under_each_codec(documents, "u")));
  EXPECT_EQ(lines_of(scanned(table, {"substring(lz4, 999, 8)", "zstd LIKE '%needle'"})),
            Texts{documents[68].substr(998)});
}

// Each stream is sound, but belongs to a segment of another size.
TEST_P(CodedStrings, AStreamMustFillItsSegmentExactly) {
  const Packed packed = pack_sample(under_each_codec({std::string(2 * coded_segment - 1, 'a')}));
  for (u64 column = 0; column < std::size(coded_names); ++column) {
    Forgery file(packed);
    const std::vector<Buffer>& buffers = file.nodes(column)[0]->buffers;
    u8* starts = &file.body[file.chunk(column).offset + buffers[0].offset];
    u8* streams = &file.body[file.chunk(column).offset + buffers[1].offset];
    const u32 first_size = load_at<u32>(starts, 1);
    std::rotate(streams, streams + first_size, streams + buffers[1].size);
    store_at<u32>(starts + sizeof(u32), buffers[1].size - first_size);
    const Table table = open_packed(file.seal());
    EXPECT_TRUE(
        fails_with(ErrorCode::corrupt, coded_names[column], [&] { table.load({.device = device()}); }));
  }
}

ZIPFLOW_ON_EVERY_BACKEND(CodedStrings);

TEST(CodedStringPlans, WinOnLongRepetitiveText) {
  const Texts documents = revised_documents(1000);
  const PlannedText planned(documents);
  EXPECT_TRUE(planned.is_coded()) << planned.plan;
  EXPECT_LT(2 * planned.bytes, PlannedText(documents, "tokens").bytes);
}

TEST(CodedStringPlans, YieldToQuickerDecodersAsTimeGetsDearer) {
  const Texts documents = revised_documents(1000);
  const PlannedText slow_link(documents, "auto", {.speeds = GpuSpeeds{1e9, 1}});
  EXPECT_TRUE(slow_link.plan.starts_with("zstd")) << slow_link.plan;
  const PlannedText resident(documents, "auto", {.target = Target::resident});
  EXPECT_FALSE(resident.is_coded()) << resident.plan;
}

TEST(CodedStringPlans, LoseOnWordsOnNoiseAndOnLittleText) {
  for (const Texts& texts : {text_pattern("sentences").texts(20'000),
                             Texts{noise_bytes(5 * coded_segment, 1)}, revised_documents(100)}) {
    const PlannedText planned(texts);
    EXPECT_FALSE(planned.is_coded()) << planned.plan;
  }
}

}  // namespace
}  // namespace zipflow::testing
