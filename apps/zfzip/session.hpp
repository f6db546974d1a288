// gzip's rules for files: which are taken, what their outputs are called, and when a source is removed.
#pragma once

#include "files.hpp"
#include "listing.hpp"
#include "messages.hpp"

namespace zfzip {

class Session {
 public:
  Session(const Options& options, Messages& messages)
      : options_(options), messages_(messages), listing_(options.verbosity) {}

  // A file that fails gets a message, and the next is tried. Only a `WriteError` comes out.
  void run();

 private:
  struct Source {
    std::string name;
    Descriptor descriptor;
    struct stat status {};
    bool is_standard_input = false;
  };

  void guarded(const std::string& name, const std::function<void()>& work);
  void take_standard_input();
  void take_path(const std::string& path, bool is_operand);
  std::string with_missing_suffix(const std::string& path) const;
  bool is_replaceable(const Source& source);
  bool has_fitting_suffix(const std::string& path, bool is_operand);

  zipflow::StreamReport code(const Source& source, const zipflow::ByteWriter& write, bool may_pass_through);
  void examine(const Source& source);
  void send(const Source& source);
  void replace(const Source& source);
  bool may_write(const Source& source, const std::string& path, bool& overwrite);
  bool remove(const Source& source);

  std::string name_for(const Source& source, const zipflow::StreamReport& report) const;
  std::timespec time_for(const Source& source, const zipflow::StreamReport& report) const;
  std::string saving_of(const zipflow::StreamReport& report) const;

  const Options& options_;
  Messages& messages_;
  Listing listing_;
};

}  // namespace zfzip
