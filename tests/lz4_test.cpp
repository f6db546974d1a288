// The decoders of LZ4 blocks and frames, and the CPU's encoders, against liblz4 and hand-made streams.
#include <lz4.h>
#include <lz4frame.h>
#include <lz4hc.h>

#include "codecs/lz4/blocks.hpp"
#include "support/lz_streams.hpp"

namespace zipflow::testing::lz_streams::lz4 {
namespace {

class Lz4 : public BackendTest {};
ZIPFLOW_ON_EVERY_BACKEND(Lz4);

void append_extension(Block& block, u64 length) {
  if (length < 15) return;
  block.insert(block.end(), (length - 15) / 255, 255);
  block.push_back((length - 15) % 255);
}

Block block_from(const std::vector<Step>& steps) {
  Block block;
  for (const Step& step : steps) {
    const u64 match = step.match_size == 0 ? 0 : step.match_size - 4;
    block.push_back(std::min<u64>(step.literals.size(), 15) << 4 | std::min<u64>(match, 15));
    append_extension(block, step.literals.size());
    block.insert(block.end(), step.literals.begin(), step.literals.end());
    if (step.match_size == 0) continue;
    block.insert(block.end(), {static_cast<u8>(step.distance), static_cast<u8>(step.distance >> 8)});
    append_extension(block, match);
  }
  return block;
}

std::vector<Step> random_block(u64 seed, u64 size) {
  std::vector<Step> steps = random_steps(seed, size, 4);
  steps.push_back({noise(seed % 20, seed)});
  return steps;
}

// Negative levels are accelerations.
Block library_block(const Block& raw, int level) {
  const int size = static_cast<int>(raw.size());
  const int bound = LZ4_compressBound(size);
  Block block(bound);
  const char* from = raw.empty() ? "" : reinterpret_cast<const char*>(raw.data());
  char* to = reinterpret_cast<char*>(block.data());
  block.resize(level < 0 ? LZ4_compress_fast(from, to, size, bound, -level)
                         : LZ4_compress_HC(from, to, size, bound, level));
  return block;
}

std::optional<Block> library_reads_block(const Block& block, u64 capacity) {
  Block raw(capacity);
  const int size =
      LZ4_decompress_safe(reinterpret_cast<const char*>(block.data()), reinterpret_cast<char*>(raw.data()),
                          static_cast<int>(block.size()), static_cast<int>(capacity));
  return size < 0 ? std::nullopt : std::optional(cut(raw, size));
}

// It starts a new block after every `flush_bytes`.
Block library_frame(const Block& raw, LZ4F_frameInfo_t info = {}, u64 flush_bytes = mebibyte) {
  const LZ4F_preferences_t preferences{.frameInfo = info, .autoFlush = 1};
  Block frame(2 * raw.size() + 100);
  LZ4F_cctx* context = nullptr;
  LZ4F_createCompressionContext(&context, LZ4F_VERSION);
  u64 size = LZ4F_compressBegin(context, frame.data(), frame.size(), &preferences);
  for (u64 start = 0; start < raw.size(); start += flush_bytes) {
    size += LZ4F_compressUpdate(context, &frame.at(size), frame.size() - size, &raw[start],
                                std::min(flush_bytes, raw.size() - start), nullptr);
  }
  size += LZ4F_compressEnd(context, &frame.at(size), frame.size() - size, nullptr);
  LZ4F_freeCompressionContext(context);
  return cut(frame, size);
}

std::optional<Block> library_reads_frame(const Block& frame, u64 capacity) {
  Block raw(capacity);
  std::size_t written = capacity;
  std::size_t read = frame.size();
  LZ4F_dctx* context = nullptr;
  LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
  const bool is_whole = LZ4F_decompress(context, raw.data(), &written, frame.data(), &read, nullptr) == 0;
  LZ4F_freeDecompressionContext(context);
  return is_whole && read == frame.size() ? std::optional(cut(raw, written)) : std::nullopt;
}

// Each of the low four bits turns an option on.
LZ4F_frameInfo_t frame_options(u64 bits, u64 size) {
  return {.blockSizeID = static_cast<LZ4F_blockSizeID_t>(LZ4F_max64KB + bits % 5 % 4),
          .blockMode = static_cast<LZ4F_blockMode_t>(bits & 1),
          .contentChecksumFlag = static_cast<LZ4F_contentChecksum_t>(bits >> 1 & 1),
          .contentSize = (bits & 4) != 0 ? size : 0,
          .blockChecksumFlag = static_cast<LZ4F_blockChecksum_t>(bits >> 3 & 1)};
}

Block frame_around(const Block& blocks, LZ4F_frameInfo_t info = {}) {
  Block header(LZ4F_HEADER_SIZE_MAX);
  const LZ4F_preferences_t preferences{.frameInfo = info};
  LZ4F_cctx* context = nullptr;
  LZ4F_createCompressionContext(&context, LZ4F_VERSION);
  header.resize(LZ4F_compressBegin(context, header.data(), header.size(), &preferences));
  LZ4F_freeCompressionContext(context);
  return joined({header, blocks, Block(4)});
}

Block sized(const Block& block, u64 flag = 0) {
  return joined({little_endian(block.size() | flag, 4), block});
}
Block stored(const Block& bytes) { return sized(bytes, 0x80000000); }

TEST_P(Lz4, ReadsTheLibrarysBlocks) {
  Batch batch(device(), Codec::lz4_block);
  for (const Block& raw : corpus(by_backend(150000, 5000, 150000))) {
    for (const int level : {-1, -20, 9}) batch.gives(library_block(raw, level), raw);
  }
  const Block text = rows_of_text(by_backend(20000, 1500, 20000));
  for (int level = 1; level <= LZ4HC_CLEVEL_MAX; ++level)
    batch.gives(library_block(text, level), text, level);
}

TEST_P(Lz4, ReadsSequencesOfEveryShape) {
  Batch batch(device(), Codec::lz4_block);
  for (u64 seed = 0; seed < by_backend(100, 28, 1000) * test_scale(); ++seed) {
    const std::vector<Step> steps = random_block(seed, 5000);
    batch.gives(block_from(steps), result_of(steps), seed % 3 * 40);
  }
  for (const u64 distance : {1, 3, 255, 257, 65535}) {
    const std::vector<Step> steps{{noise(distance), 70000, distance}, {{}, 4, 65535}, {}};
    batch.gives(block_from(steps), result_of(steps));
  }
  std::vector<Step> densest(700, {{}, 4, 3});
  densest.front().literals = noise(3);
  densest.emplace_back();
  batch.gives(block_from(densest), result_of(densest));
}

TEST_P(Lz4, NamesWhatIsWrongWithABlock) {
  Batch batch(device(), Codec::lz4_block);
  const Step sound{noise(5), 5, 2};
  const Step last{noise(20)};
  batch.refuses({}, Cause::cut_short);
  batch.refuses(block_from({sound, sound}), Cause::cut_short);
  batch.refuses(cut(block_from({sound, sound}), 15), Cause::cut_short);
  batch.refuses(cut(block_from({sound, last}), 20), Cause::cut_short);
  batch.refuses(Block(3000, 0xff), Cause::cut_short);
  batch.refuses(block_from({{noise(5), 4, 6}, last}), Cause::damaged);
  batch.refuses(block_from({sound, {{}, 4, 11}, last}), Cause::damaged);
  batch.refuses(block_from({sound, {{}, 4, 0}, last}), Cause::damaged);
  batch.refuses(block_from({sound, {{}, 4, 11}, sound, last}), Cause::damaged, 10);
  batch.refuses(block_from({sound, sound, {{}, 4, 999}, last}), Cause::too_small, 19);
  batch.refuses(block_from({sound, last}), Cause::too_small, 29);
  // On a real GPU, the match's length is 4 modulo 2^32.
  batch.refuses(block_from({{noise(5), (u64{1} << by_backend(16, 16, 32)) + 4, 1}, last}), Cause::too_small);
}

TEST_P(Lz4, ReadsTheLibrarysFramesWithEveryOption) {
  Batch batch(device(), Codec::lz4_frame);
  const u64 part = by_backend(100000, 700, 100000);
  const Block raw = joined({rows_of_text(part), noise(2 * part), rows_of_text(part)});
  for (u64 bits = 0; bits < 16; ++bits) {
    batch.gives(library_frame(raw, frame_options(bits, raw.size()), part - bits), raw);
    batch.gives(library_frame({}, frame_options(bits, 0)), {});
  }
  const Block period = noise(65000);
  const Block twice = joined({period, period, period});
  batch.gives(library_frame(twice), twice);
}

TEST_P(Lz4, ReadsFramesOfEveryKindInARow) {
  Batch batch(device(), Codec::lz4_frame);
  const Block text = rows_of_text(301);
  const Block frame = library_frame(text, frame_options(15, text.size()));
  const Block skippable = joined({little_endian(0x184d2a5f, 4), sized(noise(9))});
  const Block block = sized(library_block(text, -1));
  const Block legacy = joined({little_endian(0x184c2102, 4), block, block});
  batch.gives(skippable, {});
  batch.gives(joined({skippable, frame, skippable, frame, skippable}), joined({text, text}));
  batch.gives(joined({legacy, frame, legacy}), joined({text, text, text, text, text}));
  batch.gives(frame_around(joined({stored({}), sized({0}), stored(text)})), text);
  batch.refuses(cut(skippable, skippable.size() - 1), Cause::cut_short);
  batch.refuses(cut(legacy, legacy.size() - 1), Cause::cut_short);
  batch.refuses(joined({frame, {0}}), Cause::extra_bytes);
  batch.refuses(joined({frame, noise(30)}), Cause::extra_bytes);
}

TEST_P(Lz4, NamesWhatIsWrongWithAFrame) {
  Batch batch(device(), Codec::lz4_frame);
  const Block text = rows_of_text(20);
  const Block frame = library_frame(text, frame_options(15, text.size()));
  for (u64 size = 0; size < frame.size(); ++size) batch.refuses(cut(frame, size), Cause::cut_short);
  for (const u64 index : {u64{6}, u64{14}, u64{25}, frame.size() - 9, frame.size() - 1})
    batch.refuses(flipped(frame, index), Cause::wrong_checksum);
  batch.refuses(flipped(frame, 0), Cause::damaged);
  for (const u8 bit : {0x02, 0x40, 0x80}) batch.refuses(flipped(frame, 4, bit), Cause::damaged);
  for (const u8 bit : {0x01, 0x08, 0x40, 0x80}) batch.refuses(flipped(frame, 5, bit), Cause::damaged);
  batch.refuses(library_frame(text, {.dictID = 7}), Cause::needs_dictionary);
  batch.refuses(frame, Cause::too_small, 19);
  for (const u64 size : {u64{19}, u64{21}, (u64{1} << 32) + 20})
    batch.refuses(frame_around(stored(text), {.contentSize = size}), Cause::damaged);
  batch.refuses(frame_around(stored(text), {.contentSize = 19}), Cause::damaged, 19);

  batch.refuses(frame_around(stored(Block(65537))), Cause::damaged, 70000);
  const Block too_long = frame_around(sized(block_from({{noise(1), 65531, 1}, {noise(5)}})));
  for (const u64 capacity : {65536, 70000}) batch.refuses(too_long, Cause::damaged, capacity);

  const std::vector<Step> steps{{text}, {{}, 8, 20}, {text}};
  const Block reaching_back = sized(block_from({steps[1], steps[2]}));
  batch.gives(frame_around(joined({stored(text), reaching_back})), result_of(steps));
  batch.refuses(frame_around(joined({stored(text), reaching_back}), {.blockMode = LZ4F_blockIndependent}),
                Cause::damaged);
  batch.refuses(joined({frame, frame_around(reaching_back)}), Cause::damaged);
}

TEST_P(Lz4, AgreesOnDamagedStreams) {
  Batch blocks(device(), Codec::lz4_block);
  Batch frames(device(), Codec::lz4_frame);
  for (u64 seed = 0; seed < by_backend(150, 50, 1000) * test_scale(); ++seed) {
    Random random(seed);
    const std::vector<Step> steps = random_block(seed, 1000);
    const Block raw = result_of(steps);
    const u64 capacity = random.one_in(4) ? random.below(raw.size()) : raw.size() + random.below(2) * 500;
    const Block block = damaged_copy(block_from(steps), random);
    const Coded& from_block = blocks.gives_as_the_cpu(block, capacity);
    const std::optional<Block> reference = library_reads_block(block, capacity);
    EXPECT_TRUE(from_block.error || !reference || from_block.bytes == reference) << seed;

    const Block frame = damaged_copy(library_frame(raw, frame_options(seed, raw.size()), 400), random);
    const Coded& from_frame = frames.gives_as_the_cpu(frame, capacity);
    const std::optional<Block> content = library_reads_frame(frame, capacity);
    EXPECT_TRUE(from_frame.error || !content || from_frame.bytes == content) << seed;
  }
}

TEST(Lz4OnTheCpu, TheLibraryReadsEveryLevel) {
  for (const Codec codec : {Codec::lz4_block, Codec::lz4_frame}) {
    const auto read = codec == Codec::lz4_block ? library_reads_block : library_reads_frame;
    for (const Block& raw : corpus(2000)) {
      for (int level = 1; level <= LZ4HC_CLEVEL_MAX; ++level) {
        const Block stream = encoded_on({}, codec, {{raw, encoded_bound(codec, raw.size())}}, level)[0].bytes;
        EXPECT_TRUE(read(stream, raw.size()) == raw) << level;
        const auto tight = encoded_on({}, codec, {{raw, stream.size()}, {raw, stream.size() - 1}}, level);
        EXPECT_TRUE(tight[0].bytes == stream) << level;
        EXPECT_EQ(tight[1].error, ErrorCode::too_small) << level;
      }
    }
  }
}

TEST(Lz4OnTheCpu, JoinsPartsIntoOneBlock) {
  const Block text = rows_of_text(3000);
  for (const Block& raw : {text, noise(3000), joined({noise(1500), text, noise(1500), Block(1003)})}) {
    for (const u64 part_bytes : {13, 100, 1000}) {
      Block block(encoded_bound(Codec::lz4_block, raw.size()));
      block.resize(encode_lz4_in_parts(raw, block, 1, part_bytes).size);
      EXPECT_TRUE(library_reads_block(block, raw.size()) == raw) << part_bytes;
      EXPECT_EQ(encode_lz4_in_parts(raw, block, 1, part_bytes).cause, Cause::none);
      for (const u64 size : {block.size() - 1, block.size() / 2, u64{0}})
        EXPECT_EQ(encode_lz4_in_parts(raw, std::span(block).first(size), 1, part_bytes).cause,
                  Cause::too_small);
    }
  }
}

}  // namespace
}  // namespace zipflow::testing::lz_streams::lz4
