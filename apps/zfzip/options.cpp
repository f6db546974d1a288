#include "options.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <charconv>
#include <string_view>

#include "names.hpp"

namespace zfzip {

const char* const help_text = R"(Usage: zfzip [OPTION]... [FILE]...
Compress or decompress each FILE in place, in parallel. With no FILE, or with -, use standard input and output.

  -d, --decompress     decompress; the format is told from the data
  -t, --test           check compressed files
  -l, --list           list their sizes
  -c, --stdout         write to standard output, and keep the files
  -k, --keep           keep the files
  -f, --force          overwrite outputs, take links, and use a terminal
  -r, --recursive      take the files in folders too
  -S, --suffix SUFFIX  use SUFFIX for compressed files
  -n, --no-name        neither store nor restore the name and the time
  -N, --name           store and restore them
  -m, --no-time        the same for the time alone; -M, --time
  -q, --quiet          print no warnings
  -v, --verbose        print each file's name and ratio
  -Y, --synchronous    flush an output to the disk even if its source is kept

      --format FORMAT  gzip (the default), zlib, zstd, lz4 or snappy
  -z, --zlib           the same as --format zlib
  -1, --fast           compress faster; gzip's levels are -0 to -12, and zstd's go up to -22
  -9, --best           compress better
  -p, --processes N    use N threads (default: every core)
  -b, --blocksize N    compress blocks of N KiB
  -i, --independent    accepted; blocks are always independent
  -R, --rsyncable      keep a change in the input local in the output
      --single-member  write gzip as one member, for readers that stop after the first
      --device DEVICE  cpu (the default), cuda or cuda:N

  -h, --help           print this
  -V, --version        print the version

The exit status is 0, or 1 after an error, or else 2 after a warning. `man zfzip` has the rest.
)";

namespace {

enum LongOnly { format_flag = 256, device_flag, single_member_flag, fast_flag, best_flag };

// The minus has operands come in their places, so that `optind` shows which word a digit is in.
constexpr const char* short_flags = "-:0123456789b:cdfhiklmMnNp:qrRS:tvVYz";
constexpr int operand = 1;

constexpr option long_flags[] = {{"best", no_argument, nullptr, best_flag},
                                 {"blocksize", required_argument, nullptr, 'b'},
                                 {"decompress", no_argument, nullptr, 'd'},
                                 {"device", required_argument, nullptr, device_flag},
                                 {"fast", no_argument, nullptr, fast_flag},
                                 {"force", no_argument, nullptr, 'f'},
                                 {"format", required_argument, nullptr, format_flag},
                                 {"help", no_argument, nullptr, 'h'},
                                 {"independent", no_argument, nullptr, 'i'},
                                 {"keep", no_argument, nullptr, 'k'},
                                 {"list", no_argument, nullptr, 'l'},
                                 {"name", no_argument, nullptr, 'N'},
                                 {"no-name", no_argument, nullptr, 'n'},
                                 {"no-time", no_argument, nullptr, 'm'},
                                 {"processes", required_argument, nullptr, 'p'},
                                 {"quiet", no_argument, nullptr, 'q'},
                                 {"recursive", no_argument, nullptr, 'r'},
                                 {"rsyncable", no_argument, nullptr, 'R'},
                                 {"silent", no_argument, nullptr, 'q'},
                                 {"single-member", no_argument, nullptr, single_member_flag},
                                 {"stdout", no_argument, nullptr, 'c'},
                                 {"suffix", required_argument, nullptr, 'S'},
                                 {"synchronous", no_argument, nullptr, 'Y'},
                                 {"test", no_argument, nullptr, 't'},
                                 {"time", no_argument, nullptr, 'M'},
                                 {"to-stdout", no_argument, nullptr, 'c'},
                                 {"uncompress", no_argument, nullptr, 'd'},
                                 {"verbose", no_argument, nullptr, 'v'},
                                 {"version", no_argument, nullptr, 'V'},
                                 {"zlib", no_argument, nullptr, 'z'},
                                 {}};

unsigned number_up_to(unsigned most, std::string_view flag, std::string_view text) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number == 0 || number > most)
    throw UsageError(fmt::format("{} takes a number from 1 to {}, not '{}'", flag, most, text));
  return number;
}

class Parser {
 public:
  Options run(int count, char** arguments) {
    opterr = 0;  // it would print a word as it is
    for (int word = optind, flag = 0;
         (flag = getopt_long(count, arguments, short_flags, long_flags, nullptr)) != -1; word = optind) {
      if (flag == '?') throw UsageError(fmt::format("unknown or ambiguous option in '{}'", arguments[word]));
      if (flag == ':') throw UsageError(fmt::format("'{}' needs a value", arguments[word]));
      if (flag == 'h' || flag == 'V') return {.action = flag == 'h' ? Action::help : Action::version};
      const bool is_digit = flag >= '0' && flag <= '9';
      is_digit ? take_digit(flag - '0') : take(flag);
      continues_level_ = is_digit && optind == word;
    }
    options_.files.insert(options_.files.end(), arguments + optind, arguments + count);
    if (options_.files.empty()) options_.files = {"-"};
    options_.uses_name = uses_name_.value_or(options_.compresses());
    options_.uses_time = uses_time_.value_or(options_.compresses());
    if (options_.compresses()) settle_compression();
    return options_;
  }

 private:
  static constexpr int beyond_any_level = 100;

  void take_digit(int digit) {
    level_ = continues_level_ ? std::min(*level_ * 10 + digit, beyond_any_level) : digit;
    wants_best_ = false;
  }

  void take(int flag) {
    constexpr unsigned most_threads = 4096;
    constexpr unsigned kibibyte = 1024;
    // clang-format off
    switch (flag) {
      case operand: options_.files.emplace_back(optarg); break;
      case 'd': options_.action = std::max(options_.action, Action::decompress); break;
      case 't': options_.action = std::max(options_.action, Action::test); break;
      case 'l': options_.action = Action::list; break;
      case 'c': options_.to_standard_output = true; break;
      case 'k': options_.keep = true; break;
      case 'f': options_.force = true; break;
      case 'r': options_.recursive = true; break;
      case 'Y': options_.synchronous = true; break;
      case 'q': options_.verbosity = Verbosity::quiet; break;
      case 'v': options_.verbosity = Verbosity::verbose; break;
      case 'n': case 'N': uses_name_ = uses_time_ = flag == 'N'; break;
      case 'm': case 'M': uses_time_ = flag == 'M'; break;
      case 'S': take_suffix(optarg); break;
      case 'z': options_.codec = zipflow::Codec::zlib; break;
      case 'R': options_.stream.rsyncable = true; break;
      case 'p': options_.stream.threads = number_up_to(most_threads, "-p", optarg); break;
      case 'b': options_.stream.chunk_bytes = number_up_to(kibibyte * kibibyte, "-b", optarg) * kibibyte; break;
      case format_flag: take_format(optarg); break;
      case device_flag: options_.stream.device = zipflow::Device::parse(optarg); break;
      case single_member_flag: options_.stream.single_member = true; break;
      case fast_flag: level_ = 1; wants_best_ = false; break;
      case best_flag: wants_best_ = true; break;
      default: break;
    }
    // clang-format on
  }

  void take_suffix(std::string_view suffix) {
    if (suffix.empty() || suffix.find('/') != std::string_view::npos)
      throw UsageError(fmt::format("invalid suffix '{}'", suffix));
    options_.suffix = suffix;
  }

  void take_format(std::string_view name) {
    const auto* const found = std::ranges::find(formats, name, &Format::name);
    if (found == formats.end())
      throw UsageError(fmt::format("there is no format '{}'; use gzip, zlib, zstd, lz4 or snappy", name));
    options_.codec = found->codec;
  }

  void settle_compression() {
    const Format& format = format_of(options_.codec);
    if (options_.stream.single_member && options_.codec != zipflow::Codec::gzip)
      throw UsageError(fmt::format("--single-member is for gzip, not {}", format.name));
    if (wants_best_) level_ = format.best_level;
    // Snappy has no levels, and a script that passes one still works.
    if (!level_ || format.least_level == format.most_level) return;
    if (*level_ < format.least_level || *level_ > format.most_level) {
      throw UsageError(
          fmt::format("the levels of {} are -{} to -{}", format.name, format.least_level, format.most_level));
    }
    options_.stream.level = level_;
  }

  Options options_;
  std::optional<int> level_;
  bool continues_level_ = false;
  bool wants_best_ = false;
  std::optional<bool> uses_name_;
  std::optional<bool> uses_time_;
};

}  // namespace

Options parse_options(int count, char** arguments) { return Parser().run(count, arguments); }

}  // namespace zfzip
