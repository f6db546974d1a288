// A file read by position, from any number of threads. It is not mapped, so cutting it short while it is open
// is an error and not a crash.
#pragma once

#include <filesystem>
#include <span>

#include "base/numbers.hpp"

namespace zipflow::detail {

class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  u64 size() const { return size_; }
  void read(u64 offset, std::span<u8> out) const;

 private:
  int descriptor_;
  u64 size_ = 0;
};

}  // namespace zipflow::detail
