// zipflow-cc: explains the loops of a source file, or makes a plug-in of the codec in it.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/Path.h>

#include "clang.hpp"
#include "lowering/plugin_source.hpp"

namespace zipflow::cc {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;
constexpr size_t longest_name = 32;

constexpr const char* help =
    R"(Usage: zipflow-cc FILE -o PLUGIN [--name NAME] [--fingerprint HEX] [-- CLANG_FLAGS...]
       zipflow-cc FILE --explain [--json] [-- CLANG_FLAGS...]

Makes an encoding for ZipFlow of the functions `encode` and `decode` in a C or C++ file, or says of each
function that loops whether it is parallel, grouped or serial, and why.

  -o PLUGIN          Write the plug-in, which `zipflow --plugin` loads
  --name NAME        What plans and tables call it (default: the file's name)
  --fingerprint HEX  Say that the decoder agrees with the earlier one that had this fingerprint
  --explain          Print each function's pattern, and the lines that decide it
  --json             Print that as JSON
  --                 Give the rest to Clang, such as -I, -D, -std and -l

Exit status: 0 on success, 1 on bad data or a failed operation, 2 on bad usage.
)";

struct Options {
  SourceFile file;
  bool help = false;
  bool explain = false;
  bool json = false;
  llvm::StringRef output;
  llvm::StringRef name;
  std::optional<uint64_t> fingerprint;
};

bool is_name(llvm::StringRef text) {
  return !text.empty() && text.size() <= longest_name && llvm::isAlpha(text[0]) &&
         llvm::all_of(text, [](char one) { return llvm::isAlnum(one) || one == '_'; });
}

llvm::Error complete(Options& options) {
  if (options.file.path.empty()) return problem("a file is required");
  if (options.explain != options.output.empty()) return problem("either -o or --explain is required");
  if (options.explain) {
    return options.name.empty() && !options.fingerprint ? llvm::Error::success()
                                                        : problem("--name and --fingerprint need -o");
  }
  if (options.json) return problem("--json needs --explain");
  if (llvm::sys::fs::equivalent(options.file.path, options.output))
    return problem("{0}: the plug-in would replace its source", options.output);
  if (options.name.empty()) options.name = llvm::sys::path::stem(options.file.path);
  if (is_name(options.name)) return llvm::Error::success();
  return problem(
      "'{0}' cannot name an encoding: give --name a letter and up to 31 letters, digits and underscores",
      options.name);
}

llvm::Expected<Options> parse(llvm::ArrayRef<char*> words) {
  Options options;
  for (auto next = words.begin(); next != words.end();) {
    const llvm::StringRef word = *next++;
    if (word == "--") {
      options.file.flags.assign(next, words.end());
      break;
    }
    if (word == "--help" || word == "-h") return Options{.help = true};
    if (word == "--explain") {
      options.explain = true;
    } else if (word == "--json") {
      options.json = true;
    } else if (word == "-o" || word == "--name" || word == "--fingerprint") {
      const llvm::StringRef value = next == words.end() ? "" : *next++;
      if (value.empty()) return problem("{0} needs a value", word);
      if (word != "--fingerprint") {
        (word == "-o" ? options.output : options.name) = value;
      } else if (value.getAsInteger(16, options.fingerprint.emplace())) {
        return problem("--fingerprint: '{0}' is not up to 16 hexadecimal digits", value);
      }
    } else if (word.starts_with("-")) {
      return problem("unknown option {0}", word);
    } else if (options.file.path.empty()) {
      options.file.path = word;
    } else {
      return problem("{0}: only one file can be given", word);
    }
  }
  if (llvm::Error error = complete(options)) return error;
  return options;
}

void print_warnings(const Report& report) {
  for (const Finding& finding : report.findings) {
    if (finding.cause.runs_on_gpu) continue;
    llvm::errs() << llvm::formatv("{0}:{1}: warning: {2}\n", report.file, finding.line, finding.message);
  }
}

void print_text(const Report& report) {
  llvm::outs() << llvm::formatv("{0}:{1}: {2} is {3}\n", report.file, report.line, report.name,
                                name_of(report.pattern()));
  for (const Finding& finding : report.findings) {
    llvm::outs() << llvm::formatv("  {0}:{1}: {2} [{3}]\n", report.file, finding.line, finding.message,
                                  finding.cause.name);
  }
}

void print_json(const std::vector<Report>& reports) {
  const auto text = [](const std::string& bytes) {
    return llvm::json::isUTF8(bytes) ? bytes : llvm::json::fixUTF8(bytes);
  };
  llvm::json::Array functions;
  for (const Report& report : reports) {
    llvm::json::Array reasons;
    for (const Finding& finding : report.findings) {
      reasons.push_back(llvm::json::Object{
          {"cause", finding.cause.name}, {"line", finding.line}, {"message", text(finding.message)}});
    }
    functions.push_back(llvm::json::Object{{"name", text(report.name)},
                                           {"symbol", text(report.symbol)},
                                           {"file", text(report.file)},
                                           {"line", report.line},
                                           {"pattern", name_of(report.pattern())},
                                           {"reasons", std::move(reasons)}});
  }
  llvm::outs() << llvm::formatv("{0:2}\n",
                                llvm::json::Value(llvm::json::Object{{"functions", std::move(functions)}}));
}

llvm::Error explain(const Options& options, const llvm::Module& module) {
  const std::vector<Report> reports = analyse(module);
  if (reports.empty()) {
    return problem(
        "{0}: no function has a loop (unused static, inline and template functions are not compiled)",
        options.file.path);
  }
  llvm::for_each(reports, print_warnings);
  if (options.json) {
    print_json(reports);
  } else {
    llvm::for_each(reports, print_text);
  }
  return llvm::Error::success();
}

llvm::Error make_plugin(const Options& options, llvm::Module& module) {
  llvm::Expected<Lowered> lowered = lower(module, options.name, options.fingerprint);
  if (!lowered) return lowered.takeError();
  if (llvm::Error error = build_library(options.file, lowered->source, options.output)) return error;
  print_text(lowered->report);
  llvm::outs() << llvm::formatv("{0}: '{1}' runs as {2}{3}{4}; its fingerprint is {5:x-16}\n", options.output,
                                options.name, name_of(lowered->form),
                                lowered->why_not_better.empty() ? "" : ", since ", lowered->why_not_better,
                                lowered->fingerprint);
  return llvm::Error::success();
}

llvm::Error run(const Options& options) {
  if (options.help) {
    llvm::outs() << help;
  } else {
    llvm::LLVMContext context;
    llvm::Expected<std::unique_ptr<llvm::Module>> module = compile_to_ir(options.file, context);
    if (!module) return module.takeError();
    if (llvm::Error error = options.explain ? explain(options, **module) : make_plugin(options, **module))
      return error;
  }
  llvm::outs().flush();
  const std::error_code error = llvm::outs().error();
  llvm::outs().clear_error();
  return error ? problem("standard output: {0}", error.message()) : llvm::Error::success();
}

}  // namespace
}  // namespace zipflow::cc

int main(int argc, char** argv) {
  using namespace zipflow::cc;
  llvm::Expected<Options> options = parse({argv + 1, argv + argc});
  if (!options) {
    llvm::errs() << "zipflow-cc: " << toString(options.takeError()) << "; see zipflow-cc --help\n";
    return exit_usage;
  }
  if (llvm::Error error = run(*options)) {
    llvm::handleAllErrors(std::move(error), [](const llvm::ErrorInfoBase& one) {
      llvm::errs() << "zipflow-cc: " << one.message() << "\n";
    });
    return exit_failure;
  }
  return 0;
}
