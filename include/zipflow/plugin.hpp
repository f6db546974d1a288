// Your own encodings. docs/custom-codecs.md says how zipflow-cc makes them from C or C++.
#pragma once

#include <filesystem>
#include <string>

namespace zipflow {

// Returns the encoding's name. From then on, in this process, plans can name it, the planner may pick it, and
// tables that use it open. A plug-in is a shared library and runs as one, so load only those that you trust.
// Loading one again changes nothing.
std::string load_plugin(const std::filesystem::path& path);

}  // namespace zipflow
