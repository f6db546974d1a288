// Tokens, phrases and shared prefixes: the sizes that they must reach, and the rows that are hard for them.
#include "support/harness.hpp"

namespace zipflow::testing {
namespace {

using TextEncodings = BackendTest;

const char* const simple_phrases = "phrases(bitpack, plain(lengths(bitpack)))";
const char* const simple_prefix = "prefix(bitpack, plain(lengths(bitpack)))";

// One of 256 words of 3 to 9 letters. Each `language` has others.
std::string word_of(u64 language, u64 noise) {
  Random random(language * 256 + noise % 256);
  std::string word(3 + random.below(7), ' ');
  for (char& letter : word) letter = static_cast<char>('a' + random.below(26));
  return word;
}

// Of 1 to 8 words, so 39 bits of entropy a row.
Texts prose(u64 rows, u64 language = 0, u64 seed = 0) {
  const auto row = [=](u64, u64 noise) {
    std::string text = word_of(language, noise >> 8);
    for (u64 more = noise % 8; more > 0; --more) text += " " + word_of(language, mix(noise + more));
    return text;
  };
  return texts_of(rows, row, seed);
}

Texts sorted_paths(u64 rows) {
  Texts paths = texts_of(rows, [](u64, u64 noise) {
    return fmt::format("/{}/{}/{}/{}", word_of(0, noise % 4), word_of(1, noise / 4 % 16),
                       word_of(2, noise >> 8), word_of(3, noise >> 16));
  });
  std::ranges::sort(paths);
  return paths;
}

Sample text_sample(const Texts& texts, const std::string& plan = "auto") {
  Sample sample;
  sample.add(strings("x", "z", texts), plan);
  return sample;
}

struct PackedText {
  explicit PackedText(const Sample& sample) : packed(pack_sample(sample)), table(open_packed(packed)) {
    EXPECT_TRUE(has_rows(load_on_cpu(table), {sample.table}));
    bits_a_row = 8.0 * static_cast<double>(packed.size()) / static_cast<double>(sample.table.length);
  }

  std::string plan(u64 row_group = 0) const { return table.describe(0, row_group).parts.at(0).plan; }

  Packed packed;
  Table table;
  double bits_a_row;
};

TEST(TextSizes, WordsComeNearTheirEntropy) {
  const PackedText text(text_sample(prose(20'000)));
  EXPECT_TRUE(text.plan().starts_with("phrases")) << text.plan();
  EXPECT_LT(text.bits_a_row, 1.15 * 39);
}

TEST(TextSizes, ValuesOfOneLengthPayNothingForTheirEnds) {
  const PackedText text(
      text_sample(texts_of(20'000, [](u64, u64 noise) { return fmt::format("{:016x}", noise); })));
  EXPECT_FALSE(text.plan().starts_with("phrases")) << text.plan();
  EXPECT_LT(text.bits_a_row, 1.05 * 64);
}

TEST(TextSizes, LongPhrasesTakeFewCodes) {
  Texts phrases;
  for (const std::string& row : prose(600)) {
    if (phrases.empty() || phrases.back().size() > 150) phrases.emplace_back();
    phrases.back() += row;
  }
  const PackedText text(text_sample(texts_of(4000, [&](u64 row, u64 noise) {
    return fmt::format("{}{}{}", phrases[noise % phrases.size()], row % 100,
                       phrases[mix(noise) % phrases.size()]);
  })));
  EXPECT_LT(text.bits_a_row, 120) << text.plan();
}

TEST(TextSizes, PrefixIsChosenOnlyWhereNeighboursShareMoreThanAllRowsDo) {
  const PackedText keys(
      text_sample(texts_of(20'000, [](u64 row, u64) { return fmt::format("Key#{:09}", row); })));
  EXPECT_TRUE(keys.plan().starts_with("prefix")) << keys.plan();
  EXPECT_LT(keys.bits_a_row, 4);

  const PackedText paths(text_sample(sorted_paths(20'000)));
  EXPECT_TRUE(paths.plan().starts_with("prefix")) << paths.plan();
  EXPECT_LT(paths.bits_a_row, 26);

  Texts links = prose(5000);
  for (std::string& link : links) link.insert(0, "https://example.org/");
  EXPECT_FALSE(PackedText(text_sample(links)).plan().starts_with("prefix"));
}

TEST_P(TextEncodings, RowsOfAnyNumberOfCodes) {
  Texts texts = prose(300);
  texts.insert(texts.begin() + 100, 2 * tile_size + 5, "");
  texts.insert(texts.begin() + 50, noise_bytes(3 * tile_size, 1));
  texts.push_back(noise_bytes(2 * tile_size, 2));
  EXPECT_TRUE(round_trips(text_sample(texts, simple_phrases)));
  texts.emplace_back();
  EXPECT_TRUE(round_trips(text_sample(texts, simple_phrases)));
}

TEST_P(TextEncodings, EveryByteInEveryPlaceOfARow) {
  const Texts texts = texts_of(3 * 256 * 8, [](u64 row, u64) {
    std::string text = row % 3 == 0 ? "" : row % 3 == 1 ? "fifteen letters" : "a";
    text += static_cast<char>(row / 3);
    return row % 3 == 2 ? text + "z" : text;
  });
  for (const char* plan :
       {simple_phrases, simple_prefix, "tokens(bitpack, lengths(bitpack), plain(lengths(bitpack)))"})
    EXPECT_TRUE(round_trips(text_sample(texts, plan))) << plan;
}

TEST_P(TextEncodings, PrefixesFromFarBackAndFromManyRows) {
  constexpr u64 rows = tile_size + 200;
  Sample sample;
  const auto add = [&](const char* name, const Texts& texts) {
    sample.add(strings(name, "z", texts), simple_prefix);
  };
  add("paths", sorted_paths(rows));
  add("growing", texts_of(rows, [](u64 row, u64) { return noise_bytes(row % 300, 1); }));
  add("shrinking", texts_of(rows, [](u64 row, u64) { return noise_bytes(299 - row % 300, 1); }));
  add("one stem", texts_of(rows, [](u64 row, u64) { return noise_bytes(40, 1) + static_cast<char>(row); }));
  add("equal", Texts(rows, "all the same"));
  EXPECT_TRUE(round_trips(sample));
}

TEST_P(TextEncodings, PrefixOverEntropyCodedPhrases) {
  EXPECT_TRUE(round_trips(text_sample(sorted_paths(2 * tile_size + 9),
                                      "prefix(huffman, phrases(huffman, plain(lengths(bitpack))))")));
}

// The text turns to another language in the fourth row group, and to noise in the last.
Sample drifting_text(const std::string& plan) {
  constexpr u64 rows = 2000;
  Texts texts = prose(3 * rows);
  for (const std::string& row : prose(3 * rows, 1, 1)) texts.push_back(row);
  for (const std::string& row : text_pattern("noise").texts(200)) texts.push_back(row);
  Sample sample = text_sample(texts, plan);
  sample.options.row_group_rows = rows;
  return sample;
}

TEST_P(TextEncodings, ASharedVocabularySpellsWhateverFollows) {
  Sample sample = drifting_text("phrases(bitpack, shared)");
  sample.add(strings("y", "z", prose(sample.table.length)), "tokens(bitpack, lengths(bitpack), shared)");
  EXPECT_TRUE(round_trips(sample));
}

TEST(SharedVocabulary, HasATokenThatIsEveryRow) {
  Sample sample = text_sample(Texts(3000, "same"), "phrases(bitpack, shared)");
  sample.options.row_group_rows = 1000;
  EXPECT_LT(PackedText(sample).bits_a_row, 16);
}

TEST(SharedVocabulary, IsKeptUntilTheTextDrifts) {
  const PackedText text(drifting_text("auto"));
  for (u64 group = 0; group < 6; ++group) {
    EXPECT_NE(text.plan(group).find("vocabulary=shared"), std::string::npos) << text.plan(group);
    EXPECT_LT(8 * text.table.describe(0, group).stored_bytes, 50 * 2000) << "row group " << group;
  }
  EXPECT_LT(text.packed.size(), PackedText(drifting_text("phrases(auto, plain)")).packed.size());
}

TEST(SharedVocabulary, DoesNotDependOnThreads) {
  Sample sample = drifting_text("auto");
  sample.options.row_group_rows = 700;
  sample.options.threads = 1;
  const Packed packed = pack_sample(sample);
  for (const unsigned threads : {2, 7}) {
    sample.options.threads = threads;
    EXPECT_EQ(pack_sample(sample), packed) << threads << " threads";
  }
}

ZIPFLOW_ON_EVERY_BACKEND(TextEncodings);

}  // namespace
}  // namespace zipflow::testing
