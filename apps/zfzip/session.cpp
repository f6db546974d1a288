#include "session.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <limits>

#include "names.hpp"
#include "pending_file.hpp"

namespace zfzip {

using zipflow::StreamReport;

void Session::run() {
  for (const std::string& file : options_.files) {
    if (file == "-") {
      guarded("stdin", [&] { take_standard_input(); });
    } else {
      const std::string path = with_missing_suffix(file);
      guarded(path, [&] { take_path(path, true); });
    }
  }
  listing_.print_totals();
}

void Session::guarded(const std::string& name, const std::function<void()>& work) {
  try {
    work();
  } catch (const WriteError&) {
    throw;
  } catch (const FileError& error) {
    messages_.error(error.what());
  } catch (const zipflow::Error& error) {
    messages_.error(fmt::format("{}: {}", name, error.what()));
  }
}

void Session::take_standard_input() {
  if (!options_.compresses() && !options_.force && isatty(STDIN_FILENO) != 0)
    return messages_.error("compressed data not read from a terminal. Use -f to force decompression.");
  Source source{"stdin", Descriptor(dup(STDIN_FILENO)), {}, true};
  if (fstat(source.descriptor.get(), &source.status) != 0) throw FileError(source.name, errno);
  options_.only_reads() ? examine(source) : send(source);
}

std::string Session::with_missing_suffix(const std::string& path) const {
  if (options_.compresses() || is_present(path) || !compressed_suffix(path, options_).empty()) return path;
  for (const std::string& name : names_with_suffixes(path, options_)) {
    if (is_present(name)) return name;
  }
  return path;
}

void Session::take_path(const std::string& path, bool is_operand) {
  // Only an operand that is not to be replaced may be a pipe or a device, and wait for its other end.
  const bool may_be_special = is_operand && !options_.makes_files();
  const bool follows_links = options_.force || !options_.makes_files();
  const int flags =
      O_RDONLY | O_CLOEXEC | O_NOCTTY | (may_be_special ? 0 : O_NONBLOCK) | (follows_links ? 0 : O_NOFOLLOW);
  Source source{path, Descriptor(open(path.c_str(), flags))};
  if (!source.descriptor || fstat(source.descriptor.get(), &source.status) != 0) throw FileError(path, errno);

  if (S_ISDIR(source.status.st_mode)) {
    source.descriptor = Descriptor();
    // A link that the walk finds could lead out of the folder, or round in a circle.
    struct stat own {};
    const bool is_found_link = !is_operand && lstat(path.c_str(), &own) == 0 && S_ISLNK(own.st_mode);
    if (!options_.recursive || is_found_link) return messages_.warning(path + " is a directory -- ignored");
    for (const std::string& entry : entries_of(path)) guarded(entry, [&] { take_path(entry, false); });
  } else if (!S_ISREG(source.status.st_mode) && !may_be_special) {
    messages_.warning(path + " is not a directory or a regular file -- ignored");
  } else if (options_.makes_files()) {
    if (is_replaceable(source) && has_fitting_suffix(path, is_operand)) replace(source);
  } else if (!options_.only_reads()) {
    send(source);
  } else if (is_operand || has_fitting_suffix(path, is_operand)) {
    examine(source);
  }
}

bool Session::is_replaceable(const Source& source) {
  const mode_t mode = source.status.st_mode;
  const nlink_t others = source.status.st_nlink - 1;
  std::string objection;
  if ((mode & S_ISUID) != 0) {
    objection = "is set-user-ID on execution";
  } else if ((mode & S_ISGID) != 0) {
    objection = "is set-group-ID on execution";
  } else if (!options_.force && (mode & S_ISVTX) != 0) {
    objection = "has the sticky bit set";
  } else if (!options_.force && source.status.st_nlink > 1) {
    objection = fmt::format("has {} other link{}", others, others == 1 ? "" : "s");
  }
  if (!objection.empty()) messages_.warning(fmt::format("{} {} -- ignored", source.name, objection));
  return objection.empty();
}

// A walk passes over the others in silence.
bool Session::has_fitting_suffix(const std::string& path, bool is_operand) {
  const std::string_view suffix = compressed_suffix(path, options_);
  if (options_.compresses() ? suffix.empty() || options_.force : !suffix.empty()) return true;
  if (options_.verbosity == Verbosity::verbose || (is_operand && options_.verbosity == Verbosity::normal)) {
    if (options_.compresses()) {
      messages_.remark(fmt::format("{} already has {} suffix -- unchanged", path, suffix));
    } else {
      messages_.warning(path + ": unknown suffix -- ignored");
    }
  }
  return false;
}

StreamReport Session::code(const Source& source, const zipflow::ByteWriter& write, bool may_pass_through) {
  const zipflow::ByteReader read = reader_of(source.descriptor.get(), source.name);
  zipflow::StreamOptions stream = options_.stream;
  if (!options_.compresses()) {
    stream.pass_through = may_pass_through && options_.force;
    StreamReport report = zipflow::decode_stream(std::nullopt, read, write, stream);
    if (report.has_trailing_junk)
      messages_.warning(source.name + ": decompression OK, trailing garbage ignored");
    return report;
  }
  const bool has_header = options_.codec == zipflow::Codec::gzip;
  if (has_header && options_.uses_name && !source.is_standard_input) stream.name = base_name(source.name);
  if (has_header && options_.uses_time && S_ISREG(source.status.st_mode)) {
    const std::time_t time = source.status.st_mtime;
    if (time > 0 && time <= std::numeric_limits<std::uint32_t>::max()) {
      stream.modified = time;
    } else {
      messages_.warning(source.name + ": file timestamp out of range for gzip format");
    }
  }
  return zipflow::encode_stream(options_.codec, read, write, stream);
}

// A listing decodes too, since no trailer has the size of many members, or of 4 GiB.
void Session::examine(const Source& source) {
  if (options_.action == Action::list) {
    const StreamReport report = code(source, listing_.start_row(), false);
    return listing_.finish_row(report, name_for(source, report), time_for(source, report).tv_sec);
  }
  const zipflow::ByteWriter discard = [](std::span<const std::byte>) {};
  code(source, discard, false);
  messages_.outcome(source.name, " OK");
}

void Session::send(const Source& source) {
  if (options_.compresses() && !options_.force && isatty(STDOUT_FILENO) != 0)
    return messages_.error("compressed data not written to a terminal. Use -f to force compression.");
  struct stat output {};
  if (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode) && is_same_file(output, source.status))
    return messages_.error(source.name + " is also the output");
  const zipflow::ByteWriter write = [](std::span<const std::byte> bytes) {
    write_all(STDOUT_FILENO, "stdout", bytes);
  };
  messages_.outcome(source.name, saving_of(code(source, write, true)));
}

void Session::replace(const Source& source) {
  std::string path = name_for(source, {});
  bool overwrite = options_.force;
  const bool is_named_by_header = !options_.compresses() && options_.uses_name;
  if (!is_named_by_header && !may_write(source, path, overwrite)) return;

  PendingFile output(path, !options_.keep || options_.synchronous);
  const zipflow::ByteWriter write = [&](std::span<const std::byte> bytes) { output.write(bytes); };
  const StreamReport report = code(source, write, false);
  path = name_for(source, report);
  if (is_named_by_header && !may_write(source, path, overwrite)) return;

  struct stat attributes = source.status;
  attributes.st_mtim = time_for(source, report);
  if (const int number = output.take_attributes(attributes); number != 0)
    messages_.warning(FileError(path, number).what());
  output.commit(path, overwrite);
  // The junk is in no other file, and may be the rest of the data behind a damaged header.
  const bool is_removed = !options_.keep && !report.has_trailing_junk && remove(source);
  messages_.outcome(source.name, fmt::format("{} -- {} {}", saving_of(report),
                                             is_removed ? "replaced with" : "created", path));
}

bool Session::may_write(const Source& source, const std::string& path, bool& overwrite) {
  struct stat present {};
  if (lstat(path.c_str(), &present) != 0) {
    if (errno != ENOENT) throw FileError(path, errno);
    return true;
  }
  struct stat own {};
  if (lstat(source.name.c_str(), &own) == 0 && is_same_file(own, present)) {
    messages_.error(fmt::format("{} and {} are the same file", source.name, path));
    return false;
  }
  overwrite = overwrite || Messages::confirm(path + " already exists; do you wish to overwrite");
  if (!overwrite) messages_.urgent_warning(path + " already exists; not overwritten");
  if (overwrite && S_ISDIR(present.st_mode)) throw FileError(path, EISDIR);
  return overwrite;
}

// What was added to a source since it was opened may be in no other file.
bool Session::remove(const Source& source) {
  struct stat now {};
  const struct stat& then = source.status;
  const bool is_found = stat(source.name.c_str(), &now) == 0;
  const bool is_as_it_was = is_same_file(now, then) && now.st_size == then.st_size &&
                            now.st_mtime == then.st_mtime && now.st_mtim.tv_nsec == then.st_mtim.tv_nsec;
  if (is_found && !is_as_it_was) {
    messages_.warning(source.name + " changed while it was read -- kept");
    return false;
  }
  if (unlink(source.name.c_str()) == 0) return true;
  messages_.warning(FileError(source.name, errno).what());
  return false;
}

std::string Session::name_for(const Source& source, const StreamReport& report) const {
  if (options_.compresses()) return compressed_name(source.name, options_);
  const std::string plain = source.is_standard_input ? "stdout" : decompressed_name(source.name, options_);
  return options_.uses_name ? restored_name(source.name, report.name).value_or(plain) : plain;
}

std::timespec Session::time_for(const Source& source, const StreamReport& report) const {
  if (options_.compresses() || !options_.uses_time || report.modified == 0) return source.status.st_mtim;
  return {.tv_sec = report.modified};
}

std::string Session::saving_of(const StreamReport& report) const {
  return options_.compresses() ? saving(report.output_bytes, report.input_bytes)
                               : saving(report.input_bytes, report.output_bytes);
}

}  // namespace zfzip
