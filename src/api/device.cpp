#include "zipflow/device.hpp"

#include <charconv>

#include "base/error.hpp"
#include "base/thread_pool.hpp"
#include "compiler/source.hpp"
#include "device/cuda.hpp"
#include "device/nvrtc.hpp"
#include "runtime/loader.hpp"
#include "runtime/tuner/full_pass.hpp"
#include "simd/simd.hpp"

namespace zipflow {

using namespace detail;

namespace {

// Which NVRTC to look for where there is no driver to ask.
constexpr int newest_known_cuda = 13000;

void run_test_kernel(Card& card) {
  const std::string source = fmt::format(
      "extern \"C\" __global__ void {}(const void*, unsigned* status) {{ *status = 1; }}", kernel_name);
  const Function function = card.kernels().get(std::array{std::string_view(source)}, 1)[0];
  const Memory status = card.borrow_pinned(sizeof(u32));
  store_at(status.get(), u32{0});
  card.gpu().launch(function, {1, 1, 1}, nullptr, reinterpret_cast<u32*>(status.get()), nullptr);
  card.gpu().finish_stream(nullptr);
  if (load_at<u32>(status.get()) != 1) fail(ErrorCode::device, "a test kernel did not run");
}

// Keeps the first reason.
template <class Action>
void attempt(std::string& problem, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (problem.empty()) problem = error.what();
  }
}

}  // namespace

Device Device::parse(std::string_view text) {
  if (text == "auto") return {};
  if (text == "cpu") return cpu();
  if (text == "cuda") return cuda();
  constexpr std::string_view prefix = "cuda:";
  if (text.starts_with(prefix)) {
    int index = 0;
    const auto [end, error] = std::from_chars(text.data() + prefix.size(), text.data() + text.size(), index);
    if (error == std::errc() && end == text.data() + text.size() && index >= 0) return cuda(index);
  }
  fail(ErrorCode::invalid_argument, "unknown device {}; use auto, cpu, cuda or cuda:N", in_quotes(text));
}

Device Device::resolve() const {
  if (!card_for(*this)) return cpu();
  return kind == Kind::automatic ? cuda() : *this;
}

std::string Device::name() const {
  if (kind == Kind::cuda) return fmt::format("cuda:{}", index);
  return kind == Kind::cpu ? "cpu" : "auto";
}

SystemInfo diagnose() {
  SystemInfo system{thread_count(0), std::string(simd::instruction_set())};
  system.kernel_cache = DiskCache(default_cache_folder()).folder().string();
  int cuda = newest_known_cuda;
  attempt(system.problem, [&] {
    cuda = cuda_version();
    system.driver = fmt::format("{}.{}", cuda / 1000, cuda % 1000 / 10);
    system.gpus = list_gpus();
  });
  attempt(system.problem, [&] { system.nvrtc = Nvrtc::find(cuda / 1000).description(); });
  for (GpuInfo& gpu : system.gpus) {
    attempt(gpu.problem, [&] {
      const std::shared_ptr<Card> card = Card::open(gpu.index);
      run_test_kernel(*card);
      gpu.link_bytes_per_second = measure_link(*card);
    });
  }
  if (system.problem.empty() && std::ranges::none_of(system.gpus, &std::string::empty, &GpuInfo::problem)) {
    system.problem = system.gpus.empty() ? "the driver sees no GPU" : system.gpus[0].problem;
  }
  return system;
}

std::string_view version() noexcept { return ZIPFLOW_VERSION; }

}  // namespace zipflow
