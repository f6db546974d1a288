// Fusion and schedules as pure functions, and the generated source under the real NVRTC.
#include "base/thread_pool.hpp"
#include "device/nvrtc.hpp"
#include "frames/arrays/passes.hpp"
#include "frames/gpu_codec.hpp"
#include "ir/memory.hpp"
#include "planner/planner.hpp"
#include "runtime/launches.hpp"
#include "support/harness.hpp"
#include "support/related.hpp"

namespace zipflow::testing {
namespace {

Plan plan_for(const std::string& text, const Values& values = number_pattern("noise").values(100, 64)) {
  return encode_numbers(Numbers<u64>{values}, parse_request(text, Family::numbers));
}

Shape shape_of(const Plan& plan) {
  Graph graph;
  lower_part({&plan, Part::Form::numbers, sizeof(u64)}, graph);
  return graph.shape();
}

Values levels_of(const Program& program) {
  Values levels;
  for (const Kernel& kernel : program.kernels) levels.push_back(kernel.level);
  return levels;
}

Program program_for(const std::string& text, bool fuse = true) {
  return split_into_kernels(shape_of(plan_for(text)), fuse);
}

TEST(Fusion, NestedEncodingsAreOneKernel) {
  const Program program = program_for("rle(delta(zigzag(for(bitpack))), patches(bitpack, bitpack, plain))");
  EXPECT_EQ(levels_of(program), Values{0});
  EXPECT_TRUE(program.temporaries.empty());
}

TEST(Fusion, TablesAreDecodedAtEarlierLevels) {
  EXPECT_EQ(levels_of(program_for("dict(delta(bitpack), rle(bitpack, bitpack))")), (Values{0, 1}));
  EXPECT_EQ(levels_of(program_for("dict(bitpack, dict(bitpack, bitpack))")), (Values{0, 0, 1}));
  EXPECT_EQ(levels_of(program_for("dict(dict(bitpack, bitpack), bitpack)")), (Values{0, 1, 2}));
}

TEST(Fusion, SerialStagesFuseOnceTheirTablesAreBuilt) {
  const auto program = generate(shape_of(plan_for("delta(rle(huffman, rans))")), {});
  ASSERT_EQ(levels_of(*program), (Values{0, 0, 1}));
  EXPECT_TRUE(program->temporaries.empty());
  EXPECT_NE(describe_stages(program->kernels[2].shape, program->schedules[2]).find("serial    Huffman"),
            std::string::npos);
}

TEST(Fusion, SerialStagesTakeTurnsWithTheirPassingMemory) {
  const std::string source = generate(shape_of(plan_for("delta(rle(huffman, rans))")), {})->sources.back();
  const std::size_t first = source.find("ZF_SHARED union");
  const std::string overlay = source.substr(first, source.find("} overlay") - first);
  for (const char* member : {"Huffman<u32>::Passing", "Rans<u32>::Passing", "PrefixSum<u64>::Shared"})
    EXPECT_NE(overlay.find(member), std::string::npos) << overlay;
}

TEST(Fusion, WithoutItEachStageIsAKernel) {
  const Program program = program_for("delta(for(bitpack))", false);
  EXPECT_EQ(levels_of(program), (Values{0, 1, 2}));
  EXPECT_EQ(program.temporaries.size(), 2U);
}

TEST(Fusion, NoKernelOverflowsSharedMemory) {
  const std::string deltas = "delta(delta(delta(delta(delta(delta(delta(delta(bitpack))))))))";
  const Program program = program_for(fmt::format("ramp({0}, {0}, {0})", deltas));
  EXPECT_GT(program.kernels.size(), 1U);
  EXPECT_EQ(program.temporaries.size(), program.kernels.size() - 1);
  for (const Kernel& kernel : program.kernels) {
    u64 bytes = 0;
    for (const Stage& stage : kernel.shape.stages) bytes += stage.shared_bytes();
    EXPECT_LE(bytes, max_shared_bytes);
  }
}

TEST(Fusion, SeveralColumnsIntoOneSinkAreOneKernel) {
  static constexpr Step sink{.name = "Sink", .header = memory_header, .writes = true};
  Graph graph;
  const DomainId rows = graph.whole_tiles(100);
  const auto column = [&](const char* text) { return lower_numbers(plan_for(text), rows, graph); };
  graph.add({.step = &sink, .domain = rows}, {},
            {column("for(bitpack)"), column("delta(bitpack)"), column("rle(plain, bitpack)")});
  const Program program = split_into_kernels(graph.shape(), true);
  ASSERT_EQ(program.kernels.size(), 1U);
  EXPECT_EQ(program.kernels[0].shape.stages.size(), graph.shape().stages.size());
  EXPECT_TRUE(program.temporaries.empty());
}

TEST(Compiler, WidthsBasesAndCountsAreOnlyArguments) {
  const std::string text = "rle(for(bitpack), bitpack)";
  const Shape sorted = shape_of(plan_for(text, number_pattern("sorted").values(10, 64)));
  const Shape multiples = shape_of(plan_for(text, number_pattern("multiples").values(5000, 64)));
  EXPECT_TRUE(sorted == multiples);
  EXPECT_EQ(generate(sorted, {}), generate(multiples, {}));
  EXPECT_NE(generate(sorted, {})->sources, generate(sorted, {.threads = 32})->sources);
  EXPECT_NE(generate(sorted, {})->sources, generate(shape_of(plan_for("for(bitpack)")), {})->sources);
}

TEST(Compiler, AKernelIsTheSameInEveryGraphThatHasIt) {
  const auto alone = generate(shape_of(plan_for("delta(bitpack)")), {});
  const auto within = generate(shape_of(plan_for("dict(delta(bitpack), bitpack)")), {});
  EXPECT_EQ(alone->sources.at(0), within->sources.at(0));
}

TEST(Compiler, NoTextFromAFileReachesTheSource) {
  const auto sources_with = [](const std::string& text) {
    Sample sample;
    sample.add(strings(text, "u", {text, text}), "dict(plain(lengths(bitpack)), bitpack)");
    sample.add(structure("s", 2, {numbers(text, "tsu:" + text, {1, 2})}), "bitpack");
    const Table table = open_packed(pack_sample(sample));
    std::string sources;
    for (const std::size_t column : {0, 1}) {
      for (const KernelInfo& kernel : table.explain(column, 0)) sources += kernel.source;
    }
    return sources;
  };
  const std::string code = "*/\n#error from the file";
  EXPECT_FALSE(sources_with(code).empty());
  EXPECT_EQ(sources_with(code), sources_with(std::string(code.size(), 'x')));
}

TEST(Compiler, ImpossibleSchedulesAreRefused) {
  const Shape shape = shape_of(plan_for("bitpack"));
  for (const Tuning tuning :
       {Tuning{.threads = 16}, {.threads = 96}, {.threads = 2048}, {.scan_values = 3}}) {
    EXPECT_TRUE(fails_with(ErrorCode::invalid_argument, "schedule", [&] { generate(shape, tuning); }));
  }
}

// A few kernels that between them use every step that the samples do.
struct StepCover {
  std::set<const Step*> steps;
  Texts sources;

  void add(const Sample& sample) {
    const Packed packed = pack_sample(sample);
    const auto source = Source::open({reinterpret_cast<const u8*>(packed.data()), packed.size()}, nullptr);
    const Work work = sketch_work(source->footer(), select(source->footer(), {}));
    for (const ChunkTask& task : work.tasks) {
      for (const Part& part : task.parts) {
        Graph graph;
        for (const TaskInput& input : task.inputs)
          graph.decoded_columns.emplace_back(input.id, work.tasks[input.task].decoded);
        lower_part(part, graph);
        add(*generate(graph.shape(), {}));
      }
    }
  }

  void add(const GeneratedProgram& program) {
    for (std::size_t i = 0; i < program.kernels.size(); ++i) {
      const std::size_t known = steps.size();
      for (const Stage& stage : program.kernels[i].shape.stages) steps.insert(stage.step);
      if (steps.size() > known) sources.push_back(program.sources[i]);
    }
  }
};

class RealCompiler : public ::testing::Test {
 protected:
  static const Nvrtc& nvrtc() { return Nvrtc::find(13); }

  static void compile_for_every_architecture(const std::vector<std::string>& sources) {
    const std::array architectures{80, 89, 90, 100, 120};
    ThreadPool(0).run(sources.size() * architectures.size(), [&](std::size_t i) {
      const std::string cubin =
          nvrtc().compile(sources[i / architectures.size()], architectures[i % architectures.size()]);
      EXPECT_TRUE(cubin.starts_with("\177ELF"));
    });
  }

  void SetUp() override {
    const std::optional<Error> error = error_of([] { nvrtc(); });
    if (!error) return;
    const char* ci = std::getenv("CI");
    ASSERT_FALSE(ci != nullptr && std::string_view(ci) == "true") << error->what();
    GTEST_SKIP() << error->what();
  }
};

TEST_F(RealCompiler, CompilesEveryStepForEveryArchitecture) {
  Sample leaves;
  add_each_encoding(leaves, number_pattern("noise"), 10);
  StepCover cover;
  for (const Sample& sample : {nested_encodings(10), every_layout(10), leaves, nested_relations(100)})
    cover.add(sample);
  for (const Step* step :
       {&load_step, &store_step, &store_extended_step, &store_word_step, &store_offsets_step,
        &store_bits_step, &store_views_step, &copy_bytes_step, &below_step}) {
    EXPECT_TRUE(cover.steps.contains(step)) << step->name;
  }
  for (const std::string_view name : {"ReadColumn", "LookUp", "LookUpWithStrays"})
    EXPECT_EQ(std::ranges::count(cover.steps, name, &Step::name), 1) << name;
  compile_for_every_architecture(cover.sources);
}

TEST_F(RealCompiler, CompilesTheFrameKernelsForEveryArchitecture) {
  std::vector<std::string> sources = frame_kernel_sources();
  sources.emplace_back(array_pass_source);
  compile_for_every_architecture(sources);
}

TEST_F(RealCompiler, KeepsArchitecturesApartInTheCache) {
  EXPECT_NE(nvrtc().identity(80), nvrtc().identity(90));
}

TEST_F(RealCompiler, ReportsItsLog) {
  EXPECT_TRUE(fails_with(ErrorCode::device, "undeclared_name",
                         [] { nvrtc().compile("int f() { return undeclared_name; }", 90); }));
}

}  // namespace
}  // namespace zipflow::testing
