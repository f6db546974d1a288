#include "support/chunks.hpp"

namespace zipflow::testing {
namespace {

std::vector<Coded> coded_on(const CodecOptions& options, Codec codec, const std::vector<ChunkCase>& cases,
                            decltype(encode_chunks) code) {
  constexpr u64 offsets = 16;
  std::deque<PlacedBytes> buffers;
  std::vector<ByteChunk> chunks;
  for (const ChunkCase& one : cases) {
    const u64 k = chunks.size();
    chunks.push_back({buffers.emplace_back(options.device, one.input, k % offsets).span(),
                      buffers.emplace_back(options.device, one.capacity, 5 * k % offsets).span()});
  }
  const ChunkResults results = code(codec, chunks, options);
  std::vector<Coded> all;
  for (const ChunkResult& result : results.wait())
    all.push_back({result.error, result.cause,
                   PlacedBytes::read_from(options.device, chunks[all.size()].output.first(result.size))});
  return all;
}

}  // namespace

std::vector<ChunkCase> to_encode(Codec codec, const std::vector<Block>& raws) {
  std::vector<ChunkCase> cases;
  cases.reserve(raws.size());
  for (const Block& raw : raws) cases.push_back({raw, encoded_bound(codec, raw.size())});
  return cases;
}

std::vector<ChunkCase> to_decode(const std::vector<Coded>& encoded, const std::vector<Block>& raws) {
  std::vector<ChunkCase> cases;
  cases.reserve(raws.size());
  for (const Block& raw : raws) cases.push_back({encoded[cases.size()].bytes, raw.size()});
  return cases;
}

std::vector<Coded> decoded_on(Device device, Codec codec, const std::vector<ChunkCase>& cases) {
  return coded_on({.device = device}, codec, cases, decode_chunks);
}

std::vector<Coded> encoded_on(Device device, Codec codec, const std::vector<ChunkCase>& cases,
                              std::optional<int> level) {
  return encoded_with({.device = device, .level = level}, codec, cases);
}

std::vector<Coded> encoded_with(const CodecOptions& options, Codec codec,
                                const std::vector<ChunkCase>& cases) {
  return coded_on(options, codec, cases, encode_chunks);
}

Block wordy_bytes(u64 size, u64 seed) {
  constexpr std::array<std::string_view, 8> words{"the ", "chunks ", "of ",     "a batch ",
                                                  "are ", "coded ",  "alone, ", "in waves. "};
  std::mt19937_64 random(seed);
  Block bytes;
  while (bytes.size() < size) {
    const std::string_view word = words[random() % words.size()];
    bytes.insert(bytes.end(), word.begin(), word.end());
  }
  bytes.resize(size);
  return bytes;
}

Block noisy_bytes(u64 size, u64 seed) {
  Block bytes(size);
  std::ranges::generate(bytes, std::mt19937_64(seed));
  return bytes;
}

u64 fail_each_call(FakeGpu& gpu, const std::function<void()>& work) {
  for (u64 nth = 1, failures = 0;; ++nth) {
    gpu.failing_call = gpu.counters.calls + nth;
    const std::optional<Error> error = error_of(work);
    if (std::exchange(gpu.failing_call, 0) > gpu.counters.calls) {
      EXPECT_FALSE(error) << error->what();
      return failures;
    }
    if (!error) continue;
    EXPECT_EQ(error->code(), gpu.failure) << error->what();
    ++failures;
  }
}

}  // namespace zipflow::testing
