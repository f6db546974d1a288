// Entropy segments on a GPU, held against their specification and against the CPU's codec.
#include <bit>
#include <numeric>
#include <random>

#include "codecs/rans/rans.hpp"
#include "frames/codec.hpp"
#include "frames/entropy/layout.cuh"
#include "support/harness.hpp"

namespace zipflow::testing {
namespace {

using ByteFrequencies = std::array<u16, rans::byte_alphabet>;

constexpr std::array<u32, 4> entropy_widths{1, 2, 4, 8};

// Normally distributed floats, of which bfloat16 are the narrowest. Bytes are a bell curve.
Block normal_elements(u32 width, u64 bytes) {
  std::mt19937_64 random(bytes);
  std::normal_distribution<double> normal;
  Values values(bytes / width);
  std::ranges::generate(values, [&]() -> u64 {
    const double value = normal(random);
    if (width == 1) return std::lround(128 + 6 * value);
    if (width == 8) return std::bit_cast<u64>(value);
    return std::bit_cast<u32>(static_cast<float>(value)) >> (32 - 8 * width);
  });
  return block_of(values, width);
}

Block even_bytes(u64 bytes) {
  Block block(bytes);
  std::ranges::generate(block, std::mt19937(bytes));
  return block;
}

// Byte `plane` of each element once the two highest bits are exchanged. The last element is the padding.
Block plane_of(std::span<const u8> raw, u32 width, u32 plane, u32 elements) {
  Block bytes(elements);
  for (u32 i = 0; i < elements; ++i) {
    const u8* element = &raw[std::min<u64>(i * width, raw.size() - width)];
    bytes[i] = element[plane];
    if (width > 1 && plane + 2 >= width)
      bytes[i] = (bytes[i] & 0x7f) | (element[2 * width - 3 - plane] & 0x80);
  }
  return bytes;
}

// Every symbol has a slot, and the rest go to those that `raw` has.
ByteFrequencies frequencies_for(std::span<const u8> raw, u32 width) {
  std::vector<u32> counts(rans::byte_alphabet, 1);
  for (const u8 symbol : plane_of(raw, width, width - 1, raw.size() / width)) counts[symbol] += 1024;
  ByteFrequencies frequencies;
  std::ranges::copy(rans::make_byte_model(counts).frequencies, frequencies.begin());
  return frequencies;
}

Block coded_on_cpu(const ByteFrequencies& frequencies, std::span<const u8> symbols) {
  Block ordered(symbols.size());
  for (u32 i = 0; i < symbols.size(); ++i) ordered[i / 256 * 256 + i % 8 * 32 + i % 256 / 8] = symbols[i];
  Array<u32> words;
  rans::Encoder({Weights(frequencies.begin(), frequencies.end()), rans::byte_precision})
      .encode_bytes(ordered, words);
  return {reinterpret_cast<const u8*>(words.begin()), reinterpret_cast<const u8*>(words.end())};
}

// A frame of one entropy segment.
struct EntropyFrame {
  Block bytes;
  u32 width;
  u32 raw_bytes;

  frames::EntropyTables tables() const { return {width, frames::record_offset(1), raw_bytes}; }
  template <class T>
  T& at(u32 offset) {
    return *reinterpret_cast<T*>(&bytes.at(offset));
  }
  frames::Record& record() { return at<frames::Record>(frames::record_offset(0)); }
  u16& frequency(u32 symbol) { return at<u16>(tables().frequencies + symbol * sizeof(u16)); }
  frames::StreamPlace& place(u32 stream) {
    return at<frames::StreamPlace>(tables().streams + stream * sizeof(frames::StreamPlace));
  }
};

// What the specification asks for, given the places that `written` chose. Every byte of it is accounted for.
Block specified_frame(EntropyFrame written, const Block& raw, const ByteFrequencies& frequencies) {
  const frames::EntropyTables tables = written.tables();
  Block frame(written.bytes.size());
  const auto put = [&](u32 offset, const auto& content) {
    const std::span bytes = std::as_bytes(std::span(content));
    std::memcpy(&frame.at(offset + bytes.size() - 1) + 1 - bytes.size(), bytes.data(), bytes.size());
  };
  std::copy_n(written.bytes.begin(), tables.frequencies, frame.begin());
  put(tables.frequencies, frequencies);
  for (u32 plane = 0; plane + 1 < written.width; ++plane)
    put(tables.planes + plane * tables.elements, plane_of(raw, written.width, plane, tables.elements));
  const Block symbols = plane_of(raw, written.width, written.width - 1, tables.elements);
  u32 size = tables.end + zf::unit_bytes;
  for (u32 stream = 0; stream < tables.stream_count; ++stream) {
    const u32 first = stream * frames::stream_elements;
    const std::span own(&symbols[first], std::min(tables.elements - first, frames::stream_elements));
    const bool coded = written.place(stream).words != 0;
    const Block content = coded ? coded_on_cpu(frequencies, own) : Block(own.begin(), own.end());
    const u32 position = written.place(stream).position;
    EXPECT_LT(content.size(), own.size() + (coded ? 0 : 1));
    put(position * zf::unit_bytes, content);
    put(tables.streams + stream * sizeof(frames::StreamPlace),
        std::array<u32, 2>{position, coded ? static_cast<u32>(content.size() / 4) : 0});
    size += frames::padded(content.size());
  }
  EXPECT_EQ(frame.size(), size);
  return frame;
}

class EntropySegments : public BackendTest {
 protected:
  static constexpr u8 guard_byte = 0xe5;

  // Exactly as large as its bytes for the sanitizers, but for a guard where there are none.
  class Buffer {
   public:
    Buffer(Card& card, const Block& bytes, u32 skew = 0)
        : gpu_(card.gpu()),
          skew_(skew),
          size_(bytes.size()),
          whole_(skew + size_ + by_backend(0, 0, 256), guard_byte),
          memory_(card.allocate(whole_.size(), nullptr)) {
      std::ranges::copy(bytes, whole_.begin() + skew);
      gpu_.copy(memory_.get(), whole_.data(), whole_.size(), nullptr);
      gpu_.finish_stream(nullptr);
    }

    std::span<u8> span() const { return {memory_.get() + skew_, size_}; }

    Block read() {
      gpu_.copy(whole_.data(), memory_.get(), whole_.size(), nullptr);
      gpu_.finish_stream(nullptr);
      const auto begin = whole_.begin() + skew_;
      const auto end = begin + static_cast<i64>(size_);
      EXPECT_EQ(std::count(whole_.begin(), begin, guard_byte) + std::count(end, whole_.end(), guard_byte),
                whole_.size() - size_);
      return {begin, end};
    }

   private:
    Gpu& gpu_;
    u32 skew_;
    u64 size_;
    Block whole_;
    Memory memory_;
  };

  struct Answers {
    u64 stored;
    u32 status;
    std::array<frames::Forecast, frames::max_segments> forecasts;
  };

  void SetUp() override {
    BackendTest::SetUp();
    if (IsSkipped()) return;
    card_ = Card::open(0);
    codec_ = make_gpu_codec(card_);
    pinned_ = card_->allocate_pinned(sizeof(Answers));
  }

  Answers& answers() { return *reinterpret_cast<Answers*>(pinned_.get()); }

  // Empty if it does not fit.
  Block encode(const Sampled& input, u64 capacity) {
    Buffer frame(*card_, Block(capacity, guard_byte));
    codec_->encode(input, {.bytes = input.raw.size()}, frame.span(), &answers().stored, nullptr);
    Block bytes = frame.read();
    bytes.resize(answers().stored);
    return bytes;
  }

  // With a model that the sample did not choose.
  EntropyFrame encode_as(const Block& raw, u32 width, const ByteFrequencies& frequencies, u32 skew = 0,
                         u64 capacity = 0) {
    Block scratch(sizeof(frames::Choice));
    auto& choice = *reinterpret_cast<frames::Choice*>(scratch.data());
    choice.recipe = answers().forecasts[0].recipe = {static_cast<u8>(width), frames::Method::entropy};
    std::ranges::copy(frequencies, choice.frequencies);
    const Buffer input(*card_, raw, skew);
    const Buffer choices(*card_, scratch);
    return {encode({input.span(), choices.span().data(), answers().forecasts.data()},
                   capacity != 0 ? capacity : frames::padded(raw.size()) + 4 * kibibyte),
            width, static_cast<u32>(raw.size())};
  }

  Block sample_and_encode(const Block& raw, u32 width, u32 skew = 0) {
    const Buffer input(*card_, raw, skew);
    const Buffer scratch(*card_, Block(Sampled::scratch_bytes(raw.size())));
    const Sampled sampled{input.span(), scratch.span().data(), answers().forecasts.data()};
    codec_->sample(sampled, width, nullptr);
    return encode(sampled, frames::plain_frame_size(raw.size()));
  }

  // Nothing if the frame proves damaged.
  std::optional<Block> decode(const Block& frame, u64 raw_bytes, u32 skew = 0) {
    const Buffer input(*card_, frame);
    Buffer output(*card_, Block(raw_bytes, guard_byte), skew);
    answers().status = 0;
    codec_->decode(input.span(), output.span(), &answers().status, nullptr);
    Block raw = output.read();
    return answers().status == 0 ? std::optional(raw) : std::nullopt;
  }

  static std::optional<Block> decode_on_cpu(const Block& frame, u64 raw_bytes) {
    Block raw(raw_bytes);
    u32 status = 0;
    make_cpu_codec(1)->decode(frame, raw, &status, nullptr);
    return status == 0 ? std::optional(raw) : std::nullopt;
  }

  EntropyFrame expect_exact(const Block& raw, u32 width, const ByteFrequencies& frequencies, u32 skew = 0) {
    SCOPED_TRACE(fmt::format("{} bytes of width {} at offset {}", raw.size(), width, skew));
    EntropyFrame frame = encode_as(raw, width, frequencies, skew);
    EXPECT_TRUE(frame.bytes == specified_frame(frame, raw, frequencies));
    EXPECT_TRUE(decode_on_cpu(frame.bytes, raw.size()) == raw);
    EXPECT_TRUE(decode(frame.bytes, raw.size(), skew) == raw);
    return frame;
  }

  void expect_exact(const Block& raw, u32 width, u32 skew = 0) {
    expect_exact(raw, width, frequencies_for(raw, width), skew);
  }

 private:
  std::shared_ptr<Card> card_;
  std::shared_ptr<FrameCodec> codec_;
  Memory pinned_;
};

TEST_P(EntropySegments, EveryWidthAtTheEdgesOfRoundsAndStreams) {
  for (const u32 width : entropy_widths) {
    expect_exact(normal_elements(width, 8), width);
    for (const u32 elements : {frames::round_elements, 3 * frames::round_elements, frames::stream_elements}) {
      for (const u32 bytes : {elements * width - 8, elements * width, elements * width + 8})
        expect_exact(normal_elements(width, bytes), width);
    }
  }
}

// Only in a segment of bytes does a warp take more than one stream.
TEST_P(EntropySegments, LongSegments) {
  expect_exact(normal_elements(1, by_backend(0, frames::segment_bytes / 2 + 1000, frames::segment_bytes)), 1);
  for (const u32 width : {2, 4, 8})
    expect_exact(normal_elements(width, by_backend(0, (4 * frames::stream_elements + 1000) * width,
                                                   frames::segment_bytes)),
                 width);
}

TEST_P(EntropySegments, RawBytesAtAnyAddress) {
  for (const u32 width : entropy_widths) {
    for (const u32 skew : {1, 2, 4, 8, 15})
      expect_exact(normal_elements(width, by_backend(0, 2056, 100'000) * width), width, skew);
  }
}

// The encoder divides with reciprocals, whose errors differ from one frequency to the next.
TEST_P(EntropySegments, AnyFrequenciesCodeAsOnTheCpu) {
  constexpr u32 spare = (1 << rans::byte_precision) - rans::byte_alphabet;
  std::vector<u32> firsts{1, 2, 3, 4, 5, 255, 256, 257, 1023, 1024, 1025, 1921, 2047, 2048, 2049, spare + 1};
  for (u32 first = 1; first <= spare; first += by_backend(0, 499, 1)) firsts.push_back(first);
  std::mt19937_64 random(firsts.size());
  for (const u32 first : firsts) {
    ByteFrequencies frequencies;
    frequencies.fill(1);
    u32 left = spare - (first - 1);
    frequencies[random() % rans::byte_alphabet] = first;
    while (left > 0) {
      const u32 share = 1 + random() % left;
      u16& frequency = frequencies[random() % rans::byte_alphabet];
      if (frequency != 1) continue;
      frequency += share;
      left -= share;
    }
    std::discrete_distribution<u32> symbols(frequencies.begin(), frequencies.end());
    Block raw(by_backend(0, 2048, frames::stream_elements));
    std::ranges::generate(raw, [&] { return symbols(random); });
    EXPECT_NE(expect_exact(raw, 1, frequencies).place(0).words, 0);
  }
}

TEST_P(EntropySegments, OneRepeatedSymbol) {
  for (const u8 byte : {0x00, 0xff}) {
    const Block raw(2 * frames::stream_elements, byte);
    EXPECT_LT(expect_exact(raw, 2, frequencies_for(raw, 2)).place(0).words, 80);
  }
}

// Symbols that the model did not expect take 12 bits. The streams are: as expected; all noise; noise at the
// start, where the coder comes last; and noise at the end, where its words overtake the symbols.
TEST_P(EntropySegments, DataUnlikeItsSample) {
  for (const u32 width : {1, 4}) {
    const i64 stream = i64{frames::stream_elements} * width;
    Block raw = normal_elements(width, 4 * stream);
    const ByteFrequencies frequencies = frequencies_for(raw, width);
    const Block noise = even_bytes(stream + stream / 4);
    std::ranges::copy(noise, raw.begin() + stream);
    std::copy_n(noise.begin(), stream / 2, raw.end() - stream / 2);
    EntropyFrame frame = expect_exact(raw, width, frequencies);
    for (u32 k = 0; k < 4; ++k) EXPECT_EQ(frame.place(k).words != 0, k % 2 == 0) << k;
  }
}

TEST_P(EntropySegments, NothingIsWrittenBeyondTheCapacity) {
  const Block raw = normal_elements(2, 2 * (frames::stream_elements + 2000));
  const ByteFrequencies frequencies = frequencies_for(raw, 2);
  const EntropyFrame frame = encode_as(raw, 2, frequencies);
  const u64 size = frame.bytes.size();
  EXPECT_TRUE(decode(encode_as(raw, 2, frequencies, 0, size).bytes, raw.size()) == raw);
  const u64 end = frame.tables().end;
  for (const u64 capacity : {u64{128}, end, end + 16, end + 1024, size - 1024, size - 16})
    EXPECT_TRUE(encode_as(raw, 2, frequencies, 0, capacity).bytes.empty()) << capacity;
}

TEST_P(EntropySegments, DamagedTablesAreRefused) {
  const Block raw = normal_elements(2, 4096);
  EntropyFrame sound = encode_as(raw, 2, frequencies_for(raw, 2));
  const u32 units = sound.bytes.size() / zf::unit_bytes;
  const auto refuses = [&](const auto& damage) {
    EntropyFrame frame = sound;
    damage(frame);
    return !decode(frame.bytes, raw.size()) && !decode_on_cpu(frame.bytes, raw.size());
  };
  for (const u16 frequency : {0, 2, 4096, 4097, 0xffff})
    EXPECT_TRUE(refuses([&](EntropyFrame& frame) { frame.frequency(3) = frequency; })) << frequency;
  for (const u16 others : {0, 0xffff}) {
    EXPECT_TRUE(refuses([&](EntropyFrame& frame) {
      std::fill_n(&frame.frequency(0), rans::byte_alphabet, others);
      frame.frequency(255) = 4096;
    }));
  }
  const auto [position, words] = sound.place(0);
  for (const u32 wrong : {1U, 63U, 64U, words - 1, words + 1, words + 8, 1U << 30, (1U << 30) + words, ~0U})
    EXPECT_TRUE(refuses([&](EntropyFrame& frame) { frame.place(0).words = wrong; })) << wrong;
  for (const u32 wrong : {0U, position + 1, units - 1, units, (1U << 28) + position, ~0U})
    EXPECT_TRUE(refuses([&](EntropyFrame& frame) { frame.place(0).position = wrong; })) << wrong;
  // Too near the end for symbols as they are, and for a stream that needs more words than it has.
  EXPECT_TRUE(refuses([&](EntropyFrame& frame) { frame.place(0) = {units - 127, 0}; }));
  EXPECT_TRUE(refuses([&](EntropyFrame& frame) { frame.place(0) = {units - 17, 68}; }));
  for (const u32 wrong :
       {sound.record().tables + 4, (units - 64) * zf::unit_bytes, units * zf::unit_bytes, 0xfffffff0})
    EXPECT_TRUE(refuses([&](EntropyFrame& frame) { frame.record().tables = wrong; })) << wrong;
  EXPECT_TRUE(refuses([](EntropyFrame& frame) { frame.record().recipe.width = 8; }));
}

// Not all damage shows without the checksum, but it must look the same to both decoders.
TEST_P(EntropySegments, DamagedStreamsReadAsOnTheCpu) {
  const Block raw = normal_elements(1, 2048);
  EntropyFrame sound = encode_as(raw, 1, frequencies_for(raw, 1));
  std::mt19937_64 random(test_scale());
  const u64 trials = by_backend(0, 30, 1000) * test_scale();
  u64 refused = 0;
  for (u64 trial = 0; trial < trials; ++trial) {
    Block frame = sound.bytes;
    frame[sound.tables().end + random() % (sound.place(0).words * sizeof(u32))] ^= 1 << random() % 8;
    const std::optional<Block> decoded = decode(frame, raw.size());
    EXPECT_TRUE(decoded == decode_on_cpu(frame, raw.size())) << trial;
    refused += decoded ? 0 : 1;
  }
  EXPECT_GT(refused, trials / 2);
}

// The CPU's models give no slots to symbols that are absent, and up to 4,095 to one.
TEST_P(EntropySegments, ReadsWhatTheCpuWrote) {
  for (const u32 width : entropy_widths) {
    const u32 bytes = (frames::stream_elements + 1000) * width;
    for (const Block& raw : {normal_elements(width, bytes), Block(bytes, 0xff)}) {
      frames::Choice choice{.recipe = {static_cast<u8>(width), frames::Method::entropy}};
      EntropyFrame frame{Block(frames::plain_frame_size(bytes)), width, bytes};
      u64 stored = 0;
      make_cpu_codec(1)->encode({raw, reinterpret_cast<u8*>(&choice)}, {.bytes = bytes}, frame.bytes, &stored,
                                nullptr);
      frame.bytes.resize(stored);
      EXPECT_EQ(frame.record().recipe.method, frames::Method::entropy);
      EXPECT_TRUE(decode(frame.bytes, bytes) == raw) << width;
    }
  }
}

TEST_P(EntropySegments, TheSampleFindsTheWidthOfFloatsAndTheirSize) {
  for (const auto& [width, most] : {std::pair{2U, 0.69}, {4U, 0.85}, {8U, 0.93}}) {
    const Block raw = normal_elements(width, by_backend(0, 64 * kibibyte, 20 * mebibyte + 500'000));
    for (const auto& [given, skew] : {std::pair{0U, 0U}, {width, 3U}}) {
      SCOPED_TRACE(fmt::format("width {}, given {}", width, given));
      const Block frame = sample_and_encode(raw, given, skew);
      double expected = 0;
      for (const frames::Forecast& forecast :
           std::span(answers().forecasts).first(frames::segment_count(raw.size()))) {
        EXPECT_EQ(forecast.recipe.method, frames::Method::entropy);
        EXPECT_EQ(forecast.recipe.width, width);
        expected += forecast.stored_bytes;
      }
      EXPECT_LT(frame.size(), most * raw.size());
      EXPECT_NEAR(expected / frame.size(), 1, 0.01);
      EXPECT_TRUE(decode_on_cpu(frame, raw.size()) == raw);
      if (skew == 0) {
        EXPECT_TRUE(decode(frame, raw.size()) == raw);
      }
    }
  }
}

// A few scattered symbols, which no range of values holds. One is left to a place that the sample need not
// see.
TEST_P(EntropySegments, TheSampleTakesBytesWhateverWidthIsGiven) {
  for (const u64 bytes : {4000, 40'000}) {
    Block raw = even_bytes(bytes);
    for (u8& byte : raw) byte = byte % 7 * 41;
    raw[bytes / 3] = 1;
    for (const u32 given : {0, 1, 4}) {
      const Block frame = sample_and_encode(raw, given);
      const frames::Forecast forecast = answers().forecasts[0];
      EXPECT_EQ(forecast.recipe.method, frames::Method::entropy);
      EXPECT_EQ(forecast.recipe.width, 1);
      EXPECT_NEAR(forecast.stored_bytes, frame.size(), 100 + 0.02 * frame.size());
      EXPECT_TRUE(decode_on_cpu(frame, bytes) == raw);
    }
  }
}

ZIPFLOW_ON_GPUS(EntropySegments);

}  // namespace
}  // namespace zipflow::testing
