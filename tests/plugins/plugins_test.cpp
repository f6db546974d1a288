// Users' codecs as encodings, on every back end. zipflow-cc makes the plug-ins, unless ZIPFLOW_TEST_PLUGINS
// names a folder that has them already, as it must on a machine with no Clang.
//
// An encoder is the user's own code and a decoder is what zipflow-cc printed, so a round trip compares the
// two.
#include <fmt/format.h>

#include <fstream>

#include "encodings/plugin/loaded.hpp"
#include "support/emulator.hpp"
#include "support/forgery.hpp"
#include "support/kernels.hpp"
#include "support/scans.hpp"
#include "zipflow/zipflow.h"

namespace zipflow::testing {
namespace {

namespace fs = std::filesystem;

struct UsersCodec {
  std::string name;
  std::string step;
  u32 bits;
};

const UsersCodec codecs[] = {{"scale_offset", "Elements", 64},
                             {"xor_previous", "Steps", 64},
                             {"run_lengths", "Runs", 64},
                             {"varints", "Chunks", 64},
                             {"integer_operations", "Elements", 64},
                             {"float_operations", "Elements", 32},
                             {"three_planes", "Elements", 32},
                             {"unaligned", "Elements", 64},
                             {"pairs", "Steps", 32},
                             {"previous_output", "Steps", 64},
                             {"second_differences", "Steps", 32},
                             {"extremes", "Steps", 64},
                             {"sparse", "Steps", 64},
                             {"sized_bytes", "Steps", 32},
                             {"ramps", "Runs", 32},
                             {"stepped_runs", "Runs", 32},
                             {"recurrence", "Chunks", 64},
                             {"back_references", "Chunks", 32}};

class LoadedPlugins : public ::testing::Environment {
  void SetUp() override {
    const char* made = std::getenv("ZIPFLOW_TEST_PLUGINS");
    if (made == nullptr && !fs::exists(ZIPFLOW_CC)) GTEST_SKIP() << "zipflow-cc is not built";
    const TemporaryFolder scratch;
    for (const char* folder : {ZIPFLOW_ROOT "/examples/codecs", ZIPFLOW_ROOT "/tests/plugins/codecs"}) {
      for (const fs::path& source : std::set<fs::path>(fs::directory_iterator(folder), {})) {
        const fs::path plugin = (made != nullptr ? made : scratch.path()) / source.stem() += ".so";
        ASSERT_TRUE(made != nullptr || run_program({ZIPFLOW_CC, source, "-o", plugin})) << source;
        ASSERT_EQ(load_plugin(plugin), source.stem());
      }
    }
    ASSERT_EQ(plugin_encodings().size(), std::size(codecs));
  }
};

const auto* const loaded_plugins = ::testing::AddGlobalTestEnvironment(new LoadedPlugins);

const std::vector<Child>& children_of(const UsersCodec& codec) {
  return std::ranges::find(plugin_encodings(), codec.name, &Encoding::name)->children;
}

std::string plan_over_bitpack(const UsersCodec& codec) {
  const Texts children(children_of(codec).size(), "bitpack");
  return fmt::format("{}({})", codec.name, fmt::join(children, ", "));
}

// Stretches of noise, zeros, runs, ramps and short cycles, whose lengths know nothing of tiles. They lie
// within 32 bits of each other for the one codec that needs it.
Values mixed_values(const UsersCodec& codec, u64 rows, u64 seed) {
  Random random(seed);
  Values values;
  while (values.size() < rows) {
    const u64 kind = random.below(5);
    const u64 first = random.next() >> random.below(64);
    for (u64 i = 0, length = 1 + random.below(random.one_in(8) ? 3000 : 40); i < length; ++i)
      values.push_back(std::array<u64, 5>{random.next(), 0, first, first + 3 * i, first + i % 4}[kind]);
  }
  values.resize(rows);
  if (codec.name == "scale_offset") {
    for (u64& value : values) value = static_cast<u32>(value) * u64{12} - (u64{1} << 33);
  }
  return values;
}

Sample sample_of(const UsersCodec& codec, u64 rows, u64 seed = 0) {
  Sample sample;
  sample.add(numbers("x", codec.bits == 64 ? "l" : "i", mixed_values(codec, rows, seed)),
             plan_over_bitpack(codec));
  return sample;
}

// Under runs, patches and a dictionary, over other encodings, twice in a kernel, and narrowed to 32 bits.
Sample nested_plugins(u64 rows) {
  const Values wide = mixed_values(codecs[1], rows, 1);
  const Values small = values_of(
      rows, [](u64 row, u64 noise) { return row > 3000 && noise % 50 == 0 ? noise : row / 9 % 200; });
  Sample sample;
  sample.add(numbers("a", "l", wide), "rle(xor_previous(xor_previous(bitpack)), varints(huffman))");
  sample.add(numbers("b", "l", small),
             "patches(run_lengths(delta(bitpack), bitpack), scale_offset(bitpack), recurrence(bitpack))");
  sample.add(with_nulls(numbers("c", "s", small), wide),
             "dict(ramps(bitpack, bitpack), second_differences(zigzag(bitpack)))");
  sample.add(numbers("d", "l", wide), "plus(@a, sparse(bitpack, bitpack))");
  return sample;
}

Verdict root_is(const Table& table, u64 column, u64 row_group, const std::string& name) {
  const std::string plan = table.describe(column, row_group).parts[0].plan;
  return Verdict(plan.starts_with(name + "(")) << plan;
}

using Plugins = ScanTest;

TEST_P(Plugins, EachGivesBackWhatItsEncoderTook) {
  for (const UsersCodec& codec : codecs) {
    for (const u64 rows :
         {u64{0}, u64{1}, u64{2}, u64{129}, u64{tile_size}, by_backend(40, 3, 400) * tile_size + 1}) {
      if (is_small() && rows <= tile_size) continue;  // each may be a kernel to compile
      EXPECT_TRUE(round_trips(sample_of(codec, rows, rows))) << codec.name << ", " << rows << " rows";
    }
  }
}

TEST_P(Plugins, TheyNestInPlans) { EXPECT_TRUE(round_trips(nested_plugins(3 * tile_size + 5))); }

TEST_P(Plugins, TheyFuseIntoScans) {
  const Sample sample = nested_plugins(2 * tile_size + 5);
  const Query query{"count(*), min(b), max(a), sum(c)", "b < 150 AND a <> 0"};
  EXPECT_EQ(lines_of(scanned(open_packed(pack_sample(sample)), query)),
            lines_of(scanned(sample.table, query)));
}

// Values of a chunk that is not valid are not defined, so the back ends need not agree on them.
TEST_P(Plugins, ForgedCodesGiveAnErrorOrValidArrays) {
  Random random(1);
  u64 refused = 0;
  for (const UsersCodec& codec : codecs) {
    const Packed packed = pack_sample(sample_of(codec, 3 * tile_size + 1, 3 * tile_size + 1));
    for (u64 turn = 0; turn < test_scale() * by_backend(300, 6, 60); ++turn) {
      Forgery file(packed);
      turn % 3 == 0 ? damage_a_number(file, random) : damage_a_buffer(file, random);
      const std::optional<Error> error = error_of([&] {
        row_hashes(
            read_batch(open_packed(file.seal()).load({.device = device(), .memory_limit = 16 * mebibyte})));
      });
      ASSERT_TRUE(!error || error->code() != ErrorCode::device) << codec.name << ": " << error->what();
      refused += error && std::string_view(error->what()).find("row group") != std::string_view::npos;
    }
  }
  EXPECT_GT(refused, std::size(codecs));
}

TEST_P(Plugins, ADecoderThatLeavesItsCodesIsStopped) {
  for (const UsersCodec& codec : {codecs[2], codecs[3], codecs[12], codecs[13], codecs[14], codecs[17]}) {
    Forgery file(pack_sample(sample_of(codec, 3 * tile_size + 1, 3 * tile_size + 1)));
    for (const Plan& child : file.nodes(0)[0]->children)
      std::memset(&file.body[file.chunk(0).offset + child.buffers.back().offset], 0xff,
                  child.buffers.back().size);
    const Table table = open_packed(file.seal());
    EXPECT_TRUE(fails_with(ErrorCode::corrupt, "'x'", [&] { table.load({.device = device()}); }))
        << codec.name;
  }
}

ZIPFLOW_ON_EVERY_BACKEND(Plugins);

using PluginKernels = BackendTest;

TEST_P(PluginKernels, AnyScheduleGivesTheSameBytes) {
  Sample sample;
  sample.add(numbers("x", "i", mixed_values(codecs[1], tile_size + 1100, 2)),
             "second_differences(ramps(scale_offset(recurrence(bitpack)), run_lengths(bitpack, bitpack)))");
  const Packed packed = pack_sample(sample);
  std::vector<Tuning> tunings = many_schedules(true);
  if (is_small() && test_scale() == 1) tunings = {tunings[1], tunings.back()};
  tunings.push_back({.fuse = false});
  for (const Tuning& tuning : tunings) EXPECT_TRUE(has_rows(load_tuned(packed, tuning), {sample.table}));
}

static_assert(sizeof(plugin::Description) == 128 && offsetof(plugin::Description, streams) == 48 &&
                  sizeof(plugin::Stream) == 16 && sizeof(plugin::Chunk) == 56,
              "plug-ins that are already built have this layout");

// An example, with the device source that the first zipflow-cc gave it. Never change those files.
UsersCodec first_version_of(const UsersCodec& codec) {
  std::ostringstream source;
  for (const std::string& name : {std::string("common"), codec.name})
    source << std::ifstream(ZIPFLOW_ROOT "/tests/golden/plugins/version-1/" + name + ".txt").rdbuf();
  static auto& texts = *new std::deque<std::string>;
  plugin::Description old = plugins::loaded_for(*Forgery(pack_sample(sample_of(codec, 1))).nodes(0)[0]);
  old.name = texts.emplace_back("first_" + codec.name).c_str();
  old.device_source = texts.emplace_back(source.str()).c_str();
  plugins::add(old);
  return {old.name, codec.step, codec.bits};
}

TEST_P(PluginKernels, ThoseOfTheFirstVersionStillRun) {
  for (const UsersCodec& codec : std::span(codecs).first(4)) {
    Sample sample = sample_of(codec, tile_size + 1);
    sample.options.plans["x"] = plan_over_bitpack(first_version_of(codec));
    EXPECT_TRUE(round_trips(sample)) << codec.name;
  }
}

ZIPFLOW_ON_GPUS(PluginKernels);

TEST(PluginTuning, ItsKernelsAreTunedOnACard) {
  if (error_of([] { Device::cuda().resolve(); })) GTEST_SKIP() << "there is no GPU";
  const Sample sample = sample_of(codecs[1], 2000 * tile_size);
  const Table table = open_packed(pack_sample(sample));
  const TunedSetting kernel = tune({&table, 1}).settings.at(0);
  EXPECT_EQ(kernel.kind, "grouped");
  EXPECT_GT(kernel.candidates, 1U);
  EXPECT_EQ(kernel.rejected, 0U);
  EXPECT_TRUE(has_rows(read_batch(table.load({.device = Device::cuda()})), {sample.table}));
}

TEST(PluginForms, EachDecoderGetsItsFormInOneKernelWithItsChildren) {
  for (const UsersCodec& codec : codecs) {
    const std::string stages = open_packed(pack_sample(sample_of(codec, 300))).explain(0, 0).back().stages;
    EXPECT_NE(stages.find(fmt::format("plugin_{}::{}<", codec.name, codec.step)), std::string::npos)
        << stages;
    EXPECT_EQ(stages.find("Unpack") != std::string::npos, children_of(codec)[0].tiling != Child::table)
        << stages;
  }
}

TEST_F(RealCompiler, CompilesEachFormForEveryArchitecture) {
  std::vector<std::string> sources;
  for (const UsersCodec& codec : std::span(codecs).first(6))
    sources.push_back(open_packed(pack_sample(sample_of(codec, 300))).explain(0, 0).back().source);
  compile_for_every_architecture(sources);
}

TEST(PluginPlans, ThePlannerPicksOneThatPays) {
  u64 value = 0;
  Sample sample;
  sample.options.row_group_rows = 8 * tile_size;
  sample.add(numbers(
      "x", "l", values_of(24 * tile_size, [&](u64, u64 noise) { return value ^= u64{1} << noise % 64; })));
  const Table table = open_packed(pack_sample(sample));
  EXPECT_TRUE(root_is(table, 0, 2, "xor_previous"));
  EXPECT_TRUE(has_rows(load_on_cpu(table), {sample.table}));
}

TEST(PluginPlans, ValuesThatDoNotComeBackAreNeverStored) {
  // Each tile has a scale of its own, which only this plug-in can store, until one value spoils it: in the
  // first row group, where the sample misses it, or once the plug-in has become the column's habit.
  const auto spoiled_at = [](u64 place) {
    return values_of(80 * tile_size, [=](u64 row, u64 noise) {
      return row == place ? ~u64{0} / 3 : noise % 50000 * (mix(row / tile_size) >> 30);
    });
  };
  Sample sample;
  sample.options = {.row_group_rows = 8 * tile_size, .independent = true};
  sample.add(numbers("x", "l", spoiled_at(5)));
  sample.add(numbers("y", "l", spoiled_at(79 * tile_size)));
  const Table table = open_packed(pack_sample(sample));
  EXPECT_FALSE(root_is(table, 0, 0, "scale_offset"));
  EXPECT_TRUE(root_is(table, 1, 8, "scale_offset"));
  EXPECT_FALSE(root_is(table, 1, 9, "scale_offset"));
  EXPECT_TRUE(has_rows(load_on_cpu(table), {sample.table}));

  sample.options.plans["x"] = "scale_offset";
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "the plug-in 'scale_offset' is not exact",
                         [&] { pack_sample(sample); }));
  sample.options.plans["x"] = "pairs";
  EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "'pairs' takes values of 32 bits",
                         [&] { pack_sample(sample); }));
}

TEST(PluginLoading, FromC) {
  zipflow_error error{};
  EXPECT_EQ(zipflow_load_plugin("missing.so", &error), ZIPFLOW_ERROR_IO);
  EXPECT_TRUE(std::string_view(error.message).starts_with("missing.so: cannot load the plug-in"))
      << error.message;
  EXPECT_EQ(zipflow_load_plugin(nullptr, &error), ZIPFLOW_ERROR_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace zipflow::testing
