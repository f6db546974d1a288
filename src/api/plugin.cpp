#include "zipflow/plugin.hpp"

#include "encodings/plugin/plugin.hpp"

namespace zipflow {

std::string load_plugin(const std::filesystem::path& path) { return detail::add_plugin(path); }

}  // namespace zipflow
