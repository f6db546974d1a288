// The GPU's encoders for LZ4 and Snappy, and through them the match finder.
#include <lz4frame.h>

#include "support/repeats.hpp"

namespace zipflow::testing {
namespace {

class LzEncoders : public BackendTest {
 protected:
  static constexpr std::array bare_codecs{Codec::lz4_block, Codec::snappy_raw};
  static constexpr std::array framed_codecs{Codec::lz4_frame, Codec::snappy_framed};
  static constexpr u64 block_bytes = 65536;
};
ZIPFLOW_ON_GPUS(LzEncoders);

TEST_P(LzEncoders, WriteEveryFormOfLength) {
  std::vector<Block> inputs;
  for (const u64 literals : {14, 15, 16, 32, 33, 60, 61, 256, 257, 269, 270, 271, 525, 65536, 65537})
    inputs.push_back(Repeats(literals).literals(literals).bytes());
  for (const u64 size : {4, 11, 12, 18, 19, 31, 32, 33, 64, 65, 67, 68, 96, 273, 274, 288, 289, 529}) {
    inputs.push_back(Repeats(size).literals(20).copy(size, 9).literals(20).bytes());
    inputs.push_back(Repeats(size).literals(20).copy(size, 9).bytes());
  }
  for (const Codec codec : bare_codecs) checked_streams(device(), codec, inputs);
}

TEST_P(LzEncoders, ReachAsFarBackAsTheFormatsAllow) {
  constexpr u64 phrase = 60;
  std::vector<Block> inputs;
  for (const u64 distance : {2047, 2048, 65535, 65536})
    inputs.push_back(
        Repeats(1).literals(phrase).copy(distance - phrase, 1).copy(phrase, distance).literals(12).bytes());
  checked_streams(device(), Codec::snappy_raw, {inputs[0], inputs[1]});
  const std::vector<Block> streams = checked_streams(device(), Codec::lz4_block, inputs);
  EXPECT_LT(streams[2].size() + phrase / 2, streams[3].size());
}

TEST_P(LzEncoders, FindRepeatsAfterLongNoise) {
  const Block input = Repeats(2).literals(20011).copy(40000, 20011).bytes();
  EXPECT_LT(checked_streams(device(), Codec::lz4_block, {input})[0].size(), input.size() / 2);
}

TEST_P(LzEncoders, CodeRandomRepeats) {
  std::vector<Block> inputs(by_backend(0, 48, 2000) * test_scale());
  for (u64 seed = 0; seed < inputs.size(); ++seed)
    inputs[seed] = random_repeats(seed % 32 == 31 ? 3 * block_bytes : 2000, seed);
  for (const auto& codecs : {bare_codecs, framed_codecs}) {
    for (const Codec codec : codecs) checked_streams(device(), codec, inputs);
  }
}

TEST_P(LzEncoders, CompressTextAsWellAsTheLibraries) {
  const Block text = delimited_rows(block_bytes);
  for (const Codec codec : bare_codecs) {
    const u64 reference = encoded_on(Device::cpu(), codec, {{text, text.size()}})[0].bytes.size();
    EXPECT_LE(checked_streams(device(), codec, {text})[0].size(), reference + reference / 50);
  }
}

TEST_P(LzEncoders, WriteOneStreamWhereverItFits) {
  for (const Codec codec : framed_codecs) {
    expect_one_stream_wherever_it_fits(device(), codec, delimited_rows(700));
    expect_one_stream_wherever_it_fits(device(), codec, Repeats(3).literals(300).bytes());
  }
}

TEST_P(LzEncoders, FrameStoredAndCompressedBlocks) {
  const Block input = Repeats(4).literals(block_bytes).copy(3000, 1).bytes();
  EXPECT_LT(checked_streams(device(), Codec::snappy_framed, {input})[0].size(), block_bytes + 200);
  const Block frame = checked_streams(device(), Codec::lz4_frame, {input})[0];
  EXPECT_LT(frame.size(), block_bytes + 100);

  LZ4F_dctx* context = nullptr;
  ASSERT_FALSE(LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)));
  LZ4F_frameInfo_t info{};
  std::size_t header = frame.size();
  EXPECT_FALSE(LZ4F_isError(LZ4F_getFrameInfo(context, &info, frame.data(), &header)));
  Block content(input.size());
  std::size_t written = content.size();
  std::size_t rest = frame.size() - header;
  EXPECT_EQ(LZ4F_decompress(context, content.data(), &written, frame.data() + header, &rest, nullptr), 0);
  LZ4F_freeDecompressionContext(context);
  EXPECT_TRUE(content == input);
  EXPECT_EQ(info.contentSize, input.size());
  EXPECT_EQ(info.blockMode, LZ4F_blockIndependent);
  EXPECT_EQ(info.contentChecksumFlag, LZ4F_contentChecksumEnabled);
}

}  // namespace
}  // namespace zipflow::testing
