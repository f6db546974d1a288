// zfzip: a parallel gzip, zlib, zstd, lz4 and snappy that takes the place of gzip and pigz.
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>

#include "session.hpp"

namespace zfzip {
namespace {

int run(const Options& options) {
  Messages messages(options.verbosity);
  if (options.action == Action::help || options.action == Action::version) {
    const std::string text =
        options.action == Action::help ? help_text : fmt::format("zfzip {}\n", zipflow::version());
    write_all(STDOUT_FILENO, "stdout", std::as_bytes(std::span(text)));
  } else {
    // A GPU that cannot be used is one error, and not one for each file.
    if (options.stream.device.kind == zipflow::Device::Kind::cuda) options.stream.device.resolve();
    Session(options, messages).run();
  }
  // A network file system may tell of a full disk only now.
  if (close(STDOUT_FILENO) != 0) throw WriteError("stdout", errno);
  return messages.exit_status();
}

}  // namespace
}  // namespace zfzip

int main(int count, char** arguments) {
  using namespace zfzip;
  Messages fatal(Verbosity::normal);
  try {
    prepare_standard_descriptors();
    return run(parse_options(count, arguments));
  } catch (const UsageError& error) {
    fatal.error(fmt::format("{}; try 'zfzip --help'", error.what()));
  } catch (const std::exception& error) {
    fatal.error(error.what());
  }
  return fatal.exit_status();
}
