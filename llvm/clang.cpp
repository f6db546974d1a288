#include "clang.hpp"

#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/Program.h>
#include <llvm/Support/SourceMgr.h>

#include "lowering/problem.hpp"

namespace zipflow::cc {
namespace {

using Command = std::vector<llvm::StringRef>;

// Removed again, unless it is renamed first.
struct Temporary {
  llvm::Error create(const llvm::Twine& model) {
    if (const std::error_code error = llvm::sys::fs::createUniqueFile(model, path))
      return problem("{0}: {1}", llvm::sys::path::parent_path(model.str()).str(), error.message());
    remover.setFile(path);
    return llvm::Error::success();
  }

  llvm::Error create_for(llvm::StringRef extension) {
    llvm::SmallString<128> folder;
    llvm::sys::path::system_temp_directory(true, folder);
    return create(folder + "/zipflow-cc-%%%%%%%%." + extension);
  }

  llvm::SmallString<128> path;
  llvm::FileRemover remover;
};

bool is_c(const SourceFile& file) { return llvm::sys::path::extension(file.path) == ".c"; }

// A fused multiply-add would make the encoder and the decoder round differently.
Command command_for(const SourceFile& file, const Command& rest) {
  Command command{ZIPFLOW_CLANG, is_c(file) ? "-std=gnu17" : "-std=gnu++20", "-Qunused-arguments"};
  if (!is_c(file)) command.emplace_back("--driver-mode=g++");
  command.push_back(file.path);
  llvm::append_range(command, file.flags);
  command.insert(command.end(), {"-fno-fast-math", "-ffp-contract=off"});
  llvm::append_range(command, rest);
  return command;
}

llvm::Error run_clang(const Command& command, const llvm::Twine& failure) {
  std::string cause;
  const int status = llvm::sys::ExecuteAndWait(ZIPFLOW_CLANG, command, std::nullopt, {}, 0, 0, &cause);
  if (status < 0) return problem("{0}: {1}", ZIPFLOW_CLANG, cause);
  return status == 0 ? llvm::Error::success() : llvm::createStringError(failure);
}

}  // namespace

llvm::Expected<std::unique_ptr<llvm::Module>> compile_to_ir(const SourceFile& file,
                                                            llvm::LLVMContext& context) {
  if (const auto source = llvm::MemoryBuffer::getFile(file.path); !source)
    return problem("{0}: {1}", file.path, source.getError().message());
  if (!llvm::is_contained({".c", ".cpp", ".cc", ".cxx"}, llvm::sys::path::extension(file.path)))
    return problem("{0}: the name must end in .c, .cpp, .cc or .cxx", file.path);
  Temporary bitcode;
  if (llvm::Error error = bitcode.create_for("bc")) return error;
  // With -O1 Clang emits the bodies of C's inline functions. The analysis runs its own passes.
  const Command command = command_for(
      file, {"-O1", "-Xclang", "-disable-llvm-passes", "-g", "-emit-llvm", "-c", "-o", bitcode.path});
  if (llvm::Error error = run_clang(command, file.path + ": it does not compile")) return error;

  llvm::SMDiagnostic diagnostic;
  std::unique_ptr<llvm::Module> module = llvm::parseIRFile(bitcode.path, diagnostic, context);
  if (!module) return problem("{0}: Clang gave no IR: {1}", file.path, diagnostic.getMessage());
  return module;
}

llvm::Error build_library(const SourceFile& file, llvm::StringRef glue, llvm::StringRef output) {
  Temporary source;
  Temporary object;
  Temporary library;
  if (llvm::Error error = source.create_for("cpp")) return error;
  if (llvm::Error error = object.create_for("o")) return error;
  if (llvm::Error error = library.create(output + ".%%%%%%%%.part")) return error;
  if (llvm::Error error = llvm::writeToOutput(source.path, [&](llvm::raw_ostream& out) {
        out << glue;
        return llvm::Error::success();
      })) {
    return error;
  }
  if (llvm::Error error =
          run_clang({ZIPFLOW_CLANG, "-std=c++20", "-O2", "-fPIC", "-fvisibility=hidden", "-ffp-contract=off",
                     "-fno-strict-aliasing", "-w", "-c", source.path, "-o", object.path},
                    file.path + ": what was made of its decoder does not compile")) {
    return error;
  }
  // Its warnings were printed with the IR.
  const Command link = command_for(file, {"-O2", "-fPIC", "-fvisibility=hidden", "-w", "-shared", object.path,
                                          "-lm", "-Wl,-z,defs", "-o", library.path});
  if (llvm::Error error = run_clang(link, file.path + ": it does not link")) return error;
  const std::error_code error = llvm::sys::fs::rename(library.path, output);
  return error ? problem("{0}: {1}", output, error.message()) : llvm::Error::success();
}

}  // namespace zipflow::cc
