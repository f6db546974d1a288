// Users' codecs, which zipflow-cc has made into shared libraries. Once loaded, each is an encoding for the
// rest of the process. All have one id, and a plan's parameters say which it needs.
#pragma once

#include <filesystem>

#include "encodings/encoding.hpp"

namespace zipflow::detail {

inline constexpr u32 plugin_id = 37;
inline constexpr u32 most_plugins = 64;

// Returns the encoding's name. Loading the same decoder again changes nothing.
std::string add_plugin(const std::filesystem::path& path);

// In the order in which they were loaded. They never move.
std::span<const Encoding> plugin_encodings();
// Throws `unsupported` if the plan's plug-in is not loaded.
const Encoding& plugin_encoding_of(const Plan& plan);

// Unlike our own encodings, a plug-in need not be exact for every input. Its encoder then throws this.
struct Misfit : Error {
  using Error::Error;
};

}  // namespace zipflow::detail
