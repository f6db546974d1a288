#include "names.hpp"

#include <strings.h>

#include <algorithm>

namespace zfzip {
namespace {

using zipflow::Codec;

struct Suffix {
  Codec codec;
  std::string_view text;
  std::string_view replacement;
};

constexpr std::array suffixes{Suffix{Codec::gzip, ".gz"},          Suffix{Codec::gzip, "-gz"},
                              Suffix{Codec::gzip, ".z"},           Suffix{Codec::gzip, "-z"},
                              Suffix{Codec::gzip, "_z"},           Suffix{Codec::gzip, ".tgz", ".tar"},
                              Suffix{Codec::gzip, ".taz", ".tar"}, Suffix{Codec::zlib, ".zz"},
                              Suffix{Codec::zstd, ".zst"},         Suffix{Codec::zstd, ".tzst", ".tar"},
                              Suffix{Codec::lz4_frame, ".lz4"},    Suffix{Codec::snappy_framed, ".sz"}};

// In either case, and after at least one other character.
bool has_suffix(std::string_view path, std::string_view suffix) {
  return base_name(path).size() > suffix.size() &&
         strncasecmp(path.end() - suffix.size(), suffix.data(), suffix.size()) == 0;
}

// A known one that is longer wins over the user's, so that `-S z` takes all of ".gz".
Suffix suffix_of(std::string_view path, const Options& options) {
  Suffix found{options.codec};
  if (!options.suffix.empty() && has_suffix(path, options.suffix)) found.text = options.suffix;
  for (const Suffix& suffix : suffixes) {
    const bool applies = !options.compresses() || suffix.codec == options.codec;
    if (applies && suffix.text.size() >= found.text.size() && has_suffix(path, suffix.text)) found = suffix;
  }
  return found;
}

}  // namespace

const Format& format_of(Codec codec) { return *std::ranges::find(formats, codec, &Format::codec); }

std::string_view base_name(std::string_view path) { return path.substr(folder_of(path).size()); }

std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::string_view compressed_suffix(std::string_view path, const Options& options) {
  return path.substr(path.size() - suffix_of(path, options).text.size());
}

std::string compressed_name(const std::string& path, const Options& options) {
  return path + (options.suffix.empty() ? std::string(format_of(options.codec).suffix) : options.suffix);
}

std::string decompressed_name(const std::string& path, const Options& options) {
  const Suffix suffix = suffix_of(path, options);
  return path.substr(0, path.size() - suffix.text.size()).append(suffix.replacement);
}

std::vector<std::string> names_with_suffixes(const std::string& path, const Options& options) {
  std::vector<std::string> names;
  if (!options.suffix.empty()) names.push_back(path + options.suffix);
  for (const Suffix& suffix : suffixes) {
    if (suffix.replacement.empty()) names.push_back(path + std::string(suffix.text));
  }
  return names;
}

std::optional<std::string> restored_name(std::string_view path, std::string_view stored) {
  const std::string_view name = base_name(stored);
  if (name.empty() || name == "." || name == "..") return {};
  return std::string(folder_of(path)).append(name);
}

}  // namespace zfzip
