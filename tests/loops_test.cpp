// The library's side of a recompiled loop, with its real kernels. tests/llvm has the pass, and whole
// programs.
#include <lz4.h>
#include <snappy-c.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>

#include "loops/loop.hpp"
#include "support/chunks.hpp"
#include "support/zstd_frames.hpp"

namespace zipflow::testing {
namespace {

using detail::loops::Answer;
using detail::loops::Loop;
using detail::loops::Range;

constexpr detail::loops::Thresholds no_thresholds{0, 0, 0};
constexpr std::array loop_codecs{Codec::lz4_block, Codec::snappy_raw, Codec::zstd, Codec::zlib};
u64 library_calls = 0;

template <auto decoder>
struct Counted;
template <class Result, class... Arguments, Result (*decoder)(Arguments...)>
struct Counted<decoder> {
  static Result call(Arguments... arguments) { return ++library_calls, decoder(arguments...); }
};

detail::loops::Call library_call(Codec codec, const Block& input, u8* output, u64 capacity) {
  using Decoder = void (*)();
  const auto decoder = codec == Codec::lz4_block
                           ? reinterpret_cast<Decoder>(Counted<LZ4_decompress_safe>::call)
                       : codec == Codec::zstd ? reinterpret_cast<Decoder>(Counted<ZSTD_decompress>::call)
                       : codec == Codec::zlib ? reinterpret_cast<Decoder>(Counted<uncompress>::call)
                                              : reinterpret_cast<Decoder>(Counted<snappy_uncompress>::call);
  return {codec, decoder, input.data(), input.size(), output, capacity};
}

// With no checksum, so that damage reaches the decoder.
Block library_chunk(Codec codec, const Block& raw) {
  Block chunk(2 * raw.size() + 100);
  if (codec != Codec::zstd) return encoded_on(Device::cpu(), codec, {{raw, chunk.size()}})[0].bytes;
  chunk.resize(ZSTD_compress(chunk.data(), chunk.size(), raw.data(), raw.size(), raw.size() < 1000 ? 19 : 3));
  return chunk;
}

i32 copy_on_card(void* to, const void* from, u64 bytes, i32, Stream stream) try {
  detail::Gpu& gpu = detail::Card::open(0)->gpu();
  gpu.copy(to, from, bytes, stream);
  gpu.finish_stream(stream);
  return 0;
} catch (const Error&) {
  return 1;
}

// Each chunk's answer, and then the buffer.
struct Seen {
  std::vector<std::pair<i64, u64>> answers;
  Block buffer;

  // A call of libzstd that fails may leave bytes of its own uninitialised memory.
  void blank_refused_zstd(const std::vector<ChunkCase>& cases) {
    for (u64 k = 0, start = 0; k < cases.size(); start += cases[k++].capacity) {
      if (answers[k].first < 0) std::fill_n(buffer.data() + start, cases[k].capacity, 0);
    }
  }

  bool operator==(const Seen&) const = default;
};

Seen seen_plainly(Codec codec, const std::vector<ChunkCase>& cases) {
  Seen seen;
  for (const auto& [input, capacity] : cases) {
    const u64 start = seen.buffer.size();
    seen.buffer.resize(start + capacity, 0xee);
    const Answer answer = library_call(codec, input, seen.buffer.data() + start, capacity).run();
    seen.answers.emplace_back(answer.returned, answer.size);
  }
  return seen;
}

// As the pass writes it. Gives the copy's status.
i32 run_recompiled(Codec codec, const std::vector<ChunkCase>& cases, std::span<u8> target, Seen& seen) {
  library_calls = 0;
  Block host(target.size(), 0xee);
  Loop loop(no_thresholds);
  EXPECT_TRUE(loop.wants_list(false));
  for (const auto& [input, capacity] : cases) EXPECT_TRUE(loop.list(codec, input, capacity));
  loop.decode_listed();
  u8* place = host.data();
  for (const auto& [input, capacity] : cases) {
    const Answer answer =
        loop.decode(library_call(codec, input, std::exchange(place, place + capacity), capacity));
    seen.answers.emplace_back(answer.returned, answer.size);
  }
  loop.leave();
  return loop.copy({copy_on_card, target.data(), host.data(), host.size(), 1, nullptr});
}

std::vector<ChunkCase> sound_cases(Codec codec, u64 count, u64 size) {
  std::vector<ChunkCase> cases;
  cases.reserve(count);
  for (u64 k = 0; k < count; ++k) cases.push_back({library_chunk(codec, wordy_bytes(size + k, k)), size + k});
  return cases;
}

class RecompiledLoops : public BackendTest {
 protected:
  static Verdict act_as_the_library(Codec codec, const std::vector<ChunkCase>& cases) {
    Seen expected = seen_plainly(codec, cases);
    const PlacedBytes target(device(), expected.buffer.size());
    Seen seen;
    if (run_recompiled(codec, cases, target.bytes(), seen) != 0) return Verdict(false) << "the copy failed";
    seen.buffer = target.read();
    if (codec == Codec::zstd) {
      for (Seen* each : {&seen, &expected}) each->blank_refused_zstd(cases);
    }
    const u64 first = std::ranges::mismatch(seen.answers, expected.answers).in1 - seen.answers.begin();
    return Verdict(seen == expected) << codec_name(codec) << ": the first " << first
                                     << " answers agree, and then "
                                     << ::testing::PrintToString(first < cases.size() ? cases[first].input
                                                                                      : Block());
  }
};

TEST_P(RecompiledLoops, NeedNoLibraryForSoundChunks) {
  if (GetParam() == Backend::emulator) detail::Card::open(0)->piece_sizes.smallest = 200;
  for (const Codec codec : loop_codecs) {
    EXPECT_TRUE(
        act_as_the_library(codec, sound_cases(codec, by_backend(0, 12, 500), by_backend(0, 700, 60'000))));
    EXPECT_EQ(library_calls, 0U) << codec_name(codec);
  }
}

TEST_P(RecompiledLoops, TakeNoDamagedChunkThatTheLibraryRefuses) {
  std::mt19937_64 random(test_scale());
  for (const Codec codec : loop_codecs) {
    const std::vector<ChunkCase> sound = sound_cases(codec, 8, 300);
    std::vector<ChunkCase> cases;
    for (u64 k = 0; k < by_backend(0, 150, 20'000) * test_scale(); ++k) {
      auto& [input, capacity] = cases.emplace_back(sound[k % sound.size()]);
      // Most rules are about a chunk's start and its end.
      const u64 depth = random() % (k % 3 == 0 ? input.size() : 16);
      u8& victim = input[k % 3 == 1 ? depth : input.size() - 1 - depth];
      if (k % 7 < 5) victim ^= k % 2 == 0 ? 1 << random() % 8 : random();
      if (k % 7 == 5) input.resize(input.size() + random() % 9 - 4);
      capacity += k % 5 == 0 ? random() % 40 - 4 : 0;
    }
    EXPECT_TRUE(act_as_the_library(codec, cases));
  }
}

TEST_P(RecompiledLoops, KeepTheRulesForTheEndOfAnLz4Block) {
  std::vector<ChunkCase> lawful;
  std::vector<ChunkCase> all;
  for (const u32 sequences : {1, 20}) {
    for (u8 match = 4; match < 10; ++match) {
      for (u8 literals = 0; literals < 10; ++literals) {
        Block block;
        for (u32 k = 0; k < sequences; ++k)
          block.insert(block.end(), {static_cast<u8>(0x10 + match - 4), 'a', 1, 0});
        block.push_back(literals << 4);
        block.insert(block.end(), literals, 'b');
        all.push_back({block, sequences * (1 + match) + literals});
        if (literals >= 5 && match + literals >= 12) lawful.push_back(all.back());
      }
    }
  }
  EXPECT_TRUE(act_as_the_library(Codec::lz4_block, all));
  EXPECT_EQ(library_calls, all.size() - lawful.size());
}

TEST_P(RecompiledLoops, LeaveOddZstdBlocksToTheLibrary) {
  namespace frames = zstd_frames;
  const Block literals = frames::raw_literals({'a', 'b', 'c'});
  const Block no_literals = frames::coded_literals(frames::LiteralsType::huffman, 0, {1, 1}, {});
  const auto with = [&](const Block& block) {
    return ChunkCase{frames::frame(frames::join({block, frames::compressed_block(literals, {0})})), 3};
  };
  EXPECT_TRUE(
      act_as_the_library(Codec::zstd, {with({}),
                                       {frames::frame(frames::compressed_block(literals, {0x80, 0})), 3},
                                       with(frames::compressed_block(no_literals, {0}, false)),
                                       with(frames::compressed_block({0}, {0}, false))}));
  EXPECT_EQ(library_calls, 3U);
}

ZIPFLOW_ON_GPUS(RecompiledLoops);

TEST(RecompiledLoop, IsRightOrFailsItsCopyWhicheverCallOfTheGpuFails) {
  const FakeCard card;
  std::vector<ChunkCase> cases = sound_cases(Codec::lz4_block, 3, 100);
  cases[1].capacity += 10;
  const Seen expected = seen_plainly(Codec::lz4_block, cases);
  u64 recoveries = 0;
  for (u64 call = 1; card->counters.calls >= card->failing_call; ++call) {
    const PlacedBytes target(Device::cuda(), Block(expected.buffer.size()));
    card->failing_call = card->counters.calls + call;
    Seen seen;
    const i32 status = run_recompiled(Codec::lz4_block, cases, target.bytes(), seen);
    if (card->counters.calls < card->failing_call) break;
    seen.buffer = target.read();
    EXPECT_TRUE(status != 0 || seen == expected) << call;
    recoveries += status == 0 ? 1 : 0;
  }
  EXPECT_GT(recoveries, 10U);
}

TEST(RecompiledLoop, CopiesWhatTheHostWouldHoldAfterAnyLoopsAndWrites) {
  constexpr u64 buffer_bytes = 1000;
  const FakeCard card;
  const std::vector<ChunkCase> chunks = sound_cases(Codec::lz4_block, 4, 60);
  u64 calls = 0;
  library_calls = 0;
  for (u64 seed = 0; seed < 50 * test_scale(); ++seed) {
    std::mt19937_64 random(seed);
    const auto seldom = [&](u64 most) { return random() % 4 == 0 ? random() % most : 0; };
    Block expected(buffer_bytes, 0xee);
    Block host = expected;
    Loop loop(no_thresholds);
    for (u64 round = 0; round < 4; ++round) {
      const u64 count = 4 - seldom(4);
      const u64 step = seldom(2) == 0 ? 0 : 50 + random() % 40;
      const u64 slack = seldom(200);
      const bool goes_back = step != 0 && random() % 2 == 0;
      ASSERT_TRUE(loop.wants_list(false));
      for (u64 k = 0; k + seldom(2) < count; ++k)
        loop.list(Codec::lz4_block, chunks[k].input, chunks[k].capacity);
      loop.decode_listed();
      for (u64 k = 0, start = seldom(400), end = start; k < count; end += chunks[k++].capacity, ++calls) {
        const u64 place = step == 0 ? end : start + step * (goes_back ? count - 1 - k : k);
        library_call(Codec::lz4_block, chunks[k].input, &expected[place], chunks[k].capacity + slack).run();
        loop.decode(
            library_call(Codec::lz4_block, chunks[k].input, &host[place], chunks[k].capacity + slack));
      }
      loop.leave();

      const u64 written = seldom(500);
      const u64 place = seldom(500);
      loop.write(Range::of(&host[place], written), true);
      for (Block* bytes : {&expected, &host}) std::fill_n(&(*bytes)[place], written, round);
      for (u64 copy = random() % 3; copy != 0; --copy) {
        const auto part = std::span(expected).subspan(seldom(300), 1 + random() % 700);
        const PlacedBytes target(Device::cuda(), part.size());
        loop.copy({copy_on_card, target.bytes().data(), &host[part.data() - expected.data()], part.size(), 1,
                   nullptr});
        ASSERT_EQ(target.read(), Block(part.begin(), part.end())) << seed;
      }
    }
  }
  EXPECT_LT(library_calls - calls, calls * 9 / 10);
}

TEST(RecompiledLoop, LeavesMostOfTheGpusMemoryToTheProgram) {
  const FakeCard card;
  const std::vector<ChunkCase> cases = sound_cases(Codec::lz4_block, 8, 1000);
  const Seen expected = seen_plainly(Codec::lz4_block, cases);
  const PlacedBytes target(Device::cuda(), expected.buffer.size());
  card->memory_cap = card->counters.device_bytes + 3 * expected.buffer.size();
  Seen seen;
  EXPECT_EQ(run_recompiled(Codec::lz4_block, cases, target.bytes(), seen), 0);
  EXPECT_EQ(target.read(), expected.buffer);
  EXPECT_EQ(library_calls, cases.size());
}

TEST(RecompiledLoop, ReadsNothingPastTheEndOfAMappedFile) {
  const TemporaryFolder folder;
  const u64 page = sysconf(_SC_PAGESIZE);
  FILE* file = std::fopen(folder.write("short", Packed(page)).c_str(), "rb");
  for (const u64 pages : {1, 2}) {
    void* start = mmap(nullptr, pages * page, PROT_READ, MAP_PRIVATE, fileno(file), 0);
    EXPECT_EQ(detail::loops::Readable().holds(Range::of(start, pages * page)), pages == 1);
    munmap(start, pages * page);
  }
  std::fclose(file);
}

}  // namespace
}  // namespace zipflow::testing
