#include "device/tuned_settings.hpp"

#include <fmt/core.h>

#include "compiler/source.hpp"

namespace zipflow::detail {

std::string TunedSettings::whole_key(const std::string& key) {
  return fmt::format("{}\n{}\nheaders {:016x}\n{}", gpu_.card_identity(), gpu_.compiler_identity(),
                     headers_checksum(), key);
}

std::optional<Choice> TunedSettings::read(const std::string& key) {
  if (folder().empty()) return std::nullopt;
  const std::optional<std::string> bytes = disk_.find(whole_key(key));
  if (!bytes || bytes->size() % sizeof(u64) != 0) return std::nullopt;
  Choice setting(bytes->size() / sizeof(u64));
  for (std::size_t i = 0; i < setting.size(); ++i) setting[i] = load_at<u64>(bytes->data(), i);
  return setting;
}

std::optional<Choice> TunedSettings::find(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto known = known_.find(key);
  return known != known_.end() ? known->second : known_.emplace(key, read(key)).first->second;
}

void TunedSettings::keep(const std::string& key, const Choice& setting) {
  disk_.store(whole_key(key), {reinterpret_cast<const char*>(setting.data()), setting.size() * sizeof(u64)});
  const std::lock_guard lock(mutex_);
  known_[key] = setting;
}

}  // namespace zipflow::detail
