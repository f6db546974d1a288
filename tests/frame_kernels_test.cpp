// The GPU's sampler and plan encoders, below the public calls, where a recipe can be forced.
#include <numeric>

#include "frames/codec.hpp"
#include "support/harness.hpp"

namespace zipflow::testing {
namespace {

using frames::Method;
using frames::Recipe;
using RawBytes = std::vector<u8>;
using Draw = u64 (*)(u64 index, u64 noise);

RawBytes drawn_elements(u64 count, u32 width, Draw draw) {
  std::mt19937_64 random(count);
  RawBytes bytes(count * width);
  for (u64 i = 0; i < count; ++i) {
    const u64 value = draw(i, random());
    std::memcpy(&bytes[i * width], &value, width);
  }
  return bytes;
}

std::string recipe_text(Recipe recipe) {
  constexpr const char* methods[] = {"plain", "packed", "patched", "binned", "entropy"};
  return fmt::format("{}{}{} {}", recipe.has_runs() ? "runs " : "", recipe.has_deltas() ? "deltas " : "",
                     methods[static_cast<int>(recipe.method)], recipe.width);
}

// One input on the GPU, in a block that ends where the input does.
class FrameBench {
 public:
  explicit FrameBench(RawBytes raw, u64 skew = 0) : raw_(std::move(raw)), skew_(skew) {
    copy(input_.get() + skew_, raw_.data(), raw_.size());
  }

  frames::Forecast sample(u32 width) {
    codec_->sample(sampled_, width, nullptr);
    return sampled_.forecasts[0];
  }

  void force(const frames::Choice& choice) {
    for (u32 segment = 0; segment < frames::segment_count(raw_.size()); ++segment) {
      sampled_.forecasts[segment] = {choice.recipe, 0};
      copy(sampled_.scratch + segment * sizeof choice, &choice, sizeof choice);
    }
  }

  // Empty if it does not fit.
  RawBytes encode(u64 capacity, u8 junk = 0xcc) {
    const Memory frame = card_->allocate(capacity, nullptr);
    copy(frame.get(), RawBytes(capacity, junk).data(), capacity);
    const Memory stored = card_->allocate_pinned(sizeof(u64));
    codec_->encode(sampled_, {0, raw_.size()}, {frame.get(), capacity}, reinterpret_cast<u64*>(stored.get()),
                   nullptr);
    card_->gpu().finish_stream(nullptr);
    RawBytes bytes(load_at<u64>(stored.get()));
    copy(bytes.data(), frame.get(), bytes.size());
    return bytes;
  }

  // What is in `capacity` bytes of junk after a frame that follows one of this size, and in as many that the
  // frame is then copied to.
  std::pair<RawBytes, RawBytes> encode_after(u64 earlier, u64 capacity) {
    std::pair<RawBytes, RawBytes> found(RawBytes(capacity, 0xcc), RawBytes(capacity, 0xcc));
    const Memory frame = card_->allocate(capacity, nullptr);
    const Memory place = card_->allocate(capacity, nullptr);
    const Memory words = card_->allocate_pinned(2 * sizeof(u64));
    auto* sizes = reinterpret_cast<u64*>(words.get());
    sizes[0] = sizes[1] = earlier;
    ++sizes[1];
    copy(frame.get(), found.first.data(), capacity);
    copy(place.get(), found.second.data(), capacity);
    codec_->encode(sampled_, {.bytes = raw_.size(), .after = sizes}, {frame.get(), capacity}, sizes + 1,
                   nullptr);
    codec_->copy_frame(place.get(), {frame.get(), capacity}, sizes + 1, nullptr);
    copy(found.first.data(), frame.get(), capacity);
    copy(found.second.data(), place.get(), capacity);
    return found;
  }

  // A one-byte element may become a length, a patch and a step.
  RawBytes encode() { return encode(12 * raw_.size() + 4096); }

  Verdict decodes_on_both_sides(const RawBytes& frame) {
    const Memory stored = card_->allocate(frame.size(), nullptr);
    const Memory output = card_->allocate(skew_ + raw_.size(), nullptr);
    const Memory word = card_->allocate_pinned(sizeof(u32));
    u32& status = *reinterpret_cast<u32*>(word.get()) = 0;
    RawBytes decoded(raw_.size());
    make_cpu_codec(1)->decode(frame, decoded, &status, nullptr);
    if (status != 0 || decoded != raw_) return Verdict(false) << "the CPU has status " << status;

    copy(stored.get(), frame.data(), frame.size());
    codec_->decode({stored.get(), frame.size()}, {output.get() + skew_, raw_.size()}, &status, nullptr);
    copy(decoded.data(), output.get() + skew_, raw_.size());
    return Verdict(status == 0 && decoded == raw_) << "the GPU has status " << status;
  }

 private:
  void copy(void* to, const void* from, u64 bytes) {
    if (bytes != 0) card_->gpu().copy(to, from, bytes, nullptr);
    card_->gpu().finish_stream(nullptr);
  }

  RawBytes raw_;
  u64 skew_;
  std::shared_ptr<Card> card_ = Card::open(0);
  std::shared_ptr<FrameCodec> codec_ = make_gpu_codec(card_);
  Memory input_ = card_->allocate(skew_ + raw_.size(), nullptr);
  Memory scratch_ = card_->allocate(Sampled::scratch_bytes(raw_.size()), nullptr);
  Memory forecasts_ = card_->allocate_pinned(frames::max_segments * sizeof(frames::Forecast));
  Sampled sampled_{{input_.get() + skew_, raw_.size()},
                   scratch_.get(),
                   reinterpret_cast<frames::Forecast*>(forecasts_.get())};
};

std::vector<frames::Choice> every_plan_choice(u8 width) {
  std::vector<frames::Choice> choices;
  for (const Method method : {Method::packed, Method::patched, Method::binned}) {
    for (u8 filters = 0; filters <= (frames::runs_filter | frames::deltas_filter); ++filters)
      choices.push_back({{width, method, filters, 0}, {{{~u64{1}, 3}, {~u64{15}, 7}, {~u64{99}, 31}}}});
  }
  choices.push_back({{width, Method::patched, 0, 0}, {{{~u64{4}, 5}}, {6, 0xaaaaaaaaaaaaaaab}}});
  // A window that is wider than the word's bits above the factor.
  choices.push_back({{width, Method::patched, 0, 0}, {{{0, 31}}, {u64{1} << (width == 8 ? 40 : 8), 1}}});
  choices.push_back({{width, Method::binned, 0, 0}, {.listed = 3}, {0, 1, 7}});
  frames::Choice& longest =
      choices.emplace_back(frames::Choice{{width, Method::binned, 0, 0}, {.listed = 16}});
  std::iota(longest.list, longest.list + longest.settings.listed, 0);
  return choices;
}

// Each tile is of another kind, and some are the worst case of an encoder.
u64 awkward_element(u64 index, u64 noise) {
  switch (index / tile_size % 6) {
    case 0:
      return noise % 97 == 0 ? noise : noise % 3 == 0 ? noise % 100 : index / 5 % 4;
    case 1:
      return noise;
    case 2:
      return 7;
    case 3:
      return (u64{1} << 63) - index % 2;
    case 4:
      return noise % 4 == 0 ? noise % 64 : 1;
    default:
      return (noise >> 29) - (u64{1} << 34);
  }
}

using FrameKernels = BackendTest;

TEST_P(FrameKernels, EveryPlanIsExactForAnyValues) {
  const u64 count = by_backend(0, 5 * tile_size + 1000, 3 * frames::segment_bytes + 1000);
  for (const u8 width : {1, 2, 4, 8}) {
    FrameBench bench(drawn_elements(count, width, awkward_element));
    for (const frames::Choice& choice : every_plan_choice(width)) {
      if (is_small() && width < 4 && choice.recipe.filters % 3 != 0) continue;
      bench.force(choice);
      EXPECT_TRUE(bench.decodes_on_both_sides(bench.encode())) << recipe_text(choice.recipe);
    }
  }
}

TEST_P(FrameKernels, EveryPlanTakesAnyLengthAtAnyAddress) {
  Random random(1);
  const u64 counts[] = {24, 31, 32, 33, 1024, tile_size - 1, tile_size, tile_size + 1};
  for (u64 round = 0; round < by_backend(0, 1, 20) * test_scale(); ++round) {
    for (const u8 width : {1, 2, 4, 8}) {
      for (const frames::Choice& choice : every_plan_choice(width)) {
        const u64 count = random.pick(counts);
        const u64 skew = random.below(16);
        FrameBench bench(drawn_elements(count, width, awkward_element), skew);
        bench.force(choice);
        EXPECT_TRUE(bench.decodes_on_both_sides(bench.encode()))
            << recipe_text(choice.recipe) << ", " << count << " at " << skew;
      }
    }
  }
}

TEST_P(FrameKernels, AFrameFitsItsExactSizeAndNoLess) {
  FrameBench bench(drawn_elements(2 * tile_size + 9, 8, awkward_element));
  std::vector<frames::Choice> choices = every_plan_choice(8);
  for (const frames::Choice& choice : {frames::Choice{frames::plain_recipe}, choices[7], choices[8]}) {
    bench.force(choice);
    const u64 size = bench.encode().size();
    EXPECT_TRUE(bench.decodes_on_both_sides(bench.encode(size)));
    for (const u64 capacity : {size - 1, size / 2, u64{128}, u64{64}})
      EXPECT_TRUE(bench.encode(capacity).empty()) << recipe_text(choice.recipe) << " in " << capacity;
  }
}

TEST_P(FrameKernels, NothingIsWrittenAfterAFrameThatDidNotFit) {
  constexpr u64 capacity = 80000;
  FrameBench bench(drawn_elements(4 * tile_size, 8, [](u64, u64 noise) { return noise % 3; }));
  frames::Choice entropy{{1, Method::entropy}};
  std::ranges::fill(entropy.frequencies, 16);
  for (const frames::Choice& choice : {entropy, every_plan_choice(4)[7], every_plan_choice(8)[8]}) {
    bench.force(choice);
    const RawBytes junk(capacity, 0xcc);
    EXPECT_EQ(bench.encode_after(0, capacity), std::pair(junk, junk)) << recipe_text(choice.recipe);
    auto [frame, copied] = bench.encode_after(96, capacity);
    EXPECT_EQ(frame, copied);
    frame.resize(load_at<frames::Header>(frame.data()).size);
    EXPECT_TRUE(bench.decodes_on_both_sides(frame)) << recipe_text(choice.recipe);
  }
}

// With one tile the order of claims is fixed, so a byte that differs was never written.
TEST_P(FrameKernels, AFrameHoldsNothingOfTheMemoryThatItReplaces) {
  for (const u8 width : {4, 8}) {
    FrameBench bench(drawn_elements(1002 + width / 8, width, awkward_element));
    std::vector<frames::Choice> choices = every_plan_choice(width);
    choices.push_back({frames::plain_recipe});
    for (const frames::Choice& choice : choices) {
      bench.force(choice);
      EXPECT_EQ(bench.encode(65536, 0), bench.encode(65536, 0xff)) << recipe_text(choice.recipe);
    }
  }
}

struct SampledKind {
  const char* recipe;
  double most_bits;
  u32 width;
  Draw draw;
};

// Of a sum of even draws, which is about normal.
u64 bell(u64 noise) {
  return noise % 65536 + (noise >> 16) % 65536 + (noise >> 32) % 65536 + (noise >> 48) - 131072;
}

const SampledKind sampled_kinds[] = {
    {"packed 8", 10.3, 8, [](u64, u64 noise) { return (u64{1} << 50) + noise % 1000; }},
    {"packed 4", 12.3, 4, [](u64, u64 noise) { return noise % 4000 - 2000; }},
    {"packed 2", 9.2, 2, [](u64, u64 noise) { return noise % 512; }},
    {"packed 1", 3.2, 1, [](u64, u64 noise) { return noise % 8; }},
    {"packed 8", 0.2, 8, [](u64, u64) { return u64{0x123456789abcdef}; }},
    {"patched 8", 7.0, 8, [](u64, u64 noise) { return noise % 200 == 0 ? noise : noise >> 58; }},
    {"patched 8", 8.2, 8,
     [](u64, u64 noise) { return noise % 200 == 0 ? u64{1} << 63 : 5000 + (noise >> 58); }},
    {"binned 8", 14.4, 8, [](u64, u64 noise) { return noise % 2 == 0 ? noise >> 58 : noise >> 44; }},
    {"binned 8", 18.8, 8, [](u64, u64 noise) { return noise >> 40 >> noise % 21; }},
    {"binned 4", 19.6, 4,
     [](u64, u64 noise) {
       return (noise >> 40 >> noise % 21) * (noise >> 8 & 2) - (noise >> 40 >> noise % 21);
     }},
    {"deltas packed 8", 5.3, 8, [](u64 i, u64 noise) { return i * 1'000'000 + noise % 16; }},
    {"deltas packed 4", 3.3, 4, [](u64 i, u64 noise) { return 4 * i + noise % 4; }},
    {"runs packed 8", 1.3, 8, [](u64 i, u64) { return i / 64 * golden_ratio * (i / 64); }},
    {"runs deltas packed 8", 0.7, 8, [](u64 i, u64) { return i / 8 * 1000 * 1000; }},
    {"entropy 2", 11.3, 2,
     [](u64, u64 noise) -> u64 {
       return std::bit_cast<u32>(static_cast<float>(static_cast<i64>(bell(noise)))) >> 16;
     }},
    {"runs deltas binned 8", 1.5, 8, [](u64 i, u64) { return i / 4 + (i / 4 + 5) / 8 * 24; }},
    {"entropy 1", 1.3, 1,
     [](u64, u64 noise) -> u64 { return noise % 12 == 0 ? ~(1 << noise % 97 % 8) : ~0; }},
    {"patched 8", 20.3, 8,
     [](u64, u64 noise) { return (1'700'000'000 + noise % 1'000'000) * 60'000'000'000; }},
    {"patched 4", 11.0, 4,
     [](u64, u64 noise) { return noise % 500 == 0 ? noise >> 40 : 99 + (noise >> 54) * 100; }},
    {"deltas patched 8", 5.3, 8, [](u64 i, u64 noise) { return (i * 16 + noise % 16) * 1000; }},
    {"binned 8", 4.3, 8,
     [](u64, u64 noise) { return std::bit_cast<u64>(static_cast<double>(noise % 11) / 100); }},
    {"binned 8", 9.2, 8, [](u64, u64 noise) { return noise % 255 * (noise % 255) * golden_ratio; }},
    {"binned 4", 5.3, 4, [](u64, u64 noise) { return noise % 25 * (noise % 25) * 7; }},
    {"plain 1", 8.1, 1, [](u64, u64 noise) { return noise; }},
};

TEST_P(FrameKernels, ASamplePicksThePlanAndTheWidth) {
  for (const SampledKind& kind : sampled_kinds) {
    const u64 count = by_backend(0, 8 * tile_size, frames::segment_bytes / kind.width);
    FrameBench bench(drawn_elements(count, kind.width, kind.draw));
    const frames::Forecast forecast = bench.sample(0);
    EXPECT_EQ(recipe_text(forecast.recipe), kind.recipe);
    const RawBytes frame = bench.encode();
    const double size = frame.size() - frames::plain_frame_size(8);
    EXPECT_LT(8 * size / count, kind.most_bits) << kind.recipe;
    EXPECT_NEAR(forecast.stored_bytes, size, 0.2 * size + 32.0 * count / tile_size) << kind.recipe;
    EXPECT_TRUE(bench.decodes_on_both_sides(frame)) << kind.recipe;
  }
}

TEST_P(FrameKernels, OneFrameMixesEveryEncoder) {
  RawBytes raw;
  for (const std::string_view recipe : {"packed 4", "entropy 2", "plain 1", "binned 8"}) {
    const SampledKind& kind = *std::ranges::find(sampled_kinds, recipe, &SampledKind::recipe);
    const RawBytes part = drawn_elements(frames::segment_bytes / kind.width, kind.width, kind.draw);
    raw.insert(raw.end(), part.begin(), part.end() - (recipe == "binned 8" ? 1'000'003 : 0));
  }
  FrameBench bench(raw);
  bench.sample(0);
  const RawBytes frame = bench.encode(raw.size());
  Texts recipes;
  for (u32 segment = 0; segment < 4; ++segment)
    recipes.push_back(recipe_text(load_at<Recipe>(&frame.at(frames::record_offset(segment)))));
  EXPECT_EQ(recipes, (Texts{"packed 4", "entropy 2", "plain 1", "binned 8"}));
  EXPECT_TRUE(bench.decodes_on_both_sides(frame));
}

TEST_P(FrameKernels, AGivenWidthIsKept) {
  FrameBench bench(drawn_elements(tile_size, 8, [](u64, u64 noise) { return noise % 16; }));
  EXPECT_EQ(bench.sample(0).recipe.width, 8);
  const Recipe recipe = bench.sample(4).recipe;
  EXPECT_EQ(recipe.width, 4) << recipe_text(recipe);
}

ZIPFLOW_ON_GPUS(FrameKernels);

}  // namespace
}  // namespace zipflow::testing
