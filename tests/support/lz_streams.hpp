// For tests of the byte-aligned formats: data, sequences of every shape, and batches with what they must
// give.
#pragma once

#include <fstream>

#include "codecs/byte_codec.hpp"
#include "support/chunks.hpp"
#include "support/patterns.hpp"

namespace zipflow::testing::lz_streams {

inline Block bytes_of(std::string_view text) { return {text.begin(), text.end()}; }
inline Block noise(u64 size, u64 seed = 0) { return bytes_of(noise_bytes(size, seed)); }

inline Block joined(std::initializer_list<Block> parts) {
  Block all;
  for (const Block& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

inline Block little_endian(u64 value, u32 width) { return block_of({value}, width); }

inline Block cut(Block bytes, u64 size) {
  bytes.resize(size);
  return bytes;
}

inline Block flipped(Block bytes, u64 index, u8 bits = 1) {
  bytes.at(index) ^= bits;
  return bytes;
}

// Rows of a table, with near and far repeats.
inline Block rows_of_text(u64 size) {
  const std::array words{"furiously", "even", "deposits", "TRUCK", "DELIVER IN PERSON", "nag", "ironic"};
  Random random(size);
  std::string text;
  while (text.size() < size) {
    text += fmt::format("{}|{}|1996-0{}-1{}|1996-0{}-2{}|{} {}|\n", text.size() / 200, random.below(100000),
                        random.below(9), random.below(9), random.below(9), random.below(9),
                        random.pick(words), random.pick(words));
  }
  return bytes_of(text.substr(0, size));
}

// Made data, and the start of each outside file that is there.
inline std::vector<Block> corpus(u64 size) {
  std::vector<Block> all{{}, rows_of_text(size), noise(size), Block(size, 7)};
  all.push_back(block_of(values_of(size / 8, [](u64, u64 noise) { return noise % 10000; }), 8));
  for (const char* name : {"alice29.txt", "fireworks.jpeg", "geo.protodata", "kppkn.gtb"}) {
    std::ifstream file(fmt::format("{}/../shared/data/bytes/{}", ZIPFLOW_ROOT, name), std::ios::binary);
    Block bytes(size);
    file.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(size));
    if (file.gcount() != 0) all.push_back(cut(bytes, file.gcount()));
  }
  return all;
}

struct Step {
  Block literals;
  u64 match_size = 0;
  u64 distance = 0;
};

inline Block result_of(const std::vector<Step>& steps) {
  Block bytes;
  for (const Step& step : steps) {
    bytes.insert(bytes.end(), step.literals.begin(), step.literals.end());
    for (u64 k = 0; k < step.match_size; ++k) bytes.push_back(bytes[bytes.size() - step.distance]);
  }
  return bytes;
}

// Sizes and distances gather around those at which a decoder changes its way, in a mix that follows the seed.
inline std::vector<Step> random_steps(u64 seed, u64 size, u64 least_match) {
  Random random(seed);
  const u64 rarity = u64{1} << random.below(7);
  const auto near_one_of = [&](std::initializer_list<u64> marks) {
    return random.pick(marks) + random.below(5);
  };
  const auto length = [&] {
    if (!random.one_in(rarity)) return random.below(2) * random.below(8);
    return near_one_of({0, 13, 30, 58, 126, 140, 253, 268, 510, 1100});
  };
  std::vector<Step> steps;
  for (u64 made = 0; made < size; made += steps.back().match_size) {
    const u64 literal_size = std::max<u64>(length(), made == 0 ? 1 : 0);
    made += literal_size;
    const u64 distance = random.one_in(4) ? 1 + random.below(made)
                                          : near_one_of({1, 1, 6, 30, 126, 254, 510, 894, 1022, 2046});
    steps.push_back({noise(literal_size, random.next()), least_match + length(),
                     std::min({distance, made, u64{0xffff}})});
  }
  return steps;
}

inline Block damaged_copy(Block stream, Random& random) {
  if (random.one_in(8)) return cut(stream, random.below(stream.size()));
  const std::array<u8, 4> values{0, 0xff, static_cast<u8>(random.next()), static_cast<u8>(random.next())};
  for (u64 left = 1 + random.below(2); left != 0; --left)
    stream[random.below(random.one_in(4) ? std::min<u64>(stream.size(), 24) : stream.size())] =
        random.pick(values);
  return stream;
}

// Streams that are decoded together when the batch goes.
class Batch {
 public:
  Batch(Device device, Codec codec) : device_(device), codec_(codec) {}
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  ~Batch() {
    const std::vector<Coded> results = decoded_on(device_, codec_, cases_);
    for (u64 k = 0; k < results.size(); ++k) {
      EXPECT_EQ(results[k].cause, wanted_[k].cause) << "chunk " << k;
      EXPECT_TRUE(results[k].bytes == wanted_[k].bytes) << "chunk " << k;
    }
  }

  void gives(const Block& stream, const Block& bytes, u64 spare = 0) {
    cases_.push_back({stream, bytes.size() + spare});
    wanted_.push_back({.bytes = bytes});
  }

  void refuses(const Block& stream, Cause cause, u64 capacity = 1000) {
    cases_.push_back({stream, capacity});
    wanted_.push_back({.cause = detail::result_of({cause}).cause});
  }

  // Returns what that is.
  const Coded& gives_as_the_cpu(const Block& stream, u64 capacity) {
    cases_.push_back({stream, capacity});
    return wanted_.emplace_back(decoded_on(Device(), codec_, {cases_.back()})[0]);
  }

 private:
  Device device_;
  Codec codec_;
  std::vector<ChunkCase> cases_;
  std::vector<Coded> wanted_;
};

}  // namespace zipflow::testing::lz_streams
