// A file that appears whole or not at all.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace zipflow {

// Nothing is visible at `path` before `commit`; destroying the object earlier discards what was written.
class OutputFile {
 public:
  // Unless `overwrite` is set, a file at `path` is an error, both here and at `commit`.
  OutputFile(std::filesystem::path path, bool overwrite);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  void write(std::span<const std::byte> bytes);
  // Flushes to the disk, then gives the file its name.
  void commit();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;  // empty while the file has no name
  bool overwrite_;
  int descriptor_ = -1;
};

}  // namespace zipflow
