// The byte codecs through zipflow.h.
#include "support/c_calls.hpp"
#include "support/chunks.hpp"

namespace zipflow::testing::c_calls {
namespace {

class CCodecs : public CBackendTest {
 protected:
  const zipflow_codec_options options = sized<zipflow_codec_options>({.device = c_device()});
  const Block raw = wordy_bytes(1500, 1);
};
ZIPFLOW_ON_EVERY_BACKEND(CCodecs);

TEST_P(CCodecs, EachChunkHasItsOwnResult) {
  const auto codec = get<zipflow_codec>(zipflow_codec_parse, "lz4_block");
  EXPECT_STREQ(get<const char*>(zipflow_codec_name, codec), "lz4_block");
  const PlacedBytes input(device(), raw);
  const PlacedBytes stream(device(), get<u64>(zipflow_encoded_bound, codec, raw.size()));
  const PlacedBytes output(device(), raw.size());
  const std::array<zipflow_chunk, 2> chunks{
      {{input.span().data(), raw.size(), stream.span().data(), stream.span().size()},
       {input.span().data(), raw.size(), output.span().data(), 10}}};
  const auto coding = make<zipflow_coding>(zipflow_encode_chunks, codec, chunks.data(), 2, &options);
  std::array<zipflow_chunk_result, 2> results{};
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "has 2 chunks",
                         [&] { call(zipflow_coding_wait, coding, results.data(), 1); }));
  call(zipflow_coding_wait, coding, results.data(), 2);
  EXPECT_EQ(get<i32>(zipflow_coding_is_done, coding), 1);
  EXPECT_EQ(results[0].status, ZIPFLOW_OK);
  EXPECT_STREQ(results[0].cause, "");
  EXPECT_EQ(results[1].status, ZIPFLOW_ERROR_TOO_SMALL);
  EXPECT_STREQ(results[1].cause, "the output is too small");

  const zipflow_chunk back{stream.span().data(), results[0].size, output.span().data(), raw.size()};
  make<zipflow_coding>(zipflow_decode_chunks, codec, &back, 1, &options).reset();
  EXPECT_EQ(output.read(), raw);
}

TEST_P(CCodecs, ABufferBecomesOneStream) {
  const zipflow_codec codec = ZIPFLOW_CODEC_GZIP;
  Rations rations(device());
  const auto allocator = rations.handle();
  const auto cut =
      sized<zipflow_codec_options>({.chunk_bytes = 1024, .device = c_device(), .allocator = allocator});
  const PlacedBytes input(device(), raw);
  const PlacedBytes stream(device(), get<u64>(zipflow_encoded_buffer_bound, codec, raw.size(), &cut));
  const auto size = get<u64>(zipflow_encode_buffer, codec, input.span().data(), raw.size(),
                             stream.span().data(), stream.span().size(), &cut);
  EXPECT_EQ(rations.source.left != ~u64{0}, GetParam() != Backend::cpu);
  EXPECT_EQ(get<u64>(zipflow_decoded_size, codec, stream.span().data(), size, &options), raw.size());
  EXPECT_EQ(get<u64>(zipflow_decoded_size, codec, input.span().data(), raw.size(), &options),
            ZIPFLOW_SIZE_UNSTATED);
  const PlacedBytes output(device(), raw.size());
  EXPECT_EQ(get<u64>(zipflow_decode_buffer, codec, stream.span().data(), size, output.span().data(),
                     raw.size(), &options),
            raw.size());
  EXPECT_EQ(output.read(), raw);
}

TEST(CCodecOptions, AreChecked) {
  const i32 level = 99;
  const auto options = sized<zipflow_codec_options>({.level = &level});
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "the level is 99", [&] {
    make<zipflow_coding>(zipflow_encode_chunks, ZIPFLOW_CODEC_GZIP, nullptr, 0, &options);
  }));
  EXPECT_TRUE(
      fails_with(ErrorCode::invalid_argument, "no codec 11", [] { get<u64>(zipflow_encoded_bound, 11, 0); }));
}

}  // namespace
}  // namespace zipflow::testing::c_calls
