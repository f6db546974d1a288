// `zipflow pack`: hands the input files to the library as an Arrow C stream.
#include "commands.hpp"
#include "input.hpp"
#include "output.hpp"
#include "text.hpp"

namespace zipflow::cli {
namespace {

PackProgress pack_files(const PackArguments& arguments, std::vector<std::string>& notes) {
  Progress progress;
  PackOptions options = arguments.options;
  options.progress = [&](const PackProgress& done) { progress.update("packing", done.rows); };
  const BatchSource source = open_inputs(arguments.inputs, arguments.csv, options.threads, progress, notes);
  // The library sees only a stream. A column that it refuses is in every input.
  return write_packed(source, arguments.inputs.front(), arguments.output, options);
}

}  // namespace

void run_pack(const PackArguments& arguments) {
  check_output(arguments.output, arguments.inputs, arguments.options.overwrite);
  const Stopwatch stopwatch;
  std::vector<std::string> notes;
  const PackProgress packed = pack_files(arguments, notes);
  print_notes(notes);
  fmt::print("{}: {}, {} ({:.1f} bits a row), in {:.2f} s\n", printable(arguments.output),
             format_count(packed.rows, "row"), format_bytes(packed.stored_bytes),
             ratio(8.0 * packed.stored_bytes, packed.rows), stopwatch.seconds());
}

}  // namespace zipflow::cli
