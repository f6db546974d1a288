// Fusion and schedules as pure functions, and the generated source under the real NVRTC.
#include <elf.h>

#include "base/thread_pool.hpp"
#include "batches/framing.hpp"
#include "device/nvrtc.hpp"
#include "frames/arrays/passes.hpp"
#include "frames/gpu_codec.hpp"
#include "grids/filters.hpp"
#include "grids/place.hpp"
#include "ir/memory.hpp"
#include "live/kernel.hpp"
#include "loops/call.hpp"
#include "planner/planner.hpp"
#include "runtime/launches.hpp"
#include "runtime/tuner/digest.hpp"
#include "support/compression.hpp"
#include "support/kernels.hpp"
#include "support/parquet_writer.hpp"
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
  const auto program = generate(shape_of(plan_for("delta(rle(huffman, rans))")));
  ASSERT_EQ(levels_of(*program), (Values{0, 0, 1}));
  EXPECT_TRUE(program->temporaries.empty());
  EXPECT_NE(
      describe_stages(program->kernels[2].shape, program->generic[2]->schedule).find("serial    Huffman"),
      std::string::npos);
}

TEST(Fusion, SerialStagesTakeTurnsWithTheirPassingMemory) {
  const std::string source =
      generate(shape_of(plan_for("delta(rle(huffman, rans))")))->generic.back()->source;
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
  EXPECT_EQ(generate(sorted), generate(multiples));
  EXPECT_NE(generate(sorted)->generic[0]->source,
            generate(shape_of(plan_for("for(bitpack)")))->generic[0]->source);
}

TEST(Compiler, AKernelIsTheSameInEveryGraphThatHasIt) {
  const auto alone = generate(shape_of(plan_for("delta(bitpack)")));
  const auto within = generate(shape_of(plan_for("dict(delta(bitpack), bitpack)")));
  EXPECT_EQ(alone->generic.at(0)->source, within->generic.at(0)->source);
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
  for (const Schedule forced :
       {Schedule{.threads = 16}, {.threads = 96}, {.threads = 2048}, {.scan_values = 3}}) {
    EXPECT_TRUE(
        fails_with(ErrorCode::invalid_argument, "schedule", [&] { pick_schedule(shape, {}, forced); }));
  }
}

// A few kernels that between them use every step that the samples do.
struct StepCover {
  std::set<const Step*> steps;
  Texts sources;
  std::vector<Shape> shapes;  // of all kernels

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
        add(*generate(graph.shape()));
      }
    }
  }

  void add(const GeneratedProgram& program) {
    for (std::size_t i = 0; i < program.kernels.size(); ++i) {
      const std::size_t known = steps.size();
      if (std::ranges::count(shapes, program.kernels[i].shape) == 0)
        shapes.push_back(program.kernels[i].shape);
      for (const Stage& stage : program.kernels[i].shape.stages) steps.insert(stage.step);
      if (steps.size() > known) sources.push_back(program.generic[i]->source);
    }
  }
};

StepCover cover_of_the_samples() {
  Sample leaves;
  add_each_encoding(leaves, number_pattern("noise"), 10);
  StepCover cover;
  for (const Sample& sample : {nested_encodings(10), every_layout(10), leaves, nested_relations(100)})
    cover.add(sample);
  return cover;
}

// All have 65,536 registers, and give a block 1,024 threads and 48 KiB.
const std::map<int, CardLimits> limits_by_architecture{
    {80, {.threads = 2048, .blocks = 32, .shared_bytes = 164 * kibibyte}},
    {86, {.threads = 1536, .blocks = 16, .shared_bytes = 100 * kibibyte}},
    {87, {.threads = 1536, .blocks = 16, .shared_bytes = 164 * kibibyte}},
    {89, {.threads = 1536, .blocks = 24, .shared_bytes = 100 * kibibyte}},
    {90, {.threads = 2048, .blocks = 32, .shared_bytes = 228 * kibibyte}},
    {100, {.threads = 2048, .blocks = 32, .shared_bytes = 228 * kibibyte}},
    {120, {.threads = 1536, .blocks = 24, .shared_bytes = 100 * kibibyte}}};

// For the blocks that the schedule asks a processor to hold at once.
bool fits(const Schedule& schedule, u32 registers, u64 shared_bytes, const CardLimits& limits) {
  const u32 blocks = std::max(least_blocks(schedule), 1U);
  const u64 share = schedule.shared_percent == 0 ? 100 : schedule.shared_percent;
  return schedule.threads <= limits.block_threads && shared_bytes <= limits.block_shared_bytes &&
         blocks <= limits.blocks && blocks * schedule.threads <= limits.threads &&
         blocks * schedule.threads * registers <= limits.registers &&
         blocks * (shared_bytes + limits.reserved_shared_bytes) <= limits.shared_bytes &&
         shared_bytes + limits.reserved_shared_bytes <= limits.shared_bytes * share / 100;
}

TEST(Compiler, EveryScheduleFitsEveryArchitectureThatItIsOfferedOn) {
  for (const Shape& kernel : cover_of_the_samples().shapes) {
    for (const auto& [architecture, limits] : limits_by_architecture) {
      const std::vector<Schedule> schedules = every_schedule(kernel, limits);
      ASSERT_EQ(std::ranges::count(schedules, pick_schedule(kernel, limits)), 1) << architecture;
      for (const Schedule& schedule : schedules) {
        if (fits(schedule, schedule.registers, shared_bytes_of(kernel, schedule), limits)) continue;
        FAIL() << "sm_" << architecture << ": " << describe_stages(kernel, schedule);
      }
    }
  }
}

TEST(Compiler, DefaultsAndCandidatesFollowTheCardsLimits) {
  const Shape scan = generate(shape_of(plan_for("delta(bitpack)")))->kernels[0].shape;
  const CardLimits& roomy = limits_by_architecture.at(90);
  const CardLimits& tight = limits_by_architecture.at(86);
  EXPECT_LT(pick_schedule(scan, roomy).threads, pick_schedule(scan, tight).threads);
  EXPECT_GT(every_schedule(scan, roomy).size(), every_schedule(scan, tight).size());
}

TEST(Compiler, AKernelIsOfferedOnlyTheKnobsThatItHeeds) {
  const Shape kernel = generate(shape_of(plan_for("bitpack")))->kernels[0].shape;
  const std::vector<Schedule> schedules = every_schedule(kernel, {});
  EXPECT_EQ(std::set(schedules.begin(), schedules.end()).size(), schedules.size());
  for (const Schedule& schedule : schedules)
    EXPECT_TRUE(schedule.scan_values == 1 && schedule.shared_percent == 0);
}

// What the compiler really gave a kernel.
struct CubinUse {
  u32 registers = 0;
  u64 shared_bytes = 0;

  explicit CubinUse(const std::string& cubin) {
    const auto header = load_at<Elf64_Ehdr>(cubin.data());
    const auto section = [&](u32 index) { return load_at<Elf64_Shdr>(&cubin[header.e_shoff], index); };
    for (u32 index = 0; index < header.e_shnum; ++index) {
      const std::string_view name = &cubin[section(header.e_shstrndx).sh_offset + section(index).sh_name];
      if (name == ".nv.shared.kernel") shared_bytes = section(index).sh_size;
      if (name != ".nv.info") continue;
      // The attribute's tag and length, then a symbol's index and the count.
      const std::string info = cubin.substr(section(index).sh_offset, section(index).sh_size);
      registers = load_at<u32>(&info.at(info.find("\x04\x2f\x08")), 2);
    }
  }
};

TEST_F(RealCompiler, KeepsTheMostDemandingSchedulesWithinEachArchitecturesLimits) {
  const std::array plans{"for(bitpack)", "rle(delta(bitpack), bitpack)", "huffman"};
  ThreadPool(0).run(plans.size() * limits_by_architecture.size(), [&](std::size_t i) {
    const auto& [architecture, limits] = *std::next(limits_by_architecture.begin(), i / plans.size());
    const Shape kernel = generate(shape_of(plan_for(plans[i % plans.size()])))->kernels.back().shape;
    const Schedule schedule = std::ranges::max(every_schedule(kernel, limits), {}, [](const Schedule& one) {
      return std::tuple(least_blocks(one) * one.threads, least_blocks(one), one);
    });
    const CubinUse use(nvrtc().compile(emit_source(kernel, schedule), architecture));
    // From sm_90 on, a cubin counts the driver's part in.
    const u64 own_bytes =
        use.shared_bytes -
        (architecture < 90 ? 0 : std::min<u64>(use.shared_bytes, limits.reserved_shared_bytes));
    EXPECT_GT(use.registers, 0U);
    EXPECT_EQ(own_bytes == 0, pattern_of(kernel) == Pattern::parallel);
    EXPECT_TRUE(fits(schedule, use.registers, own_bytes, limits))
        << "sm_" << architecture << ", " << use.registers << " registers, " << own_bytes
        << " bytes: " << describe_stages(kernel, schedule);
  });
}

TEST_F(RealCompiler, CompilesEveryStepForEveryArchitecture) {
  const StepCover cover = cover_of_the_samples();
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
  for (const std::string_view source : {array_pass_source, live::decode_source, live::encode_source})
    sources.emplace_back(source);
  sources.push_back(digest_source());
  compile_for_every_architecture(sources);
}

TEST_F(RealCompiler, CompilesEveryCoderForEveryArchitecture) {
  std::set<std::string> sources{batches::gather_source(), batches::lz4_piece_codec().decoder.source(),
                                batches::snappy_piece_codec().decoder.source(), grids::place_source()};
  const grids::Filters filters(
      {.item_bytes = 4, .filters = {Filter::fletcher32, Filter::shuffle, Filter::crc32c}}, 4);
  for (const grids::Step& step : filters.steps()) sources.insert(step.on_gpu.source());
  for (const ByteCodec& codec : all_byte_codecs())
    sources.insert(
        {codec.encoder.source(), codec.decoder.source(), loops::strict_decoder(codec.id).source()});
  compile_for_every_architecture({sources.begin(), sources.end()});
}

// Between them they have every sink of a scan, and what a compiler might lack: 128-bit division and `fmod`.
TEST_F(RealCompiler, CompilesTheKernelsOfScansForEveryArchitecture) {
  const Data table = table_of({with_nulls(numbers("n", "L", {1, 2}), {1, 0}), numbers("f", "f", {1, 2}),
                               with_dictionary(numbers("s", "C", {0, 0}), strings("", "vu", {"a"})),
                               with_dictionary(numbers("t", "c", {0, 0}), numbers("", "tsu:", {1})),
                               numbers("b", "b", {1, 0})});
  const std::array keys{i64{1}};
  const Query queries[] = {{"substring(s, 2)",
                            "s LIKE 'a%' AND (n IN $keys OR f % 2 / n IN (1, 2))",
                            "",
                            {{"keys", {.data = keys.data(), .count = 1}}}},
                           {"CASE WHEN b THEN 99999999999999999999 * 2 END"},
                           {"sum(f), sum(n // 3 % 2 - 1), min(year(t) + month(t) * day(t)), max(s), count(n)",
                            "", "s < substring(s, n), s"}};
  std::vector<std::string> sources;
  {
    const FakeCard card(1, {});
    card->costs = FakeCosts{.kernel_seconds = [](const FakeLaunch&) { return 0.0; }, .runs_kernels = false};
    card->on_compile = [&](const std::string& source) { sources.push_back(source); };
    const PlacedArray placed(Device::cuda(), table);
    for (const Query& query : queries) scan(placed.schema, placed.array, query, {.threads = 1});
  }
  compile_for_every_architecture(sources);
}

// Between them they have every step. The codecs' decoders are compiled above, so one will do.
TEST_F(RealCompiler, CompilesTheKernelsOfParquetForEveryArchitecture) {
  const std::vector<parquet::Cell> cells{std::string(12, '\1')};
  const Table table = open_packed(
      parquet::write({{"text", parquet::bytes, cells, {parquet::delta_prefixes}},
                      {"truth", parquet::boolean, cells},
                      {"code", parquet::fixed_bytes, cells},
                      {"price", parquet::fixed_bytes, cells, {parquet::plain}, true, parquet::decimal, 20}},
                     {.compression = parquet::snappy}));
  std::set<std::string> sources;
  for (std::size_t column = 0; column < table.column_names().size(); ++column) {
    for (const KernelInfo& kernel : table.explain(column, 0)) sources.insert(kernel.source);
  }
  compile_for_every_architecture({sources.begin(), sources.end()});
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
