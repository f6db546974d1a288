// Zstandard's decoders and its encoder on the CPU, against libzstd and against frames made by hand.
#define ZSTD_STATIC_LINKING_ONLY  // for the options that force a mode
#include <zstd.h>

#include <fstream>
#include <map>
#include <set>

#include "codecs/zstd/headers.cuh"
#include "support/chunks.hpp"
#include "support/patterns.hpp"
#include "support/zstd_frames.hpp"

namespace zipflow::testing::zstd_frames {
namespace {

constexpr std::string_view damaged = "the stream is damaged";
constexpr std::string_view cut_short = "the stream is cut short";
constexpr std::string_view too_small = "the output is too small";

using Options = std::vector<std::pair<ZSTD_cParameter, int>>;

// A block ends after each `flush_every` bytes, if that is not 0, and the frame then states no size.
Block by_libzstd(const Block& raw, const Options& options = {}, u64 flush_every = 0) {
  ZSTD_CCtx* context = ZSTD_createCCtx();
  for (const auto& [option, value] : options)
    EXPECT_FALSE(ZSTD_isError(ZSTD_CCtx_setParameter(context, option, value)));
  ZSTD_CCtx_setParameter(context, ZSTD_c_srcSizeHint, static_cast<int>(raw.size()));
  Block stream(2 * raw.size() + kibibyte);
  ZSTD_outBuffer output{stream.data(), stream.size(), 0};
  for (ZSTD_inBuffer input{raw.data(), flush_every, 0};; input.size += flush_every) {
    const bool is_last = flush_every == 0 || input.size >= raw.size();
    if (is_last) input.size = raw.size();
    EXPECT_EQ(ZSTD_compressStream2(context, &output, &input, is_last ? ZSTD_e_end : ZSTD_e_flush), 0U);
    if (is_last) break;
  }
  ZSTD_freeCCtx(context);
  stream.resize(output.pos);
  return stream;
}

Block content_by_libzstd(const Block& stream, u64 capacity = 256 * kibibyte) {
  Block raw(capacity);
  const u64 size = ZSTD_decompress(raw.data(), raw.size(), stream.data(), stream.size());
  EXPECT_FALSE(ZSTD_isError(size)) << ZSTD_getErrorName(size);
  return {raw.data(), raw.data() + (ZSTD_isError(size) ? 0 : size)};
}

Block noise(u64 size, u64 seed = 0) {
  const std::string bytes = noise_bytes(size, seed);
  return {bytes.begin(), bytes.end()};
}

// Bytes from `first` on, of which the low ones are the likeliest.
Block uneven_bytes(u64 size, u32 first, u32 symbols) {
  Random random(size);
  Block bytes(size);
  for (u8& byte : bytes) byte = static_cast<u8>(first + random.below(1 + random.below(symbols)));
  return bytes;
}

Block table_text(u64 size, u64 seed = 0) {
  constexpr std::array words{"AIR", "RAIL", "TRUCK", "carefully final", "quickly ironic", "pending deposits",
                             ""};
  Random random(seed);
  std::string text;
  for (u64 row = 0; text.size() < size; ++row) {
    text += std::to_string(row) + "|" + std::to_string(random.below(99999)) + "|" + random.pick(words) +
            "|0.0" + std::to_string(random.below(9)) + "|" + random.pick(words) + "\n";
  }
  return {text.data(), text.data() + size};
}

std::optional<Block> outside_file(const std::string& name) {
  std::ifstream file(ZIPFLOW_ROOT "/../shared/data/" + name, std::ios::binary | std::ios::ate);
  if (!file) return {};
  Block bytes(file.tellg());
  file.seekg(0).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

// Strikes off the modes that frames use.
class Census {
 public:
  void add_frame(const Block& stream) {
    Cursor<HostMemory> input{stream.data(), stream.size()};
    const FrameHeader header = read_frame_header(input, true);
    for (BlockHeader block; !block.is_last && block.cause == zf::Cause::none;) {
      block = read_block_header(input, header.block_limit);
      strike("block", static_cast<u32>(block.type));
      if (block.type == BlockType::compressed) add_block({block.body, block.size});
    }
  }

  std::string absent() const {
    std::string names;
    for (const auto& [part, modes] : unseen_) {
      for (const std::string& mode : modes) {
        if (!mode.empty()) names.append(part).append(": ").append(mode).append("; ");
      }
    }
    return names;
  }

 private:
  void strike(const std::string& part, u32 mode) { unseen_.at(part).at(mode).clear(); }

  void add_block(Cursor<HostMemory> input) {
    const u32 type = *input.bytes % 4;
    const u32 format = *input.bytes / 4 % 4;
    strike("literals", type);
    if (type < 2) {
      const u64 count = format % 2 == 0 ? input.number(1) >> 3 : input.number(format / 2 + 2) >> 4;
      input.skip(type == 0 ? count : 1);
    } else {
      const u32 header_bytes = std::max(format + 2, 3U);
      const u8* body = input.skip(input.number(header_bytes) >> (4 * header_bytes + 2));
      strike("streams", format == 0 ? 0 : 1);
      if (type == 2) strike("weights", *body > direct_weights_base ? 0 : 1);
    }
    const u64 count = input.number(1);
    strike("sequences", count == 0 ? 0 : 1);
    if (count == 0) return;
    input.skip(count < two_byte_sequences ? 0 : count < 0xff ? 1 : 2);
    strike("literal sizes", *input.bytes >> 6);
    strike("offsets", *input.bytes >> 4 & 3);
    strike("match sizes", *input.bytes >> 2 & 3);
  }

  Texts table_modes_{"predefined", "run", "described", "repeated"};
  std::map<std::string, Texts> unseen_{{"block", {"raw", "run", "compressed"}},
                                       {"literals", {"raw", "run", "huffman", "treeless"}},
                                       {"streams", {"one", "four"}},
                                       {"weights", {"direct", "coded"}},
                                       {"sequences", {"none", "some"}},
                                       {"literal sizes", table_modes_},
                                       {"offsets", table_modes_},
                                       {"match sizes", table_modes_}};
};

// Sound frames with every choice made at random, and so with many that libzstd would never make.
class RandomFrame {
 public:
  explicit RandomFrame(u64 seed) : random_(seed) {}

  Block make() {
    Block blocks = raw_block(noise(history, random_.next()));
    for (u64 left = 1 + random_.below(4); left != 0; --left) {
      if (random_.one_in(4)) blocks = join({blocks, block(BlockType::run, random_.below(40), {7}, false)});
      u64 literal_count = random_.below(random_.one_in(4) ? 600 : 12);
      const Block sequences = next_sequences(literal_count);
      blocks = join({blocks, compressed_block(next_literals(literal_count), sequences, left == 1)});
    }
    return frame(blocks);
  }

 private:
  static constexpr u32 history = 256;
  // Codes from these on are in tables but never used, so that distances are sound and frames short.
  static constexpr Fields usable_codes{22, 8, 38};

  FseTable next_table(u32 field) {
    const u32 needed = random_.below(usable_codes[field]);
    if (random_.one_in(4)) return FseTable::predefined(field);
    if (random_.one_in(3)) return FseTable::run(needed);
    const FieldRules& rules = field_rules[field];
    const u32 log = least_table_log + random_.below(rules.most_log - least_table_log + 1);
    FseTable table{TableMode::described, log, std::vector<int>(rules.codes)};
    table.shares[needed] = 1;
    const u64 greed = 1 + random_.below(1U << random_.below(log));
    for (u64 left = (1U << log) - 1; left != 0;) {
      int& share = table.shares[random_.below(rules.codes)];
      const u64 more = std::min(left, 1 + random_.below(greed));
      share = share == 0 && more == 1 && random_.one_in(2) ? rare_share
                                                           : std::abs(share) + static_cast<int>(more);
      left -= more;
    }
    return table;
  }

  u32 next_value(u32 field) {
    const std::vector<int>& shares = tables_[field].shares;
    u32 code = random_.below(random_.one_in(2) ? 2 : usable_codes[field]);
    while (code >= shares.size() || shares[code] == 0) code = (code + 1) % usable_codes[field];
    return baseline_of(field, code) + random_.below(1U << extra_bits_of(field, code));
  }

  // Keeps track of the recent distances, only so as never to make one of 0.
  Fields next_sequence() {
    Fields fields{next_value(0), next_value(1), next_value(2)};
    u32& offset = fields[offset_field];
    const bool has_literals = fields[literal_size_field] != 0;
    if (offset == 3 && !has_literals && recent_[0] == 1) offset = 2;
    const u32 place = offset - (has_literals ? 1 : 0);
    const u32 distance = offset > 3 ? offset - 3 : place == 3 ? recent_[0] - 1 : recent_[place];
    for (u32 k = std::min(place, 2U); k != 0; --k) recent_[k] = recent_[k - 1];
    recent_[0] = distance;
    return fields;
  }

  Block next_sequences(u64& literal_count) {
    if (random_.one_in(8)) return sequences_section({});
    for (u32 field = 0; field < field_count; ++field) {
      if (tables_[field].shares.empty() || !random_.one_in(3))
        tables_[field] = next_table(field);
      else
        tables_[field].mode = TableMode::repeated;
    }
    std::vector<Fields> sequences(1 + random_.below(random_.one_in(4) ? 140 : 40));
    for (Fields& fields : sequences) literal_count += (fields = next_sequence())[literal_size_field];
    return sequences_section(sequences, tables_);
  }

  // Splits leaves at random.
  Block next_weights() {
    Block lengths{1, 1};
    for (u64 tries = random_.below(1 + random_.below(128)); tries != 0; --tries) {
      u8& length = random_.one_in(3) ? lengths.back() : lengths[random_.below(lengths.size())];
      if (length < longest_huffman_code) lengths.push_back(u8{++length});
    }
    const u32 longest = *std::max_element(lengths.begin(), lengths.end());
    Block weights(random_.below(130 - lengths.size()));
    for (const u8 length : lengths)
      weights.insert(weights.begin() + static_cast<i64>(random_.below(weights.size() + 1)),
                     longest + 1 - length);
    while (weights.back() == 0) weights.pop_back();
    return weights;
  }

  Block next_literals(u64 count) {
    const auto type = static_cast<LiteralsType>(random_.below(weights_.empty() ? 3 : 4));
    if (type == LiteralsType::raw || type == LiteralsType::run || count == 0) {
      const u32 header_bytes = std::max<u32>(1 + random_.below(3), count < 32 ? 1 : count < 4096 ? 2 : 3);
      if (type == LiteralsType::run) return plain_literals(type, count, {9}, header_bytes);
      return plain_literals(LiteralsType::raw, count, noise(count, random_.next()), header_bytes);
    }
    if (type == LiteralsType::huffman) weights_ = next_weights();
    Block literals(count);
    for (u8& literal : literals) {
      do literal = static_cast<u8>(random_.below(weights_.size()));
      while (weights_[literal] == 0);
    }
    const u32 format = count < 6 ? 0 : count < 600 ? random_.below(4) : 2 + random_.below(2);
    return coded_literals(type, format, weights_, literals);
  }

  Random random_;
  FseTables tables_{};
  Fields recent_{1, 4, 8};
  Block weights_;
};

// Streams, each with its content or the cause for which it is refused.
class Trials {
 public:
  void sound(const Block& stream, const Block& content, u64 spare_room = 0) {
    cases_.push_back({stream, content.size() + spare_room});
    expected_.push_back({.bytes = content});
  }
  void sound(const Block& stream) { sound(stream, content_by_libzstd(stream)); }
  void refused(const Block& stream, std::string_view cause, u64 capacity = 4 * kibibyte) {
    cases_.push_back({stream, capacity});
    expected_.push_back({.cause = cause});
  }

  void run_on(Device device) const {
    const std::vector<Coded> results = decoded_on(device, Codec::zstd, cases_);
    for (u64 k = 0; k < results.size(); ++k) {
      EXPECT_EQ(results[k].cause, expected_[k].cause) << "case " << k;
      EXPECT_TRUE(results[k].bytes == expected_[k].bytes) << "case " << k;
    }
  }

 private:
  std::vector<ChunkCase> cases_;
  std::vector<Coded> expected_;
};

class ZstdDecoding : public BackendTest {};
ZIPFLOW_ON_EVERY_BACKEND(ZstdDecoding);

// libzstd lets some faults pass, and which ones depends on its version.
class ZstdKernel : public BackendTest {};
ZIPFLOW_ON_GPUS(ZstdKernel);

TEST(ZstdOnCpu, EveryLevelWritesItsSizeAndAChecksum) {
  const Block raw = table_text(5000);
  std::set<u64> sizes;
  for (int level = -8; level <= ZSTD_maxCLevel(); ++level) {
    const std::vector<ChunkCase> cases{{raw, encoded_bound(Codec::zstd, raw.size())}};
    const Block stream =
        encoded_on(Device::cpu(), Codec::zstd, cases, level == -8 ? ZSTD_minCLevel() : level)[0].bytes;
    ASSERT_EQ(content_by_libzstd(stream), raw) << level;
    EXPECT_EQ(ZSTD_getFrameContentSize(stream.data(), stream.size()), raw.size());
    EXPECT_NE(stream[magic_bytes] & checksum_flag, 0U);
    sizes.insert(stream.size());
  }
  EXPECT_GT(sizes.size(), 10U);
}

TEST(ZstdOnCpu, TheRoomDoesNotChangeTheStream) {
  for (const Block& raw : {Block{}, noise(300), table_text(3000)}) {
    const Block stream =
        encoded_on(Device::cpu(), Codec::zstd, {{raw, encoded_bound(Codec::zstd, raw.size())}})[0].bytes;
    const auto tight =
        encoded_on(Device::cpu(), Codec::zstd, {{raw, stream.size()}, {raw, stream.size() - 1}, {raw, 0}});
    EXPECT_EQ(tight[0].bytes, stream);
    EXPECT_EQ(tight[1].cause, too_small);
    EXPECT_EQ(tight[2].cause, too_small);
  }
}

TEST_P(ZstdDecoding, ReadsEveryLevel) {
  Trials trials;
  for (int level = -5; level <= ZSTD_maxCLevel(); ++level) {
    const Block raw = table_text(by_backend(20000, 2000, 300000) * test_scale() + level, level);
    trials.sound(by_libzstd(raw, {{ZSTD_c_compressionLevel, level}, {ZSTD_c_checksumFlag, level & 1}}), raw);
  }
  trials.run_on(device());
}

TEST_P(ZstdDecoding, ReadsTheModesThatLibzstdWrites) {
  Block records;
  for (u32 k = 0; k < 200; ++k) records = join({records, little_endian(k, 1), {1, 2, 3, 4, 5, 6, 7}});
  const Block text = table_text(5000);
  Trials trials;
  Census census;
  const auto add = [&](const Block& raw, const Options& options, u64 flush_every = 0) {
    const Block stream = by_libzstd(raw, options, flush_every);
    census.add_frame(stream);
    trials.sound(stream, raw, flush_every);
  };
  add(text, {{ZSTD_c_checksumFlag, 1}, {ZSTD_c_literalCompressionMode, ZSTD_ps_disable}});
  add(text, {{ZSTD_c_compressionLevel, 19}}, 700);
  add(text, {{ZSTD_c_compressionLevel, 7}}, 100);
  add(uneven_bytes(4000, 0, 3), {{ZSTD_c_compressionLevel, 7}}, 300);
  add(text, {{ZSTD_c_windowLog, 10}, {ZSTD_c_contentSizeFlag, 0}});
  add(text, {{ZSTD_c_enableLongDistanceMatching, 1}, {ZSTD_c_windowLog, 27}}, 3000);
  add(join({noise(400), Block(800, 5), noise(400)}), {}, 400);
  add(records, {{ZSTD_c_compressionLevel, 5}}, 800);
  add(uneven_bytes(200, 0, 9), {{ZSTD_c_minMatch, 7}});
  add(uneven_bytes(9000, 0, 256), {{ZSTD_c_minMatch, 7}});
  add(uneven_bytes(3000, 200, 2), {{ZSTD_c_compressionLevel, 16}});
  EXPECT_EQ(census.absent(), "literals: run; ");
  trials.run_on(device());
}

TEST_P(ZstdDecoding, ReadsEveryMixtureOfModes) {
  Trials trials;
  Census census;
  for (u64 seed = 0; seed < by_backend(60, 60, 2000) * test_scale(); ++seed) {
    const Block stream = RandomFrame(seed).make();
    census.add_frame(stream);
    trials.sound(stream, content_by_libzstd(stream), seed % 2 * seed);
  }
  EXPECT_EQ(census.absent(), "weights: coded; ");
  trials.run_on(device());
}

TEST_P(ZstdDecoding, ReadsCodesThatNeverFallIntoStep) {
  Trials trials;
  // Only codes of two bits occur, but one of three sets the size of the lanes' parts.
  const Block weights{1, 1, 2, 2, 2};
  for (const u32 format : {0, 1}) {
    for (const u64 count : {6, 7, 8, 9, 33, 1023}) {
      const Block literals = uneven_bytes(count, 3, 2);
      trials.sound(
          frame(compressed_block(coded_literals(LiteralsType::huffman, format, weights, literals), {0})),
          literals);
    }
  }
  trials.run_on(device());
}

TEST_P(ZstdDecoding, LiteralsSurviveAnOutputThatCatchesUpWithThem) {
  Trials trials;
  for (const u32 each : {1, 30, 700}) {
    const std::vector<Fields> sequences(std::min(2100 / each, 70U), {each, 4, 3});
    const Block literals = uneven_bytes(each * sequences.size() + each % 7 * 300, 0, 4);
    trials.sound(frame(compressed_block(coded_literals(LiteralsType::huffman, 2, {1, 1, 2, 3}, literals),
                                        sequences_section(sequences))));
  }
  trials.run_on(device());
}

TEST_P(ZstdDecoding, ReadsTheLargestFields) {
  const Block start = raw_block(noise(300));
  Trials trials;
  for (u32 step = 0; step < by_backend(12, 1, 12); ++step) {
    const u32 literal_size = (most_block_bytes >> step) - 4;
    trials.sound(
        frame(join({start, compressed_block(plain_literals(LiteralsType::run, literal_size, {1}),
                                            sequences_section({{literal_size, literal_size + 200, 4}}))})));
    trials.sound(
        frame(join({start, compressed_block(raw_literals({}),
                                            sequences_section({{0, 300, most_block_bytes >> step}}))})));
  }
  const FseTables runs{FseTable::run(0), FseTable::run(0), FseTable::run(0)};
  const std::vector<Fields> many(three_byte_sequences + 1, {0, 1, least_match});
  trials.sound(frame(join({start, compressed_block(raw_literals({}), sequences_section(many, runs))})));
  trials.run_on(device());
}

TEST_P(ZstdDecoding, ReadsEveryFormOfHeader) {
  const Block content = noise(300);
  const Block blocks = raw_block(content, true);
  Trials trials;
  for (const Block& header : {Block{0, 0},
                              {0x10, 7},
                              {0, 0xaf},
                              {1, 0, 0},
                              {2, 0, 0, 0},
                              {3, 0, 0, 0, 0, 0},
                              {0x40, 0, 44, 0},
                              {0x60, 44, 0},
                              {0xa1, 0, 44, 1, 0, 0},
                              {0xe0, 44, 1, 0, 0, 0, 0, 0, 0}})
    trials.sound(frame(blocks, header), content);
  trials.sound(frame(raw_block({}, true), {0x20, 0}), {});
  trials.sound(frame(block(BlockType::run, 0, {1}, true)), {});
  trials.sound(frame(block(BlockType::run, 1152, {1}, true), {0, 1}), Block(1152, 1));
  for (const Block& header : {Block{1, 0, 9}, {2, 0, 0, 1}, {3, 0, 0, 0, 0, 1}})
    trials.refused(frame(blocks, header), "the stream needs a dictionary");
  for (const Block& header :
       {Block{reserved_flag, 0}, {0, 0xb0}, {0x40, 0, 43, 0}, {0x40, 0, 45, 0}, {0x20, 255}})
    trials.refused(frame(blocks, header), damaged);
  trials.refused(frame(block(BlockType::run, 1153, {1}, true), {0, 1}), damaged);
  trials.refused(frame(block(BlockType::reserved, 1, {1}, true)), damaged);
  trials.run_on(device());
}

TEST_P(ZstdDecoding, ReadsSeveralFramesAndKeepsThemApart) {
  const Block text = table_text(700);
  const Block first = by_libzstd(text, {{ZSTD_c_checksumFlag, 1}});
  const Block skipped = skippable_frame(15, noise(9));
  const auto after_first = [&](const Block& literals, const Block& sequences) {
    return join({first, frame(join({raw_block(noise(8)), compressed_block(literals, sequences)}))});
  };
  Trials trials;
  trials.sound(join({skipped, first, skippable_frame(0, {}), by_libzstd({}), first, skipped}),
               join({text, text}));
  trials.sound(skipped, {});
  trials.sound(after_first(raw_literals({}), sequences_section({{0, 2, 5}, {0, 2, 5}, {0, 2, 5}})));
  trials.refused(after_first(raw_literals({}), sequences_section({{0, 9 + 3, 5}})), damaged);
  trials.refused(after_first(coded_literals(LiteralsType::treeless, 0, {1, 1}, {0, 1}), {0}), damaged);
  FseTables repeated = predefined_tables();
  repeated[offset_field].mode = TableMode::repeated;
  trials.refused(after_first(raw_literals({}), sequences_section({{0, 4, 5}}, repeated)), damaged);
  trials.refused(join({first, {0}}), "other bytes follow the stream");
  trials.refused(join({first, {0x28, 0xb5}}), cut_short);
  trials.refused(text, damaged);
  Block wrong = first;
  wrong.back() ^= 1;
  trials.refused(wrong, "a checksum does not match");
  trials.run_on(device());
}

TEST_P(ZstdDecoding, TellsAShortInputFromAShortOutput) {
  const Block text = table_text(300);
  Trials trials;
  const Block stream = by_libzstd(text, {{ZSTD_c_checksumFlag, 1}});
  for (const Block& whole : {stream, skippable_frame(1, noise(3))}) {
    for (u64 size = 0; size < whole.size(); ++size)
      trials.refused({whole.data(), whole.data() + size}, cut_short);
  }
  for (const u64 capacity : {0, 1, 150, 250, 299}) {
    trials.refused(stream, too_small, capacity);
    trials.refused(by_libzstd(text, {}, 100), too_small, capacity);
    trials.refused(by_libzstd(noise(300)), too_small, capacity);
  }
  trials.run_on(device());
}

TEST_P(ZstdDecoding, RefusesFaultsWithinABlock) {
  Trials trials;
  const auto refused = [&](const Block& literals, const Block& sequences) {
    trials.refused(frame(join({raw_block(noise(8)), compressed_block(literals, sequences)})), damaged);
  };
  const Block literals = raw_literals({1, 2});
  refused({}, {});
  refused(literals, {});
  refused(plain_literals(LiteralsType::raw, 9, {1}), {0});
  refused(literals, sequences_section({{3, 4, 3}}));
  refused(literals, sequences_section({{2, 11 + 3, 3}}));
  refused(literals,
          sequences_section({{2, 0xffffffff, 3}}, {FseTable::run(2), FseTable::run(31), FseTable::run(0)}));
  refused(literals, {1, 0x54, literal_size_codes, 0, 0, 1});
  refused(literals, {1, 0x54, 0, offset_codes, 0, 1});
  refused(literals, {1, 0x54, 0, 0, match_size_codes, 1});
  refused(literals, {1, 0x54, 0, 0, 0, 0});
  for (u32 field = 0; field < field_count; ++field) {
    const FieldRules& rules = field_rules[field];
    FseTables tables = predefined_tables();
    tables[field] = {TableMode::described, rules.most_log + 1, {1 << rules.most_log, 1 << rules.most_log}};
    refused(literals, sequences_section({{1, 1, 3}}, tables));
    tables[field] = {TableMode::described, least_table_log, {15, 16}};
    tables[field].shares.resize(rules.codes);
    tables[field].shares.push_back(1);
    refused(literals, sequences_section({{1, 1, 3}}, tables));
  }
  for (const Block& weights : {Block{2, 2}, {1, 1, 1, 2, 1}, {13, 1, 1}})
    refused(coded_literals(LiteralsType::huffman, 0, weights, {0, 1}), {0});
  trials.run_on(device());
}

TEST_P(ZstdKernel, RefusesWhatOnlySomeVersionsOfLibzstdDo) {
  Trials trials;
  const auto refused = [&](const Block& literals, const Block& sequences) {
    trials.refused(frame(join({raw_block(noise(8)), compressed_block(literals, sequences)}), {0, 0}),
                   damaged);
  };
  const Block none = raw_literals({});
  refused(none, {0, 0});                             // a byte after no sequences
  refused(none, {1, 0x55, 0, 0, 0, 1});              // a reserved bit
  refused(none, {1, 0x54, 0, 0, 0, 2});              // a bit too many
  refused(none, {1, 0x54, 0, 2, 0, 2});              // a bit too few
  refused(none, sequences_section({{0, 3, 3}}));     // a distance of 0
  refused(none, sequences_section({{0, 4, 1025}}));  // a block beyond the window
  refused(coded_literals(LiteralsType::huffman, 0, {1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, {0, 1}), {0});
  refused(coded_literals(LiteralsType::huffman, 1, {1, 1}, {0, 1, 0, 1}), {0});
  for (const int change : {-1, 1}) {
    Block miscounted = coded_literals(LiteralsType::huffman, 1, {1, 1, 2}, uneven_bytes(90, 0, 3));
    miscounted[0] = static_cast<u8>(miscounted[0] + 16 * change);
    refused(miscounted, {0});
  }
  trials.run_on(device());
}

TEST_P(ZstdKernel, AcceptsDamageOnlyWhereTheCpuDoes) {
  std::vector<Block> streams{by_libzstd(table_text(900)),
                             by_libzstd(table_text(900), {{ZSTD_c_compressionLevel, 19}}, 300),
                             by_libzstd(uneven_bytes(600, 0, 40))};
  Random random(1);
  std::vector<ChunkCase> cases;
  for (u64 k = 0; k < by_backend(0, 120, 20000) * test_scale(); ++k) {
    Block stream = k % 4 == 0 ? RandomFrame(k).make() : random.pick(streams);
    for (u64 faults = 1 + random.below(2); faults != 0; --faults)
      stream[random.below(stream.size())] ^= random.one_in(2) ? 1U << random.below(8) : random.next();
    cases.push_back({stream, random.one_in(4) ? random.below(900) : 8 * kibibyte});
  }
  const std::vector<Coded> results = decoded_on(device(), Codec::zstd, cases);
  const std::vector<Coded> on_cpu = decoded_on(Device::cpu(), Codec::zstd, cases);
  u64 accepted = 0;
  for (u64 k = 0; k < cases.size(); ++k) {
    if (results[k].error) continue;
    ++accepted;
    EXPECT_EQ(on_cpu[k].cause, "") << "case " << k;
    EXPECT_TRUE(results[k].bytes == on_cpu[k].bytes) << "case " << k;
  }
  EXPECT_GT(accepted, 0U);
  EXPECT_LT(accepted, cases.size() / 2);
}

TEST_P(ZstdDecoding, ReadsOutsideFiles) {
  if (!outside_file("zstd/empty-block.zst")) GTEST_SKIP() << "there is no ../shared/data";
  Trials trials;
  for (const std::string name : {"block-128k", "empty-block", "rle-first-block"}) {
    const Block stream = outside_file("zstd/" + name + ".zst").value();
    trials.sound(stream, content_by_libzstd(stream, mebibyte));
  }
  for (const std::string name : {"alice29.txt", "fireworks.jpeg", "geo.protodata", "kppkn.gtb"}) {
    Block raw = outside_file("bytes/" + name).value();
    raw.resize(std::min<u64>(raw.size(), by_backend(mebibyte, 6000 * test_scale(), mebibyte)));
    for (const int level : {1, 13}) trials.sound(by_libzstd(raw, {{ZSTD_c_compressionLevel, level}}), raw);
  }
  trials.run_on(device());
}

}  // namespace
}  // namespace zipflow::testing::zstd_frames
