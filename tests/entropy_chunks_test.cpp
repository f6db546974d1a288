// The codecs `rans` and `huffman`. Their chunks in tests/golden were written by earlier releases and must
// decode for good, so files are only ever added there, and `golden_chunk_bytes` never changes.
#include <cmath>
#include <fstream>

#include "codecs/segments/layout.cuh"
#include "codecs/weights.hpp"
#include "support/chunks.hpp"

namespace zipflow::testing {
namespace {

using zf::segments::chunk_header_bytes;

constexpr Codec own_codecs[] = {Codec::rans, Codec::huffman};
constexpr u64 whole_segment = zf::segments::segment_bytes;
constexpr u64 whole_part = zf::segments::part_bytes;
constexpr u64 first_model_byte = chunk_header_bytes + 4 * zf::segments::segment_header_words;

using EntropyChunks = BackendTest;
ZIPFLOW_ON_EVERY_BACKEND(EntropyChunks);

// Each byte is below a power of two that is itself drawn from the first `bits`.
Block lopsided_bytes(u64 size, u32 bits, u64 seed = 1) {
  std::mt19937_64 random(seed);
  Block bytes(size);
  for (u8& byte : bytes) {
    const u64 noise = random();
    byte = 'a' + (noise >> 32) % (2U << noise % bits);
  }
  return bytes;
}

Block incompressible_bytes(u64 size) {
  std::mt19937_64 random(size);
  Block bytes(size);
  for (u8& byte : bytes) byte = random();
  return bytes;
}

Block one_after_another(Block first, const Block& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::vector<Block> chunks_of(Device device, Codec codec, const std::vector<Block>& inputs) {
  std::vector<Block> chunks;
  for (Coded& coded : encoded_on(device, codec, to_encode(codec, inputs))) {
    EXPECT_EQ(coded.cause, "");
    chunks.push_back(std::move(coded.bytes));
  }
  return chunks;
}

void expect_chunks_hold(Device device, Codec codec, const std::vector<Block>& chunks,
                        const std::vector<Block>& inputs) {
  std::vector<ChunkCase> cases;
  cases.reserve(chunks.size());
  for (u64 k = 0; k < chunks.size(); ++k) cases.push_back({chunks[k], inputs[k].size()});
  const std::vector<Coded> decoded = decoded_on(device, codec, cases);
  for (u64 k = 0; k < chunks.size(); ++k)
    EXPECT_TRUE(!decoded[k].error && decoded[k].bytes == inputs[k]) << k << ": " << decoded[k].cause;
}

zf::segments::Segment first_segment_of(const Block& chunk) {
  return {static_cast<u32>(std::min(load_at<u64>(&chunk[4]), whole_segment)),
          load_at<u32>(&chunk[chunk_header_bytes]), load_at<u64>(&chunk[chunk_header_bytes + 4])};
}

TEST_P(EntropyChunks, EitherDeviceReadsWhatTheOtherWrote) {
  std::vector<Block> inputs{{},
                            Block(3000, 0),
                            Block(2049, 255),
                            one_after_another(Block(whole_part, 7), {8}),
                            one_after_another(lopsided_bytes(whole_part, 3), incompressible_bytes(3001)),
                            lopsided_bytes(whole_segment + 700, 8)};
  for (const u64 size : {255, 511, 512, 513, 576, 577, 2047, 2048, 2050, 2079, 2081})
    inputs.push_back(lopsided_bytes(size, 2, size));
  std::mt19937_64 random(4 * test_scale());
  for (u64 k = 0; k < by_backend(20, 4, 100) * test_scale(); ++k)
    inputs.push_back(lopsided_bytes(random() % by_backend(40'000, 9000, 300'000), 1 + k % 8, k));
  for (const Codec codec : own_codecs) {
    expect_chunks_hold(Device::cpu(), codec, chunks_of(device(), codec, inputs), inputs);
    expect_chunks_hold(device(), codec, chunks_of(Device::cpu(), codec, inputs), inputs);
  }
}

TEST_P(EntropyChunks, ComeCloseToTheEntropy) {
  const Block input = lopsided_bytes(whole_part, 6);
  double least_bytes = 0;
  for (const u32 count : count_symbols<u8>(input, 256))
    least_bytes += count == 0 ? 0 : count * std::log2(double{whole_part} / count) / 8;
  for (const Codec codec : own_codecs)
    EXPECT_LT(chunks_of(device(), codec, {input})[0].size(), 1.05 * least_bytes);
}

TEST_P(EntropyChunks, StoreWhatDoesNotShrink) {
  const Block noise = incompressible_bytes(whole_part + 1);
  const Block mixed = one_after_another(Block(whole_part, 0), incompressible_bytes(2000));
  for (const Codec codec : own_codecs) {
    const std::vector<Block> chunks = chunks_of(device(), codec, {noise, mixed});
    EXPECT_EQ(chunks[0].size(), encoded_bound(codec, noise.size()));
    EXPECT_TRUE(std::equal(noise.begin(), noise.end(), &chunks[0][first_model_byte]));
    EXPECT_NE(first_segment_of(chunks[1]).stream_words(0), 0);
    EXPECT_EQ(first_segment_of(chunks[1]).stream_words(1), 0);
  }
}

TEST_P(EntropyChunks, NameTheirFaults) {
  const Block input = lopsided_bytes(1000, 2);
  for (const Codec codec : own_codecs) {
    const Block chunk = chunks_of(Device::cpu(), codec, {input})[0];
    std::vector<ChunkCase> cases;
    Texts causes;
    const auto expect = [&](const char* cause, const Block& bytes, u64 capacity) {
      cases.push_back({bytes, capacity});
      causes.emplace_back(cause);
    };
    const auto expect_flipped = [&](const char* cause, u64 byte, u8 bits) {
      Block changed = chunk;
      changed[byte] ^= bits;
      expect(cause, changed, input.size());
    };
    constexpr const char* damaged = "the stream is damaged";
    constexpr const char* cut_short = "the stream is cut short";
    expect("the output is too small", chunk, input.size() - 1);
    expect("other bytes follow the stream", one_after_another(chunk, {0}), input.size());
    for (const u64 size : {u64{0}, u64{11}, u64{23}, chunk.size() - 1})
      expect(cut_short, {chunk.data(), chunk.data() + size}, input.size());
    expect_flipped(damaged, 2, 'r' ^ 'h');
    expect_flipped(damaged, 3, 3);                       // the version
    expect_flipped(cut_short, 11, 0x80);                 // the size
    expect_flipped(damaged, chunk_header_bytes + 3, 1);  // the model's size
    expect_flipped(damaged, first_model_byte - 1, 1);    // a stream for a part that is not there
    expect_flipped(damaged, first_model_byte, 1);        // the least weight
    expect_flipped(damaged, first_model_byte + 1, 32);   // the width of weights
    expect_flipped("a checksum does not match", chunk.size() - 1, 1);
    const std::vector<Coded> decoded = decoded_on(device(), codec, cases);
    for (u64 k = 0; k < cases.size(); ++k) EXPECT_EQ(decoded[k].cause, causes[k]) << k;
  }
}

// A GPU deals the segments of few chunks out to several blocks.
TEST_P(EntropyChunks, NameTheFirstFaultAmongTheirSegments) {
  const Block input = one_after_another(incompressible_bytes(2 * whole_segment), lopsided_bytes(900, 3));
  const u64 stored_segment = zf::segments::Segment{whole_segment}.size();
  for (const Codec codec : own_codecs) {
    const Block chunk = chunks_of(Device::cpu(), codec, {input})[0];
    const auto flipped = [](Block bytes, u64 byte) {
      bytes[byte] ^= 1;
      return bytes;
    };
    const Block last_damaged = flipped(chunk, first_model_byte + 2 * stored_segment);
    const Block second_wrong = flipped(last_damaged, first_model_byte + stored_segment);
    std::vector<ChunkCase> cases{{chunk, input.size()},
                                 {one_after_another(last_damaged, {0}), input.size()},
                                 {second_wrong, input.size()}};
    // Among so many, each chunk gets two blocks for its three segments.
    for (const u64 count : {3, 1500}) {
      cases.resize(count);
      const std::vector<Coded> decoded = decoded_on(device(), codec, cases);
      EXPECT_TRUE(!decoded[0].error && decoded[0].bytes == input) << count;
      EXPECT_EQ(decoded[1].cause, "the stream is damaged") << count;
      EXPECT_EQ(decoded[2].cause, "a checksum does not match") << count;
    }
  }
}

TEST_P(EntropyChunks, RefuseAByteThatHasAllTheSlots) {
  Block chunk = chunks_of(Device::cpu(), Codec::rans, {Block(1000, 0)})[0];
  Weights frequencies(256);
  frequencies[0] = 4096;
  const Bytes model = pack_weights(frequencies);
  const u8* streams = &chunk[u64{4} * first_segment_of(chunk).place_of(0) + chunk_header_bytes];
  Block changed(chunk.data(), &chunk[first_model_byte]);
  store_at<u32>(&changed[chunk_header_bytes], model.size() / 4);
  changed.insert(changed.end(), model.begin(), model.end());
  // With that model no state ever changes.
  changed = one_after_another(changed, block_of(Values(32, 1 << 24), 8));
  ASSERT_EQ(&chunk.back() + 1 - streams, 32 * 8 + 4);
  changed.insert(changed.end(), chunk.end() - 4, chunk.end());
  EXPECT_EQ(decoded_on(device(), Codec::rans, {{changed, 1000}})[0].cause, "the stream is damaged");
}

TEST_P(EntropyChunks, DamageIsRefusedAsOnTheCpuOrChangesNothing) {
  std::mt19937_64 random(5 * test_scale());
  const std::vector<Block> inputs{lopsided_bytes(700, 2), lopsided_bytes(2100, 7), Block(600, 'x')};
  for (const Codec codec : own_codecs) {
    const std::vector<Block> chunks = chunks_of(Device::cpu(), codec, inputs);
    std::vector<ChunkCase> cases;
    for (u64 k = 0; k < by_backend(300, 45, 3000) * test_scale(); ++k) {
      Block chunk = chunks[k % inputs.size()];
      // Half of the damage is near the start, where the headers and the model are.
      const u64 reach = k % 2 == 0 ? chunk.size() : std::min<u64>(chunk.size(), 120);
      for (u64 flips = 1 + random() % 2; flips > 0; --flips) chunk[random() % reach] ^= 1 << random() % 8;
      cases.push_back({chunk, inputs[k % inputs.size()].size()});
    }
    const std::vector<Coded> decoded = decoded_on(device(), codec, cases);
    const std::vector<Coded> on_cpu = decoded_on(Device::cpu(), codec, cases);
    for (u64 k = 0; k < cases.size(); ++k) {
      EXPECT_EQ(decoded[k].cause, on_cpu[k].cause) << k;
      EXPECT_TRUE(decoded[k].error || decoded[k].bytes == inputs[k % inputs.size()]) << k;
    }
  }
}

// A segment of one byte, and then a coded part and a stored one that needs padding.
Block golden_chunk_bytes() {
  Block bytes(whole_segment + whole_part + 37, 'z');
  for (u64 k = whole_segment; k < bytes.size(); k += k < whole_segment + whole_part ? 1 + k % 61 : 1)
    bytes[k] = k * k >> 3;
  return bytes;
}

std::filesystem::path golden_chunk_file(Codec codec) {
  return codec == Codec::rans ? ZIPFLOW_ROOT "/tests/golden/version-1.rans"
                              : ZIPFLOW_ROOT "/tests/golden/version-1.huffman";
}

using GoldenChunks = BackendTest;
// Not on a real GPU, whose tests need no source tree.
INSTANTIATE_TEST_SUITE_P(Cpu, GoldenChunks, ::testing::Values(Backend::cpu));
INSTANTIATE_TEST_SUITE_P(Emulator, GoldenChunks, ::testing::Values(Backend::emulator));

TEST_P(GoldenChunks, Decode) {
  for (const Codec codec : own_codecs) {
    std::ifstream file(golden_chunk_file(codec), std::ios::binary);
    const Block chunk{std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>()};
    expect_chunks_hold(device(), codec, {chunk}, {golden_chunk_bytes()});
  }
}

}  // namespace
}  // namespace zipflow::testing
