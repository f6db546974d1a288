// `zipflow pack`: hands the input files to the library as an Arrow C stream.
#include <exception>
#include <filesystem>

#include "commands.hpp"
#include "input.hpp"
#include "process.hpp"
#include "text.hpp"
#include "zipflow/error.hpp"

namespace zipflow::cli {
namespace {

// No exception may cross the C stream, so the one that ends the input waits here until the library returns.
class InputReader : public arrow::RecordBatchReader {
 public:
  explicit InputReader(BatchSource source) : source_(std::move(source)) {}

  SchemaPtr schema() const override { return source_.schema; }

  arrow::Status ReadNext(BatchPtr* batch) override {
    try {
      throw_if_interrupted();
      *batch = source_.next();
      return arrow::Status::OK();
    } catch (...) {
      failure_ = std::current_exception();
      return arrow::Status::IOError("the input failed");
    }
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  BatchSource source_;
  std::exception_ptr failure_;
};

PackProgress pack_files(const PackArguments& arguments, std::vector<std::string>& notes) {
  Progress progress;
  PackOptions options = arguments.options;
  options.progress = [&](const PackProgress& done) { progress.update("packing", done.rows); };
  const auto reader = std::make_shared<InputReader>(
      open_inputs(arguments.inputs, arguments.csv, options.threads, progress, notes));
  ArrowArrayStream stream;
  check(arrow::ExportRecordBatchReader(reader, &stream));
  defer_interrupts();
  try {
    return pack(&stream, arguments.output, options);
  } catch (const Error& error) {
    reader->rethrow_failure();
    if (error.code() == ErrorCode::io) throw;  // it names the output
    // The library sees only a stream. A column that it refuses is in every input.
    fail("{}: {}", arguments.inputs.front(), error.what());
  }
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
