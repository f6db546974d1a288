// The disk tier's one file. It has no name and only its user may read it, so it is gone when the process is,
// however that ends. Any number of threads may use it at once.
#pragma once

#include <filesystem>
#include <span>

#include "base/numbers.hpp"

namespace zipflow::detail {

class SpillFile {
 public:
  // An empty folder means the system's for temporary files.
  explicit SpillFile(const std::filesystem::path& folder);
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  virtual ~SpillFile();

  u64 available_bytes() const;
  // A write beyond this would kill the process.
  static u64 size_limit();
  // Returns the checksum that `read` needs.
  virtual u64 write(u64 offset, std::span<const u8> bytes);
  virtual void read(u64 offset, std::span<u8> bytes, u64 sum);
  // Gives the space back, where the file system can.
  void discard(u64 offset, u64 bytes) noexcept;

 private:
  std::string name_;  // for messages
  int descriptor_ = -1;
};

}  // namespace zipflow::detail
