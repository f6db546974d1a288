#include "device/kernel_cache.hpp"

#include <fmt/core.h>

#include "base/thread_pool.hpp"
#include "compiler/source.hpp"
#include "device/recorder.hpp"

namespace zipflow::detail {

Function KernelCache::find(KernelKey key) {
  const std::lock_guard lock(mutex_);
  const auto found = functions_.find(key);
  return found == functions_.end() ? nullptr : found->second;
}

bool KernelCache::has_loaded(std::span<const KernelKey> keys) {
  return std::ranges::all_of(keys, [&](KernelKey key) { return find(key) != nullptr; });
}

Function KernelCache::build(KernelKey key) {
  const std::string source(key.source);
  const std::string name =
      fmt::format("{}\nheaders {:016x}\n{}", gpu_.compiler_identity(), headers_checksum(), source);
  std::optional<std::string> image = disk_.find(name);
  if (!image) {
    image = gpu_.compile(source);
    disk_.store(name, *image);
  }
  const std::lock_guard lock(mutex_);
  key.source = *sources_.insert(source).first;
  if (!functions_.contains(key)) functions_.emplace(key, gpu_.load(*image, key.shared_percent));
  return functions_.at(key);
}

std::vector<Function> KernelCache::get(std::span<const KernelKey> keys, unsigned threads) {
  std::vector<Function> functions;
  std::vector<std::size_t> missing;
  for (const KernelKey key : keys) {
    if (functions.emplace_back(find(key)) == nullptr) missing.push_back(functions.size() - 1);
  }
  if (missing.empty()) return functions;
  const HostSpan span(Activity::compile);
  ThreadPool(threads).run(missing.size(),
                          [&](std::size_t i) { functions[missing[i]] = build(keys[missing[i]]); });
  return functions;
}

std::vector<Function> KernelCache::get(std::span<const std::string_view> sources, unsigned threads) {
  std::vector<KernelKey> keys(sources.size());
  std::ranges::transform(sources, keys.begin(), [](std::string_view source) { return KernelKey{source}; });
  return get(keys, threads);
}

}  // namespace zipflow::detail
