// The formats, their suffixes, and the names of outputs.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "options.hpp"

namespace zfzip {

struct Format {
  std::string_view name;
  zipflow::Codec codec;
  std::string_view suffix;
  std::string_view method;  // in a listing
  int least_level;
  int best_level;
  int most_level;
};

inline constexpr std::array formats{Format{"gzip", zipflow::Codec::gzip, ".gz", "defla", 0, 9, 12},
                                    Format{"zlib", zipflow::Codec::zlib, ".zz", "zlib", 0, 9, 12},
                                    Format{"zstd", zipflow::Codec::zstd, ".zst", "zstd", 1, 19, 22},
                                    Format{"lz4", zipflow::Codec::lz4_frame, ".lz4", "lz4", 1, 12, 12},
                                    Format{"snappy", zipflow::Codec::snappy_framed, ".sz", "snapy", 1, 1, 1}};

const Format& format_of(zipflow::Codec codec);

std::string_view base_name(std::string_view path);
// With its slash; empty for the current folder.
std::string_view folder_of(std::string_view path);

// The end of `path` that marks it as compressed, or nothing. Compressing knows only its own format's.
std::string_view compressed_suffix(std::string_view path, const Options& options);
std::string compressed_name(const std::string& path, const Options& options);
// The path itself if it has no such suffix.
std::string decompressed_name(const std::string& path, const Options& options);
// What to try when there is no file at `path` to decompress.
std::vector<std::string> names_with_suffixes(const std::string& path, const Options& options);

// The last part of a header's name, in the folder of `path`. Nothing if that is not a file's name.
std::optional<std::string> restored_name(std::string_view path, std::string_view stored);

}  // namespace zfzip
