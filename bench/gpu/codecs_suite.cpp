// The `encodings` and `plugins` suites, and the `table-rans` cases of `codecs`: one forced plan at a time,
// its packed bytes already on the GPU.
#include <fmt/core.h>

#include "gpu/chunks_suite.hpp"
#include "gpu/workload.hpp"
#include "peer/batch.hpp"
#include "suites.hpp"
#include "synthetic.hpp"
#include "zipflow/pack.hpp"
#include "zipflow/plugin.hpp"

namespace zipflow::bench {
namespace {

// Bytes are packed as a column of values this long. Nothing reads their offsets.
constexpr unsigned record_bytes = 1024;
// What one launch of a pipelined load decodes: seven row groups.
constexpr std::size_t launch_values = 7 * 524288;

std::vector<std::byte> pack_column(const RawBuffer& column, const std::string& plan) {
  ArrowArrayStream stream{};
  export_stream(borrow_column("x", column.bytes(), column.width), &stream);
  return pack_to_memory(&stream, {.plans = {{"x", plan}}});
}

void add_zipflow(const Settings& settings, const Gpu& gpu, Label label, const RawBuffer& column,
                 const std::string& plan, const Fields& fields, Report& report) {
  if (!settings.wants("zipflow")) return;
  const std::vector<std::byte> packed = pack_column(column, plan);
  const std::string subject = label.subject;
  const auto add = [&](unsigned threads) {
    report.add(label, [&] {
      Result result = measure_kernels(gpu, settings.runs, packed, raw_layout_options(gpu),
                                      {.forced = {.threads = threads}}, {&column, 1});
      result.fields.insert(fields.begin(), fields.end());
      return result;
    });
  };
  add(0);
  for (const unsigned threads : settings.block_threads) {
    label.subject = fmt::format("{}-block-{}", subject, threads);
    add(threads);
  }
}

Result measure_codec(const Settings& settings, const Gpu& gpu, const Codec& codec, const RawBuffer& data) {
  const Arena::Scope scope(gpu.arena());
  const Chunks stored = compress(gpu, codec, split(data.bytes(), codec.chunk_bytes));
  const Bytes output = gpu.arena().take(data.bytes().size());
  const Decoder decoder(gpu, codec, stored, split(output, codec.chunk_bytes));
  const Bytes scratch = gpu.arena().take(decoder.scratch_bytes());
  const Timing timing = repeat(settings.runs, [&] {
    gpu.poison({output});
    return gpu.device_ms([&] { decoder.launch(scratch, gpu.stream()); });
  });
  decoder.check(gpu);
  return {
      timing, output.size(), stored_size(stored), gpu.matches({output}, {&data, 1}), {{"codec", codec.name}}};
}

Result measure_fastest(const Settings& settings, const Gpu& gpu, const std::vector<Codec>& codecs,
                       const RawBuffer& data) {
  std::optional<Result> best;
  for (const Codec& codec : codecs) {
    attempt(codec.name, [&] {
      Result result = measure_codec(settings, gpu, codec, data);
      if (result.verified && (!best || result.timing.median_ms < best->timing.median_ms))
        best = std::move(result);
    });
  }
  if (!best) throw std::runtime_error("no configuration worked");
  return *best;
}

void run_table_rans(const Settings& settings, const Gpu& gpu, Report& report) {
  const double scale = settings.scale.value_or(1);
  for (const std::string name : {"text", "skewed", "source"}) {
    const std::string label = "table-rans/decode/" + name;
    if (!settings.wants_case(label)) continue;
    const HostBuffer whole = bytes_named(settings, name, scale);
    const RawBuffer data{name, 0, record_bytes,
                         whole.first(whole.bytes().size() / record_bytes * record_bytes)};
    const Pin pinned = pin(data.bytes());
    report.set_context({gpu.name(), scale, data.bytes().size()});
    add_zipflow(settings, gpu, {"codecs", label, "zipflow"}, data, "rans",
                {{"order_0_bytes", order_0_bytes(data.bytes())}}, report);
    if (settings.wants("nvcomp")) {
      report.add({"codecs", label, "nvcomp"}, [&] {
        Result result = measure_fastest(settings, gpu, ans_codecs(), data);
        result.fields["version"] = nvcomp_version();
        return result;
      });
    }
    if (settings.wants("nvcomp-5") && !settings.nvcomp_5.empty()) {
      report.add({"codecs", label, "nvcomp-5"}, [&] {
        return measure_fastest(settings, gpu, release_5_ans_codecs(settings.nvcomp_5), data);
      });
    }
  }
}

void run_encodings(const Settings& settings, const Gpu& gpu, Report& report) {
  const double scale = settings.scale.value_or(10);
  for (const Distribution& numbers : distributions()) {
    const std::string name(numbers.name);
    if (numbers.plans.empty() || !settings.wants_case(name)) continue;
    const auto most = std::size_t(6e6 * scale);
    const HostBuffer values = numbers.values(most);
    for (const std::size_t count : {most, std::min(most, launch_values)}) {
      const RawBuffer column{name, 0, numbers.width, values.first(count * numbers.width)};
      report.set_context({gpu.name(), scale, count});
      for (const std::string& plan : numbers.plans) {
        const std::string label = fmt::format("{}/{}{}", plan, name, count == most ? "" : "/piece");
        add_zipflow(settings, gpu, {"encodings", label, "zipflow"}, column, plan, {}, report);
      }
      if (most <= launch_values) break;
    }
  }
}

// An example plug-in and the built-in encoding that does the same work, over the same children.
struct Rivals {
  std::string data;
  std::string plugin;
  std::string builtin;
};

void run_plugins(const Settings& settings, const Gpu& gpu, Report& report) {
  const Rivals all[] = {{"sorted", "scale_offset(bitpack)", "for(bitpack)"},
                        {"uniform", "scale_offset(bitpack)", "for(bitpack)"},
                        {"sorted", "xor_previous(bitpack)", "delta(bitpack)"},
                        {"uniform", "xor_previous(bitpack)", "delta(zigzag(bitpack))"},
                        {"sorted-runs", "run_lengths(for(bitpack), bitpack)", "rle(for(bitpack), bitpack)"},
                        {"flags", "run_lengths(bitpack, bitpack)", "rle(bitpack, bitpack)"},
                        {"skewed", "varints(bitpack)", "bins(bitpack)"}};
  const double scale = settings.scale.value_or(10);
  const auto count = std::size_t(6e6 * scale);
  report.set_context({gpu.name(), scale, count});
  for (const auto& [data, plugin, builtin] : all) {
    const std::string name = plugin.substr(0, plugin.find('('));
    if (!settings.wants_case(name)) continue;
    load_plugin(this_program().parent_path().parent_path() / "plugins" / (name + ".so"));
    const HostBuffer values = distribution(data).values(count);
    const RawBuffer column{data, 0, distribution(data).width, values.first(values.bytes().size())};
    const std::string label = fmt::format("{}/{}", name, data);
    add_zipflow(settings, gpu, {"plugins", label, "zipflow"}, column, plugin, {{"plan", plugin}}, report);
    add_zipflow(settings, gpu, {"plugins", label, "built-in"}, column, builtin, {{"plan", builtin}}, report);
  }
}

}  // namespace

void run_plan_suites(const Settings& settings, Report& report) {
  const Gpu gpu;
  log(gpu.name());
  if (settings.runs_suite("codecs")) {
    run_chunk_codecs(settings, gpu, report);
    run_table_rans(settings, gpu, report);
  }
  if (settings.runs_suite("encodings")) run_encodings(settings, gpu, report);
  if (settings.runs_suite("plugins")) run_plugins(settings, gpu, report);
}

}  // namespace zipflow::bench
