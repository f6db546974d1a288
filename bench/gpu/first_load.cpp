// What the first load of a process costs beyond later ones, with an empty and with a warm kernel cache.
// Each is timed in a fresh child. Parent and child talk through two small files beside the packed table.
#include <atomic>
#include <fstream>

#include "gpu/workload.hpp"
#include "suites.hpp"

namespace zipflow::bench {
namespace {

constexpr const char* job_file = "job";        // the table's file name, the runs, then each buffer's size
constexpr const char* answer_file = "answer";  // the first and the later loads' times, and the first's digest

// The child has no reference to compare with, so both sides hash what they have.
class Digest {
 public:
  static constexpr std::size_t block_bytes = mib;

  void add(std::size_t buffer, std::size_t block, Bytes bytes) {
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    sum_ += std::hash<std::string_view>()(text) * ((buffer << 32) + 2 * block + 1);
  }
  std::uint64_t value() const { return sum_; }

 private:
  std::atomic<std::uint64_t> sum_ = 0;
};

std::uint64_t host_digest(RawBuffers buffers) {
  Digest digest;
  for (std::size_t buffer = 0; buffer < buffers.size(); ++buffer) {
    const auto blocks = split(buffers[buffer].bytes(), Digest::block_bytes);
    parallel_for(blocks.size(), [&](std::size_t block) { digest.add(buffer, block, blocks[block]); });
  }
  return digest.value();
}

std::uint64_t device_digest(const Gpu& gpu, const std::vector<Bytes>& buffers) {
  Digest digest;
  for (std::size_t buffer = 0; buffer < buffers.size(); ++buffer) {
    gpu.read_back(buffers[buffer], Digest::block_bytes,
                  [&](std::size_t block, Bytes bytes) { digest.add(buffer, block, bytes); });
  }
  return digest.value();
}

Result measure_child(Workload& work, const std::filesystem::path& folder, std::uint64_t expected_digest) {
  // The driver keeps a cache of NVRTC's work too, which would make an empty kernel cache look better than it
  // is.
  run_program({this_program(), std::string(first_load_flag), folder},
              {"ZIPFLOW_CACHE_DIR=" + (folder / "kernels").string(), "CUDA_CACHE_DISABLE=1"});
  double first_ms = 0;
  double later_ms = 0;
  std::uint64_t digest = 0;
  std::ifstream answer(folder / answer_file);
  if (!(answer >> first_ms >> later_ms >> digest)) throw std::runtime_error("the child left no answer");
  return {.timing = Timing::of({first_ms}),
          .raw_bytes = total_bytes(work.data.buffers),
          .stored_bytes = work.packed().size(),
          .verified = digest == expected_digest,
          .fields = {{"extra_ms", first_ms - later_ms},
                     {"later_ms", later_ms},
                     {"untimed", "creating the CUDA context, allocating, opening and pinning the table"}}};
}

}  // namespace

void measure_first_loads(Workload& work, const std::filesystem::path& packed_file, Report& report) {
  const Phase phase("first loads");
  const auto folder = packed_file.parent_path();
  std::ofstream job(folder / job_file);
  job << packed_file.filename() << ' ' << work.settings.runs;
  for (const std::size_t size : sizes_of(work.data.buffers)) job << ' ' << size;
  job.close();

  const std::uint64_t digest = host_digest(work.data.buffers);
  for (const char* subject : {"zipflow-first-cold", "zipflow-first-warm"}) {  // the first fills the cache
    report.add({"load", work.data.name, subject}, [&] { return measure_child(work, folder, digest); });
  }
}

void run_first_load(const std::filesystem::path& folder) {
  std::ifstream job(folder / job_file);
  std::filesystem::path packed_file;
  unsigned runs = 0;
  if (!(job >> packed_file >> runs) || runs == 0) throw std::runtime_error("no job in " + folder.string());
  std::vector<std::size_t> sizes;
  for (std::size_t size = 0; job >> size;) sizes.push_back(size);

  const Gpu gpu;
  LoadOptions options = raw_layout_options(gpu);
  options.tune = false;  // the `tuning` suite times the light pass
  const Table table = Table::open(folder / packed_file).pin(options.device);
  gpu.poison({gpu.arena().rest()});
  std::uint64_t digest = 0;
  const auto load = [&](bool first) {
    const Arena::Scope scope(gpu.arena());
    const Stopwatch watch;
    const Batch batch = table.load(options);
    const double time = watch.ms();
    if (first) digest = device_digest(gpu, device_buffers(batch, sizes));
    return time;
  };
  const double first_ms = load(true);
  const double later_ms = repeat(runs, [&] { return load(false); }).median_ms;
  std::ofstream(folder / answer_file) << first_ms << ' ' << later_ms << ' ' << digest << '\n';
}

}  // namespace zipflow::bench
