// Opens plug-ins, and finds the one that a plan needs.
#include <dlfcn.h>

#include <atomic>
#include <cstring>
#include <mutex>

#include "encodings/plugin/loaded.hpp"

namespace zipflow::detail {
namespace plugins {
namespace {

// Entries are only added, and are complete before `count` takes them in, so readers need no lock.
struct Library {
  std::mutex mutex;
  std::array<std::optional<Loaded>, most_plugins> loaded;
  std::array<Encoding, most_plugins> encodings;
  std::atomic<u32> count = 0;
  std::map<const plugin::Description*, std::filesystem::file_time_type> file_times;
};

Library& library() {
  static Library& only = *new Library;
  return only;
}

const plugin::Description& open_description(const std::filesystem::path& path) {
  // A bare name would be sought on the loader's path.
  const std::string file = std::filesystem::absolute(path);
  void* handle = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    std::string_view cause = dlerror();
    if (cause.starts_with(file + ": ")) cause.remove_prefix(file.size() + 2);
    fail(ErrorCode::io, "cannot load the plug-in: {}", printable(cause));
  }
  const auto* description = static_cast<const plugin::Description*>(dlsym(handle, "zipflow_plugin"));
  if (description == nullptr) {
    dlclose(handle);
    fail(ErrorCode::invalid_argument, "it is not a plug-in; zipflow-cc makes those");
  }
  if (description->version != plugin::interface_version)
    fail(ErrorCode::unsupported, "the plug-in needs a newer ZipFlow");
  return *description;
}

// For a path that it has seen, the loader gives the old code.
void require_unchanged(const plugin::Description& description, const std::filesystem::path& path) {
  std::error_code is_gone;
  const auto time = std::filesystem::last_write_time(path, is_gone);
  const std::lock_guard lock(library().mutex);
  if (library().file_times.emplace(&description, time).first->second != time && !is_gone)
    fail(ErrorCode::invalid_argument, "it has changed since it was loaded; start a new process to use it");
}

u32 index_for(const Plan& plan) {
  require_intact(plan.parameters.size() == parameter_count, "a plan does not fit its encoding");
  const std::span<const u64> name = std::span(plan.parameters).subspan(name_parameter);
  const u64 fingerprint = plan.parameters[fingerprint_parameter];
  for (u32 index = 0; index < library().count; ++index) {
    const Loaded& loaded = *library().loaded[index];
    if (!std::ranges::equal(name, loaded.name_words)) continue;
    if (loaded.fingerprint == fingerprint) return index;
    fail(ErrorCode::unsupported,
         "it needs the plug-in '{}' with the fingerprint {:016x}, and the one that is loaded has {:016x}; if "
         "their decoders agree, give zipflow-cc the first with --fingerprint",
         loaded.name, fingerprint, loaded.fingerprint);
  }
  const auto* text = reinterpret_cast<const char*>(name.data());
  fail(ErrorCode::unsupported, "it needs the plug-in {}; load that first, with --plugin or load_plugin",
       in_quotes({text, strnlen(text, longest_name)}));
}

}  // namespace

void add(const plugin::Description& description) {
  Library& all = library();
  const std::lock_guard lock(all.mutex);
  const std::string_view name = description.name;
  for (u32 index = 0; index < all.count; ++index) {
    if (name != all.loaded[index]->name) continue;
    if (description.fingerprint == all.loaded[index]->fingerprint) return;
    fail(ErrorCode::invalid_argument, "another plug-in named '{}' is loaded already", name);
  }
  if (name == "auto")
    fail(ErrorCode::invalid_argument, "the name '{}' is ZipFlow's own; give zipflow-cc another with --name",
         name);
  if (all.count == most_plugins)
    fail(ErrorCode::unsupported, "at most {} plug-ins can be loaded", most_plugins);
  all.encodings[all.count] = make_encoding(all.loaded[all.count].emplace(description));
  ++all.count;
}

const Loaded& loaded_for(const Plan& plan) { return *library().loaded[index_for(plan)]; }

}  // namespace plugins

std::string add_plugin(const std::filesystem::path& path) {
  return at_place([&] { return printable(path.string()); },
                  [&] {
                    if (path.empty()) fail(ErrorCode::invalid_argument, "the plug-in's path is empty");
                    const plugin::Description& description = plugins::open_description(path);
                    plugins::require_unchanged(description, path);
                    plugins::add(description);
                    return description.name;
                  });
}

std::span<const Encoding> plugin_encodings() {
  return std::span(plugins::library().encodings).first(plugins::library().count);
}

const Encoding& plugin_encoding_of(const Plan& plan) {
  return plugins::library().encodings[plugins::index_for(plan)];
}

}  // namespace zipflow::detail
