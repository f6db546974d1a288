// Descriptors, and reading and writing them for the library.
#pragma once

#include <sys/stat.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "zipflow/streams.hpp"

namespace zfzip {

// Its message names the file. The next file is still tried.
struct FileError : std::runtime_error {
  FileError(std::string_view name, int number);
};

// No other file is tried after this, as the disk is likely full.
struct WriteError : FileError {
  using FileError::FileError;
};

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// Fills those of the three that are closed, so that no file takes their place, and widens those that are
// pipes.
void prepare_standard_descriptors();

zipflow::ByteReader reader_of(int descriptor, std::string name);
void write_all(int descriptor, std::string_view name, std::span<const std::byte> bytes);

// The paths of what a folder holds, sorted.
std::vector<std::string> entries_of(const std::string& folder);
bool is_present(const std::string& path);
bool is_same_file(const struct stat& one, const struct stat& other);

}  // namespace zfzip
