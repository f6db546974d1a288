#include "device/kernel_cache.hpp"

#include <fmt/core.h>

#include "base/checksum.hpp"
#include "base/thread_pool.hpp"
#include "compiler/source.hpp"

namespace zipflow::detail {
namespace {

u64 headers_checksum() {
  std::string all;
  for (const DeviceHeader& header : device_headers()) all.append(header.name).append(header.text);
  return checksum(all);
}

}  // namespace

bool KernelCache::has_loaded(std::span<const std::string_view> sources) {
  const std::lock_guard lock(mutex_);
  return std::ranges::all_of(sources, [&](std::string_view source) { return functions_.contains(source); });
}

std::vector<Function> KernelCache::get(std::span<const std::string_view> sources, unsigned threads) {
  std::vector<Function> functions(sources.size());
  std::vector<std::size_t> missing;
  {
    const std::lock_guard lock(mutex_);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      const auto found = functions_.find(sources[i]);
      if (found == functions_.end()) {
        missing.push_back(i);
      } else {
        functions[i] = found->second;
      }
    }
  }
  if (missing.empty()) return functions;

  const std::string context =
      fmt::format("{}\nheaders {:016x}\n", gpu_.compiler_identity(), headers_checksum());
  ThreadPool(threads).run(missing.size(), [&](std::size_t task) {
    const std::string source(sources[missing[task]]);
    std::optional<std::string> image = disk_.find(context + source);
    if (!image) {
      image = gpu_.compile(source);
      disk_.store(context + source, *image);
    }
    const std::lock_guard lock(mutex_);
    if (!functions_.contains(source)) functions_.emplace(source, gpu_.load(*image));
    functions[missing[task]] = functions_.at(source);
  });
  return functions;
}

}  // namespace zipflow::detail
