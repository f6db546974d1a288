// Streams from a reader to a writer, in C++ and through zipflow.h.
#include <lz4frame.h>
#include <zstd.h>

#include <atomic>
#include <thread>

#include "support/c_calls.hpp"
#include "support/chunks.hpp"

namespace zipflow::testing::stream_calls {
namespace {

constexpr std::array stream_codecs{Codec::gzip, Codec::zlib, Codec::zstd, Codec::lz4_frame,
                                   Codec::snappy_framed};
constexpr u64 any_step = ~u64{0};

Block operator+(Block first, const Block& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Block text_of(std::string_view text) { return {text.begin(), text.end()}; }
Block first_of(const Block& bytes, u64 size) {
  return {bytes.begin(), bytes.begin() + std::min(size, bytes.size())};
}

// Words, noise and a run, over and over.
Block mixed_bytes(u64 size) {
  static const Block part = wordy_bytes(70'000, 1) + noisy_bytes(9'001, 2) + Block(90'000, 'x');
  Block bytes(size);
  for (u64 at = 0; at < size; at += part.size())
    std::memcpy(&bytes[at], part.data(), std::min(part.size(), size - at));
  return bytes;
}

struct Ends {
  explicit Ends(Block bytes, u64 most = any_step) : input(std::move(bytes)), step(most) {}

  ByteReader reader() {
    return [this](std::span<std::byte> room) {
      const u64 size = std::min({room.size(), input.size() - read, step});
      if (size != 0) std::memcpy(room.data(), &input[read], size);
      read += size;
      return size;
    };
  }

  ByteWriter writer() {
    return [this](std::span<const std::byte> bytes) {
      const auto* first = reinterpret_cast<const u8*>(bytes.data());
      output.insert(output.end(), first, first + bytes.size());
    };
  }

  Block input;
  u64 step;
  u64 read = 0;
  Block output;
};

Block encoded_stream(Codec codec, const Block& raw, const StreamOptions& options = {}, u64 step = any_step) {
  Ends ends(raw, step);
  const StreamReport report = encode_stream(codec, ends.reader(), ends.writer(), options);
  EXPECT_EQ(report.input_bytes, raw.size());
  EXPECT_EQ(report.output_bytes, ends.output.size());
  return ends.output;
}

struct Decoded {
  Block bytes;
  StreamReport report;
  std::optional<Error> error;
};

Decoded attempt(const Block& stream, const StreamOptions& options = {}, u64 step = any_step,
                std::optional<Codec> codec = {}) {
  Ends ends(stream, step);
  Decoded decoded;
  decoded.error =
      error_of([&] { decoded.report = decode_stream(codec, ends.reader(), ends.writer(), options); });
  decoded.bytes = std::move(ends.output);
  return decoded;
}

Verdict decodes_to(const Block& stream, const Block& raw, const StreamOptions& options = {},
                   u64 step = any_step) {
  const Decoded decoded = attempt(stream, options, step);
  if (decoded.error) return ::testing::AssertionFailure() << decoded.error->what();
  if (decoded.bytes != raw) return ::testing::AssertionFailure() << decoded.bytes.size() << " other bytes";
  if (decoded.report.has_trailing_junk || decoded.report.input_bytes != stream.size() ||
      decoded.report.output_bytes != raw.size())
    return ::testing::AssertionFailure() << "the report is wrong";
  return ::testing::AssertionSuccess();
}

Verdict is_refused(const Block& stream, ErrorCode code, std::string_view words) {
  return fails_with(code, words, [&] {
    if (const Decoded decoded = attempt(stream); decoded.error) throw Error(*decoded.error);
  });
}

// One frame, as the format's library writes it.
Block one_frame(Codec codec, const Block& raw) {
  return encoded_on(Device::cpu(), codec, {{raw, encoded_bound(codec, raw.size())}})[0].bytes;
}

Block lz4_frame_of(const Block& raw, LZ4F_frameInfo_t frame) {
  const LZ4F_preferences_t preferences{frame};
  Block stream(LZ4F_compressFrameBound(raw.size(), &preferences));
  stream.resize(LZ4F_compressFrame(stream.data(), stream.size(), raw.data(), raw.size(), &preferences));
  return stream;
}

// It states no size, and has a block for each `step` bytes.
Block zstd_frame_of(const Block& raw, u64 step) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  Block stream(2 * raw.size() + 1000);
  ZSTD_outBuffer to{stream.data(), stream.size(), 0};
  for (u64 at = 0; at < raw.size(); at += step) {
    ZSTD_inBuffer from{&raw[at], std::min(step, raw.size() - at), 0};
    ZSTD_compressStream2(context.get(), &to, &from, ZSTD_e_flush);
  }
  ZSTD_endStream(context.get(), &to);
  return first_of(stream, to.pos);
}

// Each way that a reader has to take a frame, with a checksum over all of its content.
std::vector<Block> frames_of_every_kind(const Block& raw) {
  constexpr auto summed = LZ4F_contentChecksumEnabled;
  std::vector<Block> streams{
      one_frame(Codec::gzip, raw), zstd_frame_of(raw, raw.size()),
      lz4_frame_of(raw, {LZ4F_max64KB, LZ4F_blockIndependent, summed, LZ4F_frame, raw.size()}),
      lz4_frame_of(raw, {LZ4F_max64KB, LZ4F_blockLinked, summed})};
  for (const Codec codec : stream_codecs) streams.push_back(encoded_stream(codec, raw));
  return streams;
}

class Streams : public BackendTest {};
ZIPFLOW_ON_EVERY_BACKEND(Streams);

TEST_P(Streams, AreReadByEitherSideAndAsOneChunk) {
  const Block raw = wordy_bytes(2300, 1) + noisy_bytes(200, 2);
  for (const Codec codec : stream_codecs) {
    SCOPED_TRACE(codec_name(codec));
    const StreamOptions options{.device = device(), .threads = 2, .chunk_bytes = 1024};
    const Block stream = encoded_stream(codec, raw, options);
    EXPECT_EQ(decoded_on(Device::cpu(), codec, {{stream, raw.size()}})[0].bytes, raw);
    EXPECT_TRUE(decodes_to(stream, raw));
    EXPECT_TRUE(decodes_to(stream, raw, options));
    EXPECT_EQ(attempt(stream).report.codec, codec);

    Block damaged = encoded_stream(codec, raw, {.chunk_bytes = 1024});
    damaged[damaged.size() / 2] ^= 0x10;
    const Decoded decoded = attempt(damaged, options);
    ASSERT_TRUE(decoded.error);
    EXPECT_EQ(decoded.error->code(), ErrorCode::corrupt);
  }
  EXPECT_TRUE(
      decodes_to(lz4_frame_of(raw, {LZ4F_max64KB, LZ4F_blockIndependent}), raw, {.device = device()}));
  EXPECT_TRUE(decodes_to(encoded_stream(Codec::gzip, {}, {.device = device()}), {}, {.device = device()}));
}

TEST_P(Streams, JoinLongBlocksIntoOneDeflateStream) {
  const Block block = wordy_bytes(300, 1) + Block(70'000, 'x');
  const Block raw = block + block + block;
  for (const Codec codec : {Codec::zlib, Codec::gzip}) {
    const Block stream = encoded_stream(
        codec, raw, {.device = device(), .chunk_bytes = 100'000, .single_member = codec == Codec::gzip});
    EXPECT_TRUE(decodes_to(stream, raw)) << codec_name(codec);
  }
}

TEST(StreamCalls, UseAGpuOnlyIfItIsNamedAndSurviveItsFailures) {
  FakeCard card;
  const Block raw = wordy_bytes(1500, 1);
  const Block stream = encoded_stream(Codec::lz4_frame, raw);
  EXPECT_EQ(
      fail_each_call(*card.gpu(), [&] { EXPECT_TRUE(decodes_to(encoded_stream(Codec::gzip, raw), raw)); }),
      0U);
  const StreamOptions on_gpu{.device = Device::cuda()};
  EXPECT_GT(fail_each_call(*card.gpu(), [&] { encoded_stream(Codec::lz4_frame, raw, on_gpu); }), 0U);
  EXPECT_GT(fail_each_call(*card.gpu(),
                           [&] {
                             Ends ends(stream);
                             decode_stream({}, ends.reader(), ends.writer(), on_gpu);
                             EXPECT_EQ(ends.output, raw);
                           }),
            0U);
}

TEST(StreamCalls, TakeEveryLength) {
  std::vector<u64> sizes{1023, 1024, 1025, 65535, 65536, 65537, mebibyte, mebibyte + 1};
  for (u64 size = 0; size <= 70; ++size) sizes.push_back(size);
  for (const u64 size : sizes) {
    const Block raw = mixed_bytes(size);
    const u64 chunk_bytes = size < mebibyte ? 1024 : mebibyte;
    for (const Codec codec : stream_codecs)
      ASSERT_TRUE(decodes_to(encoded_stream(codec, raw, {.chunk_bytes = chunk_bytes}), raw))
          << codec_name(codec) << size;
  }
}

TEST(StreamCalls, DependNeitherOnThreadsNorOnReads) {
  const Block raw = mixed_bytes(3 * mebibyte + 12345);
  for (const Codec codec : stream_codecs) {
    for (const bool rsyncable : {false, true}) {
      SCOPED_TRACE(codec_name(codec));
      StreamOptions options{.threads = 1, .level = 1, .chunk_bytes = 50'000, .rsyncable = rsyncable};
      const Block stream = encoded_stream(codec, raw, options);
      options.threads = 5;
      EXPECT_TRUE(stream == encoded_stream(codec, raw, options, 7777));
      EXPECT_TRUE(decodes_to(stream, raw, {.threads = rsyncable ? 1U : 5U}, 7777));
    }
  }
}

TEST(StreamCalls, SpliceBlocksThatEndAtAnyBit) {
  const Block raw = wordy_bytes(60'000, 3) + noisy_bytes(5000, 4);
  for (const int level : {0, 1, 6, 12}) {
    const Block stream =
        encoded_stream(Codec::gzip, raw, {.level = level, .chunk_bytes = 1024, .single_member = true});
    const Block blocks(stream.begin() + 10, stream.end() - 8);
    EXPECT_EQ(decoded_on(Device::cpu(), Codec::deflate, {{blocks, raw.size()}})[0].bytes, raw);
    EXPECT_TRUE(decodes_to(stream, raw));
  }
}

TEST(StreamCalls, KeepAChangeLocalIfRsyncable) {
  const Block raw = noisy_bytes(300'000, 5);
  const auto shared_tail = [&](bool rsyncable) {
    const StreamOptions options{.chunk_bytes = 8192, .rsyncable = rsyncable};
    const Block one = encoded_stream(Codec::gzip, raw, options);
    const Block other = encoded_stream(Codec::gzip, text_of("new") + raw, options);
    return std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend()).first - one.rbegin();
  };
  EXPECT_GT(shared_tail(true), 270'000);
  EXPECT_LT(shared_tail(false), 10);
}

TEST(StreamCalls, DecodeFramesOfEveryKindInAnyOrderAndAByteAtATime) {
  for (const auto& [size, step] : {std::pair<u64, u64>{3000, 1}, {3000, 7}, {1'200'000, 50'000}}) {
    const Block raw = mixed_bytes(size);
    const Block skippable{0x5f, 0x2a, 0x4d, 0x18, 3, 0, 0, 0, 1, 2, 3};
    // Over 128 blocks that state no size are too many for a piece.
    Block all = skippable + zstd_frame_of(raw, size / 150);
    Block expected = raw;
    for (const Block& stream : frames_of_every_kind(raw)) {
      EXPECT_TRUE(decodes_to(stream + stream, raw + raw, {.threads = 3}, step));
      if (attempt(stream).report.codec == Codec::zlib) continue;
      all = all + skippable + stream;
      expected = expected + raw;
    }
    EXPECT_TRUE(decodes_to(all, expected, {.threads = 3}, step));
  }
}

TEST(StreamCalls, RefuseEveryCutAndNeverEndWellWithWrongBytes) {
  const Block raw = wordy_bytes(300, 6);
  std::vector<Block> streams = frames_of_every_kind(raw);
  streams.push_back(zstd_frame_of(raw, 2));
  for (const Block& stream : streams) {
    constexpr u64 snappy_identifier_bytes = 10;
    for (u64 at = 0; at < stream.size(); ++at) {
      const Decoded cut = attempt(first_of(stream, at));
      EXPECT_TRUE(cut.error || (stream[0] == 0xff && at == snappy_identifier_bytes)) << at;
      EXPECT_EQ(cut.bytes, first_of(raw, cut.bytes.size()));
      Block damaged = stream;
      damaged[at] ^= 1 << at % 7;
      const Decoded decoded = attempt(damaged);
      EXPECT_TRUE(decoded.error || decoded.bytes == raw) << int{stream[0]} << " " << at;
    }
  }
}

TEST(StreamCalls, WriteWhatCameBeforeTheDamageAndSayWhereItIs) {
  const Block raw = mixed_bytes(2 * mebibyte);
  for (const Codec codec : {Codec::gzip, Codec::zstd}) {
    const Block sound = encoded_stream(codec, raw, {.level = 1, .chunk_bytes = 100'000});
    Block bad = encoded_stream(codec, wordy_bytes(999, 1));
    bad[bad.size() / 2] ^= 1;
    for (const unsigned threads : {1, 4}) {
      const Decoded decoded = attempt(sound + bad + first_of(sound, 99'999), {.threads = threads});
      ASSERT_TRUE(decoded.error);
      EXPECT_TRUE(
          std::string_view(decoded.error->what()).starts_with("at byte " + std::to_string(sound.size())));
      EXPECT_TRUE(decoded.bytes == raw);
    }
  }
}

TEST(StreamCalls, DoNotTrustSizes) {
  constexpr u64 member_size_at = 16;
  const Block raw = wordy_bytes(5000, 7);
  const Block stream = encoded_stream(Codec::gzip, raw, {.chunk_bytes = 1024});
  for (const u32 lie : {0U, 1U, 30U, 16U << 20, ~0U}) {
    Block lying = stream;
    std::memcpy(&lying[member_size_at], &lie, sizeof lie);
    EXPECT_TRUE(decodes_to(lying, raw)) << lie;
    lying = stream;
    std::memcpy(&lying[lying.size() - sizeof lie], &lie, sizeof lie);
    EXPECT_TRUE(is_refused(lying, ErrorCode::corrupt, "damaged")) << lie;
  }
  // A frame that claims a petabyte, and holds one byte.
  const Block boast{0x28, 0xb5, 0x2f, 0xfd, 0xc0, 0x00, 0, 0, 0, 0, 0, 0, 4, 0, 0x09, 0, 0, 'x'};
  EXPECT_TRUE(is_refused(boast, ErrorCode::corrupt, "damaged"));
  Block wide = zstd_frame_of(raw, 20);
  wide[5] = 20 << 3;  // a window of 1 GiB
  EXPECT_TRUE(is_refused(wide, ErrorCode::unsupported, "more than 128 MiB"));
}

TEST(StreamCalls, JudgeWhatFollowsTheLastFrame) {
  const Block raw = wordy_bytes(2000, 8);
  for (const Block& stream : {encoded_stream(Codec::gzip, raw), one_frame(Codec::gzip, raw),
                              encoded_stream(Codec::zlib, raw), encoded_stream(Codec::lz4_frame, raw)}) {
    EXPECT_TRUE(decodes_to(stream + Block(300'000), raw));
    for (const Block& junk : {text_of("junk at the end"), text_of("j"), Block(300'000) + text_of("j")}) {
      const Decoded decoded = attempt(stream + junk);
      EXPECT_TRUE(!decoded.error && decoded.report.has_trailing_junk && decoded.bytes == raw);
      EXPECT_EQ(decoded.report.input_bytes, stream.size());
      EXPECT_TRUE(decodes_to(stream + junk, raw + junk, {.pass_through = true}));
    }
  }
  const Block member = encoded_stream(Codec::gzip, raw);
  Block unmarked = member;
  unmarked[0] ^= 1;
  EXPECT_TRUE(is_refused(member + unmarked, ErrorCode::corrupt, "damaged"));
  EXPECT_TRUE(is_refused(member + first_of(member, 1), ErrorCode::corrupt, "cut short"));
  EXPECT_TRUE(
      is_refused(encoded_stream(Codec::zstd, raw) + text_of("junk"), ErrorCode::corrupt, "other bytes"));
  EXPECT_TRUE(is_refused({}, ErrorCode::corrupt, "cut short"));
  EXPECT_TRUE(is_refused(raw, ErrorCode::corrupt, "not in gzip, zlib"));
  EXPECT_STREQ(attempt(member, {}, any_step, Codec::zstd).error.value().what(), "not in zstd format");
}

TEST(StreamCalls, PassThroughWhatOnlyStartsLikeZlib) {
  for (const Block& text : {Block{}, text_of("x"), text_of("x^2 + y^2\n"), text_of("80,90\n"),
                            text_of("HK") + wordy_bytes(5000, 9)})
    EXPECT_TRUE(decodes_to(text, text, {.pass_through = true}));
  const Block raw = wordy_bytes(9000, 9);
  EXPECT_TRUE(decodes_to(encoded_stream(Codec::zlib, raw), raw, {.pass_through = true}));
}

TEST(StreamCalls, CarryANameAndATime) {
  for (const bool single_member : {false, true}) {
    const std::string name(single_member ? 1023 : 5, '\xe9');
    const Block stream =
        encoded_stream(Codec::gzip, wordy_bytes(3000, 1),
                       {.chunk_bytes = 1024, .single_member = single_member, .name = name, .modified = ~0U});
    const StreamReport report =
        attempt(stream + encoded_stream(Codec::gzip, {}, {.name = "second"}), {}, 3).report;
    EXPECT_EQ(report.name, name);
    EXPECT_EQ(report.modified, ~0U);
    EXPECT_EQ(decoded_size(Codec::gzip, std::as_bytes(std::span(stream))).has_value(), !single_member);
  }
  Block endless = encoded_stream(Codec::gzip, text_of("data"), {.single_member = true, .name = "n"});
  endless.insert(endless.begin() + 10, mebibyte, 'n');
  EXPECT_TRUE(decodes_to(endless, text_of("data")));
  EXPECT_EQ(attempt(endless).report.name, "");
}

TEST(StreamCalls, RefuseBadArguments) {
  const auto refuses = [](std::string_view words, Codec codec, const StreamOptions& options) {
    return fails_with(ErrorCode::invalid_argument, words, [&] { encoded_stream(codec, {}, options); });
  };
  EXPECT_TRUE(refuses("has no streams", Codec::lz4_block, {}));
  EXPECT_TRUE(refuses("0 to 12", Codec::zlib, {.level = 13}));
  EXPECT_TRUE(refuses("1 KiB to 1 GiB", Codec::zstd, {.chunk_bytes = 5}));
  EXPECT_TRUE(refuses("only gzip", Codec::zstd, {.single_member = true}));
  EXPECT_TRUE(refuses("none of them NUL", Codec::gzip, {.name = std::string(2, '\0')}));
  EXPECT_TRUE(refuses("up to 1023", Codec::gzip, {.name = std::string(1024, 'n')}));
  Ends ends({});
  const ByteReader boastful = [](std::span<std::byte> room) { return room.size() + 1; };
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "in room for",
                         [&] { decode_stream({}, boastful, ends.writer()); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "needs a reader",
                         [&] { decode_stream({}, {}, ends.writer()); }));
}

// Its input never ends: it is one stream, over and over.
ByteReader endless_reader(const Block& stream, std::atomic<u64>& read) {
  return [&stream, &read, caller = std::this_thread::get_id()](std::span<std::byte> room) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    const u64 size = std::min(room.size(), stream.size() - read % stream.size());
    std::memcpy(room.data(), &stream[read % stream.size()], size);
    read += size;
    return size;
  };
}

TEST(StreamCalls, ReadLittleAheadAndEndForAStopOrTheWritersError) {
  const Block member = encoded_stream(Codec::gzip, noisy_bytes(100'000, 1));
  for (const bool encodes : {true, false}) {
    for (const unsigned threads : {1, 3}) {
      std::atomic<u64> read = 0;
      const std::stop_source stop;
      const auto run = [&](const ByteWriter& write) {
        const StreamOptions options{.threads = threads, .stop = stop.get_token()};
        const ByteReader reader = endless_reader(member, read);
        encodes ? encode_stream(Codec::lz4_frame, reader, write, options)
                : decode_stream({}, reader, write, options);
      };
      EXPECT_THROW(run([](auto) { throw std::range_error("the writer's own"); }), std::range_error);
      EXPECT_LT(read.exchange(0), 12 * mebibyte);
      EXPECT_TRUE(
          fails_with(ErrorCode::cancelled, "cancelled", [&] { run([&](auto) { stop.request_stop(); }); }));
    }
  }
}

TEST(StreamCalls, LeaveNoWholeStreamIfTheyAreAbandoned) {
  for (const Codec codec : stream_codecs) {
    Ends ends(mixed_bytes(mebibyte));
    const ByteReader failing = [read = ends.reader()](std::span<std::byte> room) {
      const std::size_t size = read(room);
      return size != 0 ? size : throw std::range_error("the reader's own");
    };
    EXPECT_THROW(
        encode_stream(codec, failing, ends.writer(), {.threads = 1, .level = 1, .chunk_bytes = 65536}),
        std::range_error);
    EXPECT_GT(ends.output.size(), 1000U);
    EXPECT_TRUE(is_refused(ends.output, ErrorCode::corrupt, "cut short")) << codec_name(codec);
  }
}

i32 read_in_c(void* context, void* room, u64 room_bytes, u64* bytes) {
  *bytes = static_cast<Ends*>(context)->reader()({static_cast<std::byte*>(room), room_bytes});
  return 0;
}

i32 write_in_c(void* context, const void* data, u64 bytes) {
  if (context == nullptr) return ENOSPC;
  static_cast<Ends*>(context)->writer()({static_cast<const std::byte*>(data), bytes});
  return 0;
}

TEST(StreamCalls, WorkThroughC) {
  using namespace c_calls;
  const Block raw = wordy_bytes(9000, 1);
  const i32 level = 9;
  const auto options =
      sized<zipflow_stream_options>({.flags = ZIPFLOW_STREAM_RSYNCABLE | ZIPFLOW_STREAM_SINGLE_MEMBER,
                                     .level = &level,
                                     .name = "a.txt",
                                     .modified = 77,
                                     .chunk_bytes = 2048});
  Ends forth(raw);
  call(zipflow_encode_stream, ZIPFLOW_CODEC_GZIP, read_in_c, &forth, write_in_c, &forth, &options, nullptr);
  EXPECT_EQ(forth.output, encoded_stream(Codec::gzip, raw,
                                         {.level = 9,
                                          .chunk_bytes = 2048,
                                          .rsyncable = true,
                                          .single_member = true,
                                          .name = "a.txt",
                                          .modified = 77}));

  const auto decode = [](Ends& ends, Ends* target, const zipflow_stream_options& given) {
    const auto tagged = sized(given);
    return get<zipflow_stream_report>(zipflow_decode_stream, ZIPFLOW_CODEC_DETECT, read_in_c, &ends,
                                      write_in_c, target, &tagged);
  };
  Ends back(forth.output + text_of("junk"));
  const zipflow_stream_report report = decode(back, &back, {});
  EXPECT_EQ(back.output, raw);
  EXPECT_EQ(std::tuple(report.codec, report.input_bytes, report.output_bytes, report.has_trailing_junk,
                       report.modified),
            std::tuple(ZIPFLOW_CODEC_GZIP, forth.output.size(), raw.size(), 1, 77U));
  EXPECT_STREQ(report.name, "a.txt");
  Ends plain(raw);
  EXPECT_EQ(decode(plain, &plain, {.flags = ZIPFLOW_STREAM_PASS_THROUGH}).codec, ZIPFLOW_CODEC_DETECT);

  Ends again(forth.output);
  EXPECT_TRUE(fails_with(ErrorCode::unsupported, "flags", [&] { decode(again, &again, {.flags = 8}); }));
  const auto stop = make<zipflow_stop>(zipflow_stop_create);
  call(zipflow_stop_request, stop);
  EXPECT_TRUE(fails_with(ErrorCode::cancelled, "cancelled", [&] { decode(again, &again, {.stop = stop}); }));
  EXPECT_TRUE(fails_with(ErrorCode::io, "cannot write: No space", [&] { decode(again, nullptr, {}); }));
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "'read' is null", [&] {
    call(zipflow_encode_stream, ZIPFLOW_CODEC_GZIP, nullptr, nullptr, write_in_c, nullptr, nullptr, nullptr);
  }));
}

}  // namespace
}  // namespace zipflow::testing::stream_calls
