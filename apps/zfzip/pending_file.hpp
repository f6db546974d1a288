// An output that has no name until it is whole. Unlike the library's `OutputFile`, it is named at the end,
// when a header's name is known, takes its source's owner, mode and times, and is flushed only on request.
#pragma once

#include "files.hpp"

namespace zfzip {

// Until `commit`, only its owner can read it, and neither an error nor a signal leaves it behind.
class PendingFile {
 public:
  // It lies in the folder of `path`, which also names it in errors. A durable one outlasts a crash once it is
  // committed.
  PendingFile(std::string path, bool is_durable);
  ~PendingFile();
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;

  void write(std::span<const std::byte> bytes);
  // Returns an `errno` if the mode or the times could not be set, or else 0.
  int take_attributes(const struct stat& source);
  // `path` is in the same folder.
  void commit(const std::string& path, bool overwrite);

 private:
  // `create` returns whether it made the path that it is given.
  void name_temporarily(const std::function<bool(const char*)>& create);
  bool link_as(const char* path) const;
  void flush_folder() const;

  std::string path_;
  std::string folder_;
  bool is_durable_;
  std::string temporary_;  // empty while it has no name
  Descriptor descriptor_;
  off_t written_ = 0;
  off_t on_its_way_ = 0;
};

}  // namespace zfzip
