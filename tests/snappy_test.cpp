// The decoders of raw and framed Snappy, and the CPU's encoders, against the library and hand-made streams.
#include <snappy.h>

#include "support/lz_streams.hpp"

namespace zipflow::testing::lz_streams::snappy_streams {
namespace {

class Snappy : public BackendTest {};
ZIPFLOW_ON_EVERY_BACKEND(Snappy);

Block preamble(u64 size) {
  Block bytes;
  for (; size >= 0x80; size >>= 7) bytes.push_back(size | 0x80);
  bytes.push_back(size);
  return bytes;
}

// `width` bytes after the tag hold the length.
Block literal(const Block& bytes, u32 width = 0) {
  const u64 length = bytes.size() - 1;
  if (width == 0) return joined({{static_cast<u8>(length << 2)}, bytes});
  return joined({cut(little_endian((59 + width) << 2 | length << 8, 8), 1 + width), bytes});
}

// `width` bytes after the tag hold the distance.
Block copy(u64 size, u64 distance, u32 width = 2) {
  if (width == 1)
    return {static_cast<u8>(1 | (size - 4) << 2 | distance >> 8 << 5), static_cast<u8>(distance)};
  return cut(little_endian((width == 2 ? 2 : 3) | (size - 1) << 2 | distance << 8, 8), 1 + width);
}

// Some elements take a wider form than they need.
Block stream_from(const std::vector<Step>& steps, Random random) {
  Block stream = preamble(result_of(steps).size());
  const auto append = [&](const Block& element) {
    stream.insert(stream.end(), element.begin(), element.end());
  };
  for (const auto& [literals, match_size, distance] : steps) {
    if (!literals.empty()) {
      const u32 least = literals.size() <= 60 ? 0 : divide_up(std::bit_width(literals.size() - 1), 8);
      append(literal(literals, random.one_in(40) ? least + random.below(5 - least) : least));
    }
    for (u64 done = 0; done < match_size; done += 64) {
      const u64 size = std::min<u64>(match_size - done, 64);
      const bool may_be_short = size >= 4 && size <= 11 && distance < 2048;
      append(copy(size, distance, random.one_in(8) ? 4 : 2 - (may_be_short ? random.below(2) : 0)));
    }
  }
  return stream;
}

Block library_stream(const Block& raw) {
  std::string stream;
  snappy::Compress(reinterpret_cast<const char*>(raw.data()), raw.size(), &stream);
  return bytes_of(stream);
}

std::optional<Block> library_reads(const Block& stream) {
  const char* bytes = reinterpret_cast<const char*>(stream.data());
  std::string raw;
  if (!snappy::IsValidCompressedBuffer(bytes, stream.size())) return std::nullopt;
  snappy::Uncompress(bytes, stream.size(), &raw);
  return bytes_of(raw);
}

Block chunk(u8 type, const Block& body) { return joined({little_endian(type | body.size() << 8, 4), body}); }
Block identifier() { return chunk(0xff, bytes_of("sNaPpY")); }

Block checksum(const Block& raw) {
  u32 crc = ~0U;
  for (const u8 byte : raw) {
    crc ^= byte;
    for (u32 bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0x82f63b78;
  }
  return little_endian(std::rotr(~crc, 15) + 0xa282ead8, 4);
}

Block compressed(const Block& raw) { return chunk(0, joined({checksum(raw), library_stream(raw)})); }
Block stored(const Block& raw) { return chunk(1, joined({checksum(raw), raw})); }

TEST_P(Snappy, ReadsTheLibrarysStreams) {
  Batch batch(device(), Codec::snappy_raw);
  for (const Block& raw : corpus(by_backend(150000, 8000, 150000))) batch.gives(library_stream(raw), raw);
}

TEST_P(Snappy, ReadsElementsOfEveryShape) {
  Batch batch(device(), Codec::snappy_raw);
  for (u64 seed = 0; seed < by_backend(100, 20, 1000) * test_scale(); ++seed) {
    const std::vector<Step> steps = random_steps(seed, 4000, 1);
    const Block stream = stream_from(steps, Random(seed));
    EXPECT_TRUE(library_reads(stream) == result_of(steps)) << seed;
    batch.gives(stream, result_of(steps), seed % 3 * 40);
  }
  const Block far = noise(70000);
  batch.gives(joined({preamble(70074), literal(far, 3), copy(64, 70000, 4), copy(10, 70064, 4)}),
              joined({far, cut(far, 64), cut(far, 10)}));
  Block densest = preamble(1000);
  for (const u8 byte : noise(1000)) densest.insert(densest.end(), {0, byte});
  batch.gives(densest, noise(1000));
  batch.gives({0x81, 0x80, 0x80, 0x80, 0, 0, 'a'}, {'a'});
}

TEST_P(Snappy, NamesWhatIsWrongWithAStream) {
  Batch batch(device(), Codec::snappy_raw);
  const Block start = literal(noise(10));
  const Block stream = joined({preamble(200), start, copy(60, 3, 4), literal(noise(126), 2), copy(4, 9, 1)});
  for (u64 size = 0; size < stream.size(); size += size < 22 || size > 140 ? 1 : 60)
    batch.refuses(cut(stream, size), Cause::cut_short);
  batch.refuses(stream, Cause::too_small, 199);
  for (const u32 width : {1, 2, 4}) {
    for (const u64 distance : {0, 11})
      batch.refuses(joined({preamble(14), start, copy(4, distance, width)}), Cause::damaged);
  }
  batch.refuses(joined({preamble(14), start, copy(4, 0xffffffff, 4)}), Cause::damaged);
  for (const u64 capacity : {13, 14})
    batch.refuses(joined({preamble(13), start, copy(4, 1)}), Cause::damaged, capacity);
  batch.refuses(joined({preamble(0xffffffff), start}), Cause::cut_short);
  batch.refuses(joined({preamble(u64{1} << 32), start}), Cause::damaged);
  batch.refuses({0x80, 0x80, 0x80, 0x80, 0x80, 0}, Cause::damaged);
  batch.refuses(joined({preamble(20), start, {0xfc, 0xfe, 0xff, 0xff, 0xff}, start}), Cause::cut_short);
}

TEST_P(Snappy, ReadsChunksOfEveryType) {
  Batch batch(device(), Codec::snappy_framed);
  const Block text = rows_of_text(1501);
  const Block largest(65536, 1);
  batch.gives(identifier(), {});
  batch.gives(joined({identifier(), compressed({}), stored({}), chunk(0xfe, {})}), {});
  batch.gives(joined({identifier(), chunk(0x80, noise(3)), compressed(text), chunk(0xfe, noise(70000)),
                      identifier(), stored(text), chunk(0xfd, {}), compressed(text)}),
              joined({text, text, text}));
  batch.gives(joined({identifier(), stored(largest)}), largest);
  // RFC 3720 gives the CRC of 32 zeros as 0x8a9136aa.
  batch.gives(joined({identifier(), chunk(1, joined({little_endian(0x0fd7fffa, 4), Block(32)}))}), Block(32));
}

TEST_P(Snappy, NamesWhatIsWrongWithAChunk) {
  Batch batch(device(), Codec::snappy_framed);
  const Block text = rows_of_text(20);
  const auto framed = [](const Block& chunks) { return joined({identifier(), chunks}); };
  for (const Block& sound : {compressed(text), stored(text)}) {
    for (const u64 size : {u64{1}, u64{4}, sound.size() - 1})
      batch.refuses(framed(cut(sound, size)), Cause::cut_short);
    batch.refuses(framed(flipped(sound, 4)), Cause::wrong_checksum);
    batch.refuses(framed(flipped(sound, 12)), Cause::wrong_checksum);
    batch.refuses(framed(sound), Cause::too_small, 19);
    batch.refuses(sound, Cause::damaged);
  }
  batch.refuses({}, Cause::cut_short);
  batch.refuses(flipped(identifier(), 9), Cause::damaged);
  batch.refuses(framed(chunk(0xff, bytes_of("sNaPpY!"))), Cause::damaged);
  for (const u8 type : {0x00, 0x01, 0x02, 0x7f}) batch.refuses(framed(chunk(type, Block(3))), Cause::damaged);
  batch.refuses(framed(stored(Block(65537))), Cause::damaged, 70000);
  batch.refuses(framed(compressed(Block(65537))), Cause::damaged, 70000);
  const Block reaching_back = chunk(0, joined({checksum(text), preamble(20), copy(20, 20)}));
  batch.refuses(framed(joined({stored(text), reaching_back})), Cause::damaged);
}

TEST_P(Snappy, AgreesOnDamagedStreams) {
  Batch streams(device(), Codec::snappy_raw);
  Batch frames(device(), Codec::snappy_framed);
  for (u64 seed = 0; seed < by_backend(150, 40, 1000) * test_scale(); ++seed) {
    Random random(seed);
    const std::vector<Step> steps = random_steps(seed, 800, 1);
    const Block raw = result_of(steps);
    const u64 capacity = random.one_in(4) ? random.below(raw.size()) : raw.size() + random.below(2) * 500;
    const Block stream = damaged_copy(stream_from(steps, random), random);
    const Coded& coded = streams.gives_as_the_cpu(stream, capacity);
    const std::optional<Block> reference = library_reads(stream);
    EXPECT_EQ(!coded.error, reference && reference->size() <= capacity) << seed;
    EXPECT_TRUE(coded.error || coded.bytes == reference) << seed;
    frames.gives_as_the_cpu(damaged_copy(joined({identifier(), stored(noise(9)), compressed(raw)}), random),
                            capacity + 9);
  }
}

TEST(SnappyOnTheCpu, WritesWhatTheLibraryDoes) {
  for (const Block& raw : corpus(70000)) {
    Block framed = identifier();
    for (u64 start = 0; start < raw.size(); start += 65536) {
      const Block part(&raw[start], raw.data() + std::min<u64>(raw.size(), start + 65536));
      framed = joined({framed, library_stream(part).size() < part.size() ? compressed(part) : stored(part)});
    }
    for (const auto& [codec, stream] :
         {std::pair(Codec::snappy_raw, library_stream(raw)), std::pair(Codec::snappy_framed, framed)}) {
      const auto coded = encoded_on(
          {}, codec,
          {{raw, encoded_bound(codec, raw.size())}, {raw, stream.size()}, {raw, stream.size() - 1}});
      EXPECT_TRUE(coded[0].bytes == stream && coded[1].bytes == stream);
      EXPECT_EQ(coded[2].error, ErrorCode::too_small);
    }
  }
}

}  // namespace
}  // namespace zipflow::testing::lz_streams::snappy_streams
