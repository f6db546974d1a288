// Inputs for encoders that look for matches, and the checks that hold for all of them.
#pragma once

#include "support/chunks.hpp"
#include "support/patterns.hpp"

namespace zipflow::testing {

// Literals below `alphabet`, and copies of earlier bytes.
class Repeats {
 public:
  explicit Repeats(u64 seed, u64 alphabet = 256) : random_(seed), alphabet_(alphabet) {}

  Repeats& literals(u64 count) {
    for (u64 k = 0; k < count; ++k) bytes_.push_back(static_cast<u8>(random_.below(alphabet_)));
    return *this;
  }
  Repeats& copy(u64 count, u64 distance) {
    for (u64 k = 0; k < count; ++k) bytes_.push_back(u8{bytes_[bytes_.size() - distance]});
    return *this;
  }
  const Block& bytes() const { return bytes_; }

 private:
  Random random_;
  u64 alphabet_;
  Block bytes_;
};

// The alphabet, and the scales of the sizes and distances, differ from seed to seed. Some distances recur.
inline Block random_repeats(u64 most_size, u64 seed) {
  Random random(seed);
  const auto any_scale = [&](u64 most_bits) { return u64{1} << random.below(most_bits + 1); };
  const u64 size = 1 + random.below(most_size);
  const u64 literal_scale = any_scale(10);
  const u64 copy_scale = 4 * any_scale(8);
  const u64 distance_scale = 2 * any_scale(16);
  Repeats repeats(random.next(), 1 + random.below(any_scale(8)));
  repeats.literals(1);
  std::array<u64, 4> distances{1, 1, 1, 1};
  while (repeats.bytes().size() < size) {
    repeats.literals(random.below(literal_scale));
    u64& distance = distances[random.below(distances.size())];
    if (random.one_in(3)) distance = 1 + random.below(std::min<u64>(distance_scale, repeats.bytes().size()));
    repeats.copy(random.below(copy_scale), distance);
  }
  return {repeats.bytes().begin(), repeats.bytes().begin() + static_cast<std::ptrdiff_t>(size)};
}

// Rows of numbers and words, as in a delimited file.
inline Block delimited_rows(u64 size) {
  std::string text;
  for (u64 row = 0; text.size() < size; ++row) {
    text += fmt::format("{}|{}|1995-{:02}-{:02}|{}\n", row / 4, mix(row) % 2000, 1 + mix(row + 1) % 12,
                        1 + mix(~row) % 28, text_pattern("sentences").text(row, mix(row)));
  }
  return {text.begin(), text.begin() + static_cast<std::ptrdiff_t>(size)};
}

// Each is encoded within its bound, and the CPU must decode it again.
inline std::vector<Block> checked_streams(Device device, Codec codec, const std::vector<Block>& inputs) {
  std::vector<ChunkCase> cases;
  cases.reserve(inputs.size());
  for (const Block& input : inputs) cases.push_back({input, encoded_bound(codec, input.size())});
  std::vector<Block> streams;
  for (Coded& coded : encoded_on(device, codec, cases)) {
    EXPECT_FALSE(coded.error) << "input " << streams.size() << ": " << coded.cause;
    cases[streams.size()] = {coded.bytes, inputs[streams.size()].size()};
    streams.push_back(std::move(coded.bytes));
  }
  const std::vector<Coded> decoded = decoded_on(Device::cpu(), codec, cases);
  for (u64 k = 0; k < inputs.size(); ++k)
    EXPECT_TRUE(!decoded[k].error && decoded[k].bytes == inputs[k])
        << "input " << k << ": " << decoded[k].cause;
  return streams;
}

// The copies of a batch differ in their alignment, and in the order of their lanes in the emulator.
inline void expect_one_stream_wherever_it_fits(Device device, Codec codec, const Block& input) {
  constexpr u64 alignments = 8;
  const Block stream = checked_streams(device, codec, {input})[0];
  std::vector<ChunkCase> cases(alignments, {input, stream.size()});
  for (const u64 capacity : {stream.size() - 1, stream.size() / 2}) cases.push_back({input, capacity});
  const std::vector<Coded> coded = encoded_on(device, codec, cases);
  for (u64 k = 0; k < cases.size(); ++k)
    EXPECT_TRUE(k < alignments ? coded[k].bytes == stream : coded[k].error == ErrorCode::too_small)
        << "case " << k;
}

}  // namespace zipflow::testing
