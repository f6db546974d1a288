// The GPU's encoder for Zstd. The CPU reads its frames with libzstd.
#include <zstd.h>

#include <set>

#include "codecs/byte_codec.hpp"
#include "codecs/zstd/format.cuh"
#include "support/repeats.hpp"

namespace zipflow::testing {
namespace {

class ZstdEncoder : public BackendTest {
 protected:
  using BlockType = zf::zstd::BlockType;
  using LiteralsType = zf::zstd::LiteralsType;
  using TableMode = zf::zstd::TableMode;

  static constexpr u64 block_bytes = 32768;

  // The choices that a block's headers record.
  struct Choices {
    BlockType type = BlockType::raw;
    LiteralsType literals = LiteralsType::raw;
    u64 size_format = 0;
    bool direct_weights = false;
    std::set<TableMode> modes;
  };

  static u64 number_at(const u8* bytes, u64 count) {
    u64 number = 0;
    std::memcpy(&number, bytes, count);
    return number;
  }

  static Choices choices_in_sections(const u8* at) {
    Choices choices{BlockType::compressed, static_cast<LiteralsType>(*at & 3), *at >> 2 & 3U};
    if (choices.literals == LiteralsType::huffman) {
      const u64 header = 2 + std::max<u64>(choices.size_format, 1);
      choices.direct_weights = at[header] > zf::zstd::direct_weights_base;
      at += header + (number_at(at, header) >> (4 * header + 2));
    } else {
      const u64 header = choices.size_format % 2 == 0 ? 1 : 2 + choices.size_format / 2;
      at += header +
            (choices.literals == LiteralsType::run ? 1 : number_at(at, header) >> (header == 1 ? 3 : 4));
    }
    if (*at == 0) return choices;
    const u8 modes = at[*at < zf::zstd::two_byte_sequences ? 1 : 2];
    for (const int shift : {2, 4, 6}) choices.modes.insert(static_cast<TableMode>(modes >> shift & 3));
    return choices;
  }

  static std::vector<Choices> choices_for(const Block& input) {
    const Block frame = checked_streams(device(), Codec::zstd, {input})[0];
    EXPECT_EQ(ZSTD_getFrameContentSize(frame.data(), frame.size()), input.size());
    EXPECT_NE(frame.at(4) & zf::zstd::checksum_flag, 0);
    std::vector<Choices> blocks;
    const u8* at = frame.data() + (input.size() < 256 ? 6 : input.size() <= 2 * block_bytes ? 7 : 10);
    for (u64 header = 0; header % 2 == 0;) {
      header = number_at(at, 3);
      const auto type = static_cast<BlockType>(header >> 1 & 3);
      blocks.push_back(type == BlockType::compressed ? choices_in_sections(at + 3) : Choices{type});
      at += 3 + (type == BlockType::run ? 1 : header >> 3);
    }
    return blocks;
  }
};
ZIPFLOW_ON_GPUS(ZstdEncoder);

TEST_P(ZstdEncoder, PicksEachTypeOfBlock) {
  const Block input =
      Repeats(1).literals(1).copy(block_bytes - 1, 1).literals(block_bytes).copy(500, 7).bytes();
  const std::vector<Choices> blocks = choices_for(input);
  ASSERT_EQ(blocks.size(), 3);
  EXPECT_EQ(blocks[0].type, BlockType::run);
  EXPECT_EQ(blocks[1].type, BlockType::raw);
  EXPECT_EQ(blocks[2].type, BlockType::compressed);
  for (const u64 size : {0, 255, 256, 65536})
    EXPECT_EQ(choices_for(Block(size, 7)).size(), size < block_bytes ? 1 : 2);
}

TEST_P(ZstdEncoder, ForgetsTheDistancesOfARawBlock) {
  const Block input = Repeats(2).literals(20).copy(6, 13).literals(block_bytes).copy(200, 13).bytes();
  const std::vector<Choices> blocks = choices_for(input);
  EXPECT_EQ(blocks.at(0).type, BlockType::raw);
  EXPECT_EQ(blocks.at(1).type, BlockType::compressed);
}

TEST_P(ZstdEncoder, WritesEverySizeOfLiterals) {
  for (const auto& [count, format] :
       {std::pair{255, 0}, {256, 1}, {1023, 1}, {1024, 2}, {16383, 2}, {16384, 3}}) {
    const Choices choices = choices_for(Repeats(count, 80).literals(count).bytes()).at(0);
    EXPECT_EQ(choices.literals, LiteralsType::huffman) << count;
    EXPECT_EQ(choices.size_format, format) << count;
  }
  for (const u64 count : {31, 32, 4095, 4096}) {
    const Choices choices =
        choices_for(Repeats(count).literals(1).copy(2000, 1).literals(count - 1).bytes()).at(0);
    EXPECT_TRUE(choices.type == BlockType::compressed && choices.literals == LiteralsType::raw) << count;
  }
}

TEST_P(ZstdEncoder, WritesLiteralsAsARun) {
  constexpr u64 phrase = 24;
  Block input = Repeats(3).literals(phrase).copy(block_bytes - phrase, 1).bytes();
  const Block start(input.begin(), input.begin() + phrase);
  for (u64 k = 0; k < 2; ++k) {
    input.push_back(6);
    input.insert(input.end(), start.begin(), start.end());
  }
  EXPECT_EQ(choices_for(input).at(1).literals, LiteralsType::run);
}

TEST_P(ZstdEncoder, DescribesTreesBothWays) {
  EXPECT_TRUE(choices_for(Repeats(4, 8).literals(200).bytes()).at(0).direct_weights);

  // The 192 weights that are written are all the same.
  Block input = Repeats(5, 192).literals(12000).bytes();
  for (u64 k = 0; k < input.size(); k += 4) input[k] = 192;
  const Choices choices = choices_for(input).at(0);
  EXPECT_TRUE(choices.literals == LiteralsType::huffman && !choices.direct_weights);
}

TEST_P(ZstdEncoder, PicksEachModeOfTable) {
  EXPECT_EQ(choices_for(Repeats(6).literals(30).copy(50, 20).bytes()).at(0).modes,
            std::set{TableMode::predefined});
  EXPECT_EQ(choices_for(delimited_rows(6000)).at(0).modes, std::set{TableMode::described});
  Repeats records(7);
  for (u64 k = 0; k < 40; ++k) records.literals(20).copy(40, 16 + k % 4);
  EXPECT_TRUE(choices_for(records.bytes()).at(0).modes.contains(TableMode::run));
}

TEST_P(ZstdEncoder, WritesEveryCodeOfASize) {
  std::vector<Block> inputs;
  Repeats short_sizes(8);
  for (u64 size = 1; size < 140; ++size) short_sizes.literals(1 + size / 2).copy(size + 3, 1);
  inputs.push_back(short_sizes.bytes());
  for (u64 size = 128; size < block_bytes; size *= 2)
    inputs.push_back(Repeats(size).literals(size).copy(size + 3, 1).bytes());
  checked_streams(device(), Codec::zstd, inputs);
}

TEST_P(ZstdEncoder, CodesRandomRepeats) {
  std::vector<Block> inputs(by_backend(0, 96, 2000) * test_scale());
  for (u64 seed = 0; seed < inputs.size(); ++seed)
    inputs[seed] = random_repeats(seed % 32 == 31 ? 6 * block_bytes : 2000, seed);
  checked_streams(device(), Codec::zstd, inputs);
}

TEST_P(ZstdEncoder, CompressesAsWellAsTheFirstLevel) {
  const u64 size = 2 * block_bytes;
  const Values skewed =
      values_of(size / 8, [](u64 row, u64 noise) { return noise % (mix(row) % 3 == 0 ? 1000000 : 10000); });
  for (const Block& input : {delimited_rows(size), block_of(skewed, 8)}) {
    const u64 reference = encoded_on(Device::cpu(), Codec::zstd, {{input, size}}, 1)[0].bytes.size();
    EXPECT_LE(checked_streams(device(), Codec::zstd, {input})[0].size(), reference + reference / 30);
  }
}

TEST_P(ZstdEncoder, WritesOneStreamWhereverItFits) {
  expect_one_stream_wherever_it_fits(device(), Codec::zstd, delimited_rows(700));
  expect_one_stream_wherever_it_fits(device(), Codec::zstd, Repeats(9).literals(300).bytes());
}

TEST(ZstdEncoderScratch, IsHalfOfAUsualChunk) {
  const auto scratch_bytes = detail::byte_codec(Codec::zstd).encoder.scratch_bytes;
  EXPECT_EQ(scratch_bytes(4), 16);
  EXPECT_EQ(scratch_bytes(65536), 32768);
  EXPECT_EQ(scratch_bytes(u64{1} << 30), 32768);
}

}  // namespace
}  // namespace zipflow::testing
