// Deflate, zlib and gzip, with zlib as the judge of what is valid.
#include <zlib.h>

#include <fstream>

#include "support/chunks.hpp"
#include "support/deflate_builder.hpp"
#include "support/patterns.hpp"

namespace zipflow::testing {
namespace deflate_tests {

constexpr Codec family[] = {Codec::deflate, Codec::zlib, Codec::gzip};
constexpr std::string_view cut_short = "the stream is cut short";
constexpr std::string_view damaged = "the stream is damaged";
constexpr std::string_view wrong_checksum = "a checksum does not match";
constexpr std::string_view extra_bytes = "other bytes follow the stream";
constexpr std::string_view no_room = "the output is too small";

Block prose(u64 size, u64 seed = 0) {
  Random random(seed);
  std::string text;
  while (text.size() < size) {
    Random word(random.below(1 + random.below(400)));
    for (u64 left = 2 + word.below(8); left != 0; --left) text += static_cast<char>('a' + word.below(26));
    text += random.one_in(5) ? std::to_string(random.below(100000)) + '\n' : " ";
  }
  return bytes_of(text.substr(0, size));
}

// Each byte is half as likely as the one before it, so words get long.
Block lopsided(u64 size, u64 seed = 0) {
  Random random(seed);
  Block bytes(size);
  for (u8& byte : bytes) byte = 11 * std::countr_zero(random.next()) + random.below(3);
  return bytes;
}

Block medley(u64 size, Random& random) {
  Block all;
  while (all.size() < size) {
    const u64 part = 1 + random.below(1 + random.below(size));
    const u64 kind = random.below(5);
    if (kind == 0) all = joined({all, noise(part, random.next())});
    if (kind == 1) all = joined({all, prose(part, random.next())});
    if (kind == 2) all = joined({all, lopsided(part, random.next())});
    if (kind == 3) all.resize(all.size() + part, random.next());
    if (kind == 4 && !all.empty()) {
      const u64 distance = 1 + random.below(all.size());
      for (u64 k = 0; k < part; ++k) all.push_back(all[all.size() - distance]);
    }
  }
  all.resize(size);
  return all;
}

int window_argument(Codec codec, int bits = MAX_WBITS) {
  if (codec == Codec::deflate) return -bits;
  return codec == Codec::zlib ? bits : bits + 16;
}

struct Settings {
  int level = 6;
  int strategy = Z_DEFAULT_STRATEGY;
  int window_bits = MAX_WBITS;
  int memory = 8;
  int flush = Z_NO_FLUSH;  // after every 700 bytes
  gz_header* header = nullptr;
  Block dictionary;
};

Block zlib_encoded(Codec codec, const Block& raw, const Settings& settings = {}) {
  z_stream stream{};
  EXPECT_EQ(deflateInit2(&stream, settings.level, Z_DEFLATED, window_argument(codec, settings.window_bits),
                         settings.memory, settings.strategy),
            Z_OK);
  if (settings.header != nullptr) deflateSetHeader(&stream, settings.header);
  if (!settings.dictionary.empty())
    deflateSetDictionary(&stream, settings.dictionary.data(), settings.dictionary.size());
  Block out(2 * raw.size() + 1000);
  stream.next_in = const_cast<u8*>(raw.data());
  stream.next_out = out.data();
  stream.avail_out = out.size();
  for (int status = Z_OK; status == Z_OK;) {
    const u64 left = raw.data() + raw.size() - stream.next_in;
    stream.avail_in = std::min<u64>(left, 700);
    status = deflate(&stream, stream.avail_in == left ? Z_FINISH : settings.flush);
  }
  out.resize(stream.total_out);
  EXPECT_EQ(deflateEnd(&stream), Z_OK);
  return out;
}

// Nothing, unless the input is exactly one stream that fits.
std::optional<Block> zlib_decoded(Codec codec, const Block& input, u64 capacity) {
  z_stream stream{};
  EXPECT_EQ(inflateInit2(&stream, window_argument(codec)), Z_OK);
  Block out(capacity + 1);
  stream.next_in = const_cast<u8*>(input.data());
  stream.avail_in = input.size();
  stream.next_out = out.data();
  stream.avail_out = out.size();
  const bool sound = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_in == 0;
  out.resize(stream.total_out);
  inflateEnd(&stream);
  return sound && out.size() <= capacity ? std::optional(out) : std::nullopt;
}

class DeflateFamily : public BackendTest {
 protected:
  struct Expected {
    Block input;
    Block raw;
    std::string_view cause;
  };

  static Expected valid(const Builder& built) {
    EXPECT_TRUE(zlib_decoded(Codec::deflate, built.stream, built.raw.size()) == built.raw);
    return {built.stream, built.raw};
  }

  static Expected refused(const Block& input, std::string_view cause) { return {input, Block(1000), cause}; }

  // Each output has just the room for its `raw`.
  static void expect_decodes(Codec codec, const std::vector<Expected>& all) {
    std::vector<ChunkCase> cases;
    cases.reserve(all.size());
    for (const Expected& one : all) cases.push_back({one.input, one.raw.size()});
    const std::vector<Coded> results = decoded_on(device(), codec, cases);
    for (u64 k = 0; k < all.size(); ++k) {
      EXPECT_EQ(results[k].cause, all[k].cause) << "case " << k;
      EXPECT_TRUE(results[k].error || results[k].bytes == all[k].raw) << "case " << k;
    }
  }

  static std::vector<Block> encoded(Codec codec, const std::vector<Block>& raws,
                                    std::optional<int> level = {}) {
    std::vector<Block> streams;
    for (const Coded& result : encoded_on(device(), codec, to_encode(codec, raws), level)) {
      const Block& raw = raws[streams.size()];
      EXPECT_TRUE(zlib_decoded(codec, result.bytes, raw.size()) == raw) << "case " << streams.size();
      streams.push_back(result.bytes);
    }
    return streams;
  }
};

TEST_P(DeflateFamily, ReadsZlibAtEveryLevelAndSetting) {
  Random random(1);
  std::vector<Settings> all;
  for (int level = 0; level <= 9; ++level) all.push_back({.level = level});
  for (const int strategy : {Z_FILTERED, Z_HUFFMAN_ONLY, Z_RLE, Z_FIXED})
    all.push_back({.strategy = strategy});
  for (const int flush : {Z_PARTIAL_FLUSH, Z_SYNC_FLUSH, Z_FULL_FLUSH, Z_BLOCK})
    all.push_back({.flush = flush});
  all.push_back({.window_bits = 9, .memory = 1});
  for (const Codec codec : family) {
    std::vector<Expected> cases{{zlib_encoded(codec, {}), {}}};
    for (u64 k = 0; k < all.size() * test_scale(); ++k) {
      const Block raw = medley(1 + random.below(by_backend(50000, 8000, 200000)), random);
      cases.push_back({zlib_encoded(codec, raw, all[k % all.size()]), raw});
    }
    expect_decodes(codec, cases);
  }
}

TEST_P(DeflateFamily, ReadsLibdeflateAtEveryLevel) {
  const Block raw = joined({prose(5000), lopsided(2000), Block(1000, 7)});
  std::vector<Expected> cases;
  for (int level = 0; level <= 12; ++level) {
    const Block stream =
        encoded_on({}, Codec::gzip, {{raw, encoded_bound(Codec::gzip, raw.size())}}, level)[0].bytes;
    EXPECT_TRUE(zlib_decoded(Codec::gzip, stream, raw.size()) == raw) << level;
    EXPECT_EQ(stream.size() > raw.size(), level == 0);
    cases.push_back({stream, raw});
  }
  expect_decodes(Codec::gzip, cases);
}

TEST_P(DeflateFamily, ReadsRandomCodes) {
  Random random(2);
  std::vector<Expected> cases;
  cases.reserve(20 * test_scale());
  for (u64 k = 0; k < 20 * test_scale(); ++k) cases.push_back(valid(random_stream(2000, random)));
  expect_decodes(Codec::deflate, cases);
}

TEST_P(DeflateFamily, ReadsOddStreams) {
  const Lengths only_end = lengths_with(257, {{256, 1}});
  const Lengths three = lengths_with(258, {{'a', 1}, {256, 2}, {257, 2}});
  std::vector<Expected> cases{
      valid(Builder()
                .fixed(false)
                .end()
                .stored({}, false)
                .dynamic(only_end, {0}, false)
                .end()
                .fixed(true)
                .end()),
      valid(Builder().dynamic(three, {0}, true).symbol('a').end()),
      valid(Builder().dynamic(three, {1}, true).symbol('a').match(0, 0, 0, 0).end()),
      valid(Builder().dynamic(three, {0, 1}, true).symbol('a').symbol('a').match(0, 0, 1, 0).end()),
      // Both ways to write the longest match.
      valid(Builder().fixed(true).symbol(255).match(27, 31, 0, 0).match(28, 0, 0, 0).end()),
      valid(Builder().stored(noise(65535), false).fixed(true).match(28, 0, 29, 8191).end())};

  // One bit a literal overfills every lane. Words that all have 7 bits never fall into step.
  Builder dense;
  dense.dynamic(three, {0}, true);
  for (int k = 0; k < 12000; ++k) dense.symbol('a');
  Lengths flat(257);
  std::fill_n(flat.begin() + 129, 128, 7);
  Builder even;
  even.dynamic(flat, {0}, true);
  for (u64 k = 0; k < 3000; ++k) even.symbol(129 + mix(k) % 127);

  // Matches of 48 bits are longer than the stretches that the short words before them ask for.
  Lengths deep_literals = lengths_with(285, {{'a', 1}, {256, 15}, {284, 15}});
  Lengths deep_distances = lengths_with(30, {{0, 1}, {28, 15}, {29, 15}});
  for (u8 length = 2; length < 15; ++length) deep_literals[255 + length] = deep_distances[length] = length;
  Builder wide;
  wide.stored(noise(32768), false).dynamic(deep_literals, deep_distances, true);
  for (int k = 0; k < 4000; ++k) wide.match(0, 0, 0, 0);
  for (u64 k = 0; k < 100; ++k) wide.match(27, k, 29, mix(k));
  for (Builder* built : {&dense, &even, &wide}) cases.push_back(valid(built->end()));
  expect_decodes(Codec::deflate, cases);
}

TEST_P(DeflateFamily, RefusesBrokenStreams) {
  const Lengths three = lengths_with(258, {{'a', 1}, {256, 2}, {257, 2}});
  const auto broken = [](Builder built) { return refused(built.put(0, 32).put(0, 32).stream, damaged); };
  std::vector<Expected> cases{
      broken(Builder().put(7, 3)),
      broken(Builder().put(1, 8).put(1, 16).put(1, 16)),
      broken(Builder().fixed(true).symbol('a').match(0, 0, 1, 0).end()),
      broken(Builder().dynamic(lengths_with(257, {{0, 1}, {1, 1}, {256, 1}}), {0}, true)),
      broken(Builder().dynamic(lengths_with(257, {{0, 1}, {256, 2}}), {0}, true)),
      broken(Builder().dynamic(lengths_with(257, {{0, 1}, {1, 1}}), {0}, true)),
      broken(Builder().dynamic(three, {2}, true)),
      broken(Builder().dynamic(three, {1, 1, 1}, true)),
      broken(Builder().open_dynamic(three, {0}, true).run(16, 0, 2)),
      broken(Builder().put(5, 3).put(0, 14).put(1, 12)),
      refused(joined({Builder().fixed(true).end().stream, {0}}), extra_bytes)};
  // Some releases of libdeflate give these a meaning.
  if (GetParam() != Backend::cpu) {
    Lengths too_many = three;
    too_many.resize(287);
    cases.insert(cases.end(),
                 {broken(Builder().fixed(true).symbol('a').symbol(286)),
                  broken(Builder().fixed(true).symbol('a').symbol(257).distance_symbol(30)),
                  broken(Builder().dynamic(three, {0}, true).symbol('a').symbol(257)),
                  broken(Builder().dynamic(three, {1}, true).symbol('a').symbol(257).put(1, 1)),
                  broken(Builder().dynamic(lengths_with(257, {{256, 1}}), {0}, true).put(1, 1)),
                  broken(Builder().dynamic(too_many, {0}, true).end()),
                  broken(Builder().dynamic(three, Lengths(31), true).end()),
                  broken(Builder().open_dynamic(three, {0}, true).run(18, 127, 7).run(18, 127, 7))});
  }
  for (const Expected& one : cases) EXPECT_FALSE(zlib_decoded(Codec::deflate, one.input, 1000));
  expect_decodes(Codec::deflate, cases);
}

TEST_P(DeflateFamily, ChecksZlibsWrapper) {
  const Block raw = prose(300);
  const Block stream = zlib_encoded(Codec::zlib, raw);
  const Block body(stream.begin() + 2, stream.end());
  Block wrong_sum = stream;
  wrong_sum.back() ^= 1;
  expect_decodes(
      Codec::zlib,
      {refused(zlib_encoded(Codec::zlib, raw, {.dictionary = raw}), "the stream needs a dictionary"),
       refused(wrong_sum, wrong_checksum), refused(joined({{0x78, 0x9d}, body}), damaged),
       refused(joined({{0x88, 0x1c}, body}), damaged), refused(joined({{0x79, 0x18}, body}), damaged),
       refused(joined({stream, {0}}), extra_bytes), refused(joined({stream, stream}), extra_bytes)});
}

Block gzip_with_fields(const Block& raw, u32 fields) {
  Block extra{'z', 'f', 1, 0, 0};
  Block name{'n', 0};
  Block comment{'c', 'c', 0};
  gz_header header{};
  header.hcrc = static_cast<int>(fields & 1);
  header.extra = (fields & 2) != 0 ? extra.data() : nullptr;
  header.extra_len = extra.size();
  header.name = (fields & 4) != 0 ? name.data() : nullptr;
  header.comment = (fields & 8) != 0 ? comment.data() : nullptr;
  return zlib_encoded(Codec::gzip, raw, {.header = &header});
}

TEST_P(DeflateFamily, ChecksGzipsWrapperAndMembers) {
  const Block raw = prose(300);
  const Block member = zlib_encoded(Codec::gzip, raw);
  const Block empty = zlib_encoded(Codec::gzip, {});
  const auto flipped = [](Block bytes, u64 index) {
    bytes[index] ^= 0x20;
    return bytes;
  };
  // Its matches reach into the member before it.
  const Block borrower = joined({{member.begin(), member.begin() + 10},
                                 zlib_encoded(Codec::deflate, raw, {.dictionary = raw}),
                                 {member.end() - 8, member.end()}});
  std::vector<Expected> cases{
      {joined({member, Block(100)}), raw},
      refused(joined({member, borrower}), damaged),
      refused(joined({member, Block(100), {1}}), extra_bytes),
      refused(joined({member, {0}, member}), extra_bytes),
      refused(joined({member, {0x1f, 0x8b}}), cut_short),
      refused(Block(20), damaged),
      refused(flipped(member, 2), damaged),
      refused(flipped(member, 3), damaged),
      refused(flipped(member, member.size() - 1), damaged),
      refused(flipped(member, member.size() - 5), wrong_checksum),
      refused(joined({member, flipped(gzip_with_fields(raw, 15), 4)}), wrong_checksum)};
  for (u32 fields = 0; fields < 16; ++fields)
    cases.push_back({joined({member, empty, gzip_with_fields(raw, fields)}), joined({raw, raw})});
  expect_decodes(Codec::gzip, cases);
}

TEST_P(DeflateFamily, TellsAShortStreamFromAShortOutput) {
  const Block raw = prose(150);
  for (const Codec codec : family) {
    std::vector<Expected> cases;
    for (const Block& stream : {codec == Codec::gzip ? gzip_with_fields(raw, 15) : zlib_encoded(codec, raw),
                                zlib_encoded(codec, raw, {.level = 0})}) {
      for (u64 size = 0; size < stream.size(); size += size < 30 || size + 12 > stream.size() ? 1 : 5)
        cases.push_back({Block(stream.begin(), stream.begin() + size), raw, cut_short});
      for (const u64 room : {0, 1, 149}) cases.push_back({stream, Block(room), no_room});
    }
    expect_decodes(codec, cases);
  }
}

TEST_P(DeflateFamily, AgreesWithZlibOnDamage) {
  Random random(3);
  std::vector<ChunkCase> cases;
  for (u64 k = 0; k < by_backend(300, 150, 3000) * test_scale(); ++k) {
    Block stream = k % 3 == 0 ? random_stream(300, random).stream
                              : zlib_encoded(Codec::deflate, medley(3000, random),
                                             {.strategy = k % 3 == 1 ? Z_FIXED : Z_DEFAULT_STRATEGY});
    stream[random.below(1 + random.below(stream.size()))] ^= 1 << random.below(8);
    cases.push_back({stream, random.one_in(8) ? random.below(3000) : 20000});
  }
  const std::vector<Coded> results = decoded_on(device(), Codec::deflate, cases);
  for (u64 k = 0; k < cases.size(); ++k) {
    const std::optional<Block> raw = zlib_decoded(Codec::deflate, cases[k].input, cases[k].capacity);
    if (raw) {
      EXPECT_TRUE(!results[k].error && results[k].bytes == *raw) << "case " << k;
    } else if (GetParam() != Backend::cpu) {
      EXPECT_TRUE(results[k].error) << "case " << k;
    }
  }
}

TEST_P(DeflateFamily, WritesWhatZlibReads) {
  Random random(4);
  for (const Codec codec : family) {
    std::vector<Block> raws{{}};
    for (u64 k = 0; k < 8 * test_scale(); ++k)
      raws.push_back(medley(1 + random.below(1 + random.below(by_backend(99999, 12000, 300000))), random));
    encoded(codec, raws);
  }
}

TEST_P(DeflateFamily, WritesAcrossBlocksAndAtTheFormatsLimits) {
  const Block mark = noise(300);
  Block pairs;  // with no match, so with no distance code
  for (u8 first = 0; first < 20; ++first) {
    for (u8 second = 20; second < 40; ++second) pairs.insert(pairs.end(), {first, second});
  }
  Block short_matches;  // which come close to filling the scratch
  for (u64 k = 0; k < 8200; ++k) short_matches.insert(short_matches.end(), 4, static_cast<u8>(mix(k) % 200));
  encoded(Codec::deflate,
          {pairs, short_matches, Block(65537, 9), joined({mark, Block(32468), mark}),
           joined({mark, Block(32469), mark}), joined({Block(32768), noise(32768), prose(99)})});
}

TEST_P(DeflateFamily, WritesTheSmallestKindOfBlock) {
  const Block text = prose(20000);
  const std::vector<Block> streams =
      encoded(Codec::deflate, {noise(3000), joined({noise(9), Block(200)}), text});
  for (u32 type = 0; type < 3; ++type) EXPECT_EQ(streams[type].at(0) >> 1 & 3, type);
  EXPECT_EQ(streams[0].size(), 3005);
  EXPECT_LT(streams[2].size(), zlib_encoded(Codec::deflate, text, {.level = 1}).size() * 21 / 20);
}

Block small_numbers(u64 count) {
  Block bytes(count * sizeof(u64));
  for (u64 k = 0; k < count; ++k) {
    const u64 number = mix(k) % (k % 3 == 0 ? 10'000'000 : 10'000);
    std::memcpy(&bytes[k * sizeof number], &number, sizeof number);
  }
  return bytes;
}

TEST_P(DeflateFamily, DropsMatchesThatCostMoreThanTheirLiteralsButNotLongOnes) {
  const Block numbers = small_numbers(1500);
  const std::vector<Block> streams = encoded(Codec::deflate, {numbers, joined({numbers, numbers})});
  EXPECT_LE(streams[0].size(),
            zlib_encoded(Codec::deflate, numbers, {.strategy = Z_HUFFMAN_ONLY}).size() * 101 / 100);
  EXPECT_LT(streams[1].size(), streams[0].size() * 3 / 2);
}

TEST_P(DeflateFamily, KeepsTheLiteralsAfterASegmentsLastMatch) {
  std::vector<Block> raws;
  for (const u64 size : {4000, 4200, 8100, 8300}) raws.push_back(joined({Block(size), noise(9000)}));
  encoded(Codec::deflate, raws);
}

TEST_P(DeflateFamily, ReadsCodesThatHardlyFallIntoStep) {
  std::vector<Expected> cases;
  for (const u64 symbols : {63, 255, 256}) {
    Block raw(12000);
    for (u64 k = 0; k < raw.size(); ++k) raw[k] = k % 300 < 5 ? 0 : mix(k) % symbols;
    raw = joined({raw, prose(3000)});
    for (const int strategy : {Z_HUFFMAN_ONLY, Z_RLE})
      cases.push_back({zlib_encoded(Codec::deflate, raw, {.strategy = strategy}), raw});
  }
  expect_decodes(Codec::deflate, cases);
}

TEST_P(DeflateFamily, WritesIntoExactlyEnoughRoom) {
  const std::vector<Block> raws{{}, prose(30), prose(2000), noise(500)};
  for (const Codec codec : family) {
    const std::vector<Block> streams = encoded(codec, raws);
    std::vector<ChunkCase> cases;
    cases.reserve(2 * raws.size());
    for (u64 k = 0; k < 2 * raws.size(); ++k) cases.push_back({raws[k / 2], streams[k / 2].size() - k % 2});
    const std::vector<Coded> results = encoded_on(device(), codec, cases);
    for (u64 k = 0; k < raws.size(); ++k) {
      EXPECT_EQ(results[2 * k].bytes, streams[k]);
      EXPECT_EQ(results[2 * k + 1].cause, no_room);
    }
  }
}

TEST_P(DeflateFamily, CodesRealFiles) {
  std::vector<Block> raws;
  std::vector<Expected> cases;
  for (const char* name : {"alice29.txt", "fireworks.jpeg", "kppkn.gtb", "geo.protodata"}) {
    std::ifstream file(std::string(ZIPFLOW_ROOT "/../shared/data/bytes/") + name, std::ios::binary);
    if (!file) GTEST_SKIP() << "there is no " << name;
    Block raw(std::istreambuf_iterator<char>(file), {});
    raw.resize(std::min<u64>(raw.size(), by_backend(raw.size(), 12000, raw.size()) * test_scale()));
    raws.push_back(raw);
    cases.push_back({zlib_encoded(Codec::gzip, raw), raw});
  }
  for (const Block& stream : encoded(Codec::gzip, raws))
    cases.push_back({stream, raws[cases.size() % raws.size()]});
  expect_decodes(Codec::gzip, cases);
}

ZIPFLOW_ON_EVERY_BACKEND(DeflateFamily);

}  // namespace deflate_tests
}  // namespace zipflow::testing
