#include "device/nvrtc.hpp"

#include <glob.h>
#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "compiler/source.hpp"
#include "device/shared_library.hpp"

namespace zipflow::detail {
namespace {

namespace fs = std::filesystem;

constexpr int oldest_major = 12;
constexpr int first_major_with_light = 13;

std::vector<std::string> options_for(int architecture) {
  // Floats must come out bit for bit as on the CPU: no fused multiply-add, no flush to zero.
  return {fmt::format("--gpu-architecture=sm_{}", architecture),
          "--std=c++17",
          "--device-as-default-execution-space",
          "--device-int128",
          "--fmad=false",
          "--ftz=false"};
}

void append_matches(const std::string& pattern, std::vector<std::string>& paths) {
  glob_t matches{};
  if (glob(pattern.c_str(), 0, nullptr, &matches) == 0) {
    paths.insert(paths.end(), matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  }
  globfree(&matches);
}

// The loader's own search, which takes in the folders that each package names beside itself. Then toolkits,
// and NVIDIA's wheels in Python environments.
std::vector<std::string> candidates(int newest_major) {
  if (const char* chosen = secure_getenv("ZIPFLOW_NVRTC")) return {chosen};
  std::vector<std::string> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const char* root = secure_getenv(variable)) roots.emplace_back(root);
  }
  roots.emplace_back("/usr/local/cuda");

  std::vector<std::string> paths;
  for (int major = newest_major; major >= oldest_major; --major) {
    const std::string name = fmt::format("libnvrtc.so.{}", major);
    paths.push_back(name);
    for (const std::string& root : roots) {
      append_matches(fmt::format("{}/lib*/{}", root, name), paths);
      append_matches(fmt::format("{}/lib/python3*/site-packages/nvidia/*/lib/{}", root, name), paths);
    }
  }
  return paths;
}

}  // namespace

struct Nvrtc::Functions {
  using Program = void*;
  using Strings = const char* const*;

  void* library;
  int (*version)(int*, int*) = Symbol{library, "nvrtcVersion"};
  const char* (*error_text)(int) = Symbol{library, "nvrtcGetErrorString"};
  int (*create)(Program*, const char*, const char*, int, Strings, Strings) = Symbol{library,
                                                                                    "nvrtcCreateProgram"};
  int (*destroy)(Program*) = Symbol{library, "nvrtcDestroyProgram"};
  int (*compile)(Program, int, Strings) = Symbol{library, "nvrtcCompileProgram"};
  int (*log_size)(Program, std::size_t*) = Symbol{library, "nvrtcGetProgramLogSize"};
  int (*log)(Program, char*) = Symbol{library, "nvrtcGetProgramLog"};
  int (*cubin_size)(Program, std::size_t*) = Symbol{library, "nvrtcGetCUBINSize"};
  int (*cubin)(Program, char*) = Symbol{library, "nvrtcGetCUBIN"};
};

Nvrtc::Nvrtc(void* library) : api_(new Functions{library}) {
  int minor = 0;
  api_->version(&major_, &minor);
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(api_->version), &info);
  const fs::path path = info.dli_fname != nullptr ? info.dli_fname : "";
  struct stat file {};
  stat(path.c_str(), &file);
  description_ = fmt::format("{}.{} at {}", major_, minor, path.string());
  build_ = fmt::format("nvrtc {}.{} {} {}", major_, minor, file.st_size, file.st_mtime);
  // NVRTC opens this by name, which finds it outside the loader's path only if it is open already.
  dlopen((path.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major_, minor)).c_str(), RTLD_LAZY);
}

const Nvrtc& Nvrtc::find(int newest_major) {
  static std::mutex mutex;
  static auto& found = *new std::map<int, Nvrtc>;
  const std::lock_guard lock(mutex);
  if (found.contains(newest_major)) return found.at(newest_major);
  for (const std::string& path : candidates(newest_major)) {
    if (void* library = dlopen(path.c_str(), RTLD_LAZY))
      return found.emplace(newest_major, Nvrtc(library)).first->second;
  }
  fail(ErrorCode::no_device,
       "NVRTC was not found: install the CUDA toolkit or NVIDIA's nvidia-cuda-nvrtc wheel, or set "
       "ZIPFLOW_NVRTC to libnvrtc.so");
}

std::string Nvrtc::identity(int architecture) const {
  std::string text = build_;
  for (const std::string& option : options_for(architecture)) text += " " + option;
  return text;
}

std::string Nvrtc::compile(const std::string& source, int architecture, Optimization optimization) const {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const DeviceHeader& header : device_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  std::vector<std::string> options = options_for(architecture);
  if (optimization == Optimization::light && major_ >= first_major_with_light)
    options.emplace_back("--Ofast-compile=mid");
  std::vector<const char*> arguments(options.size());
  std::ranges::transform(options, arguments.begin(), &std::string::c_str);

  Functions::Program program = nullptr;
  int status = api_->create(&program, source.c_str(), "kernel.cu", static_cast<int>(names.size()),
                            texts.data(), names.data());
  if (status != 0) fail(ErrorCode::device, "NVRTC: {}", api_->error_text(status));
  const std::unique_ptr<Functions::Program, decltype(api_->destroy)> owner(&program, api_->destroy);
  const auto fetch = [&](auto size_of, auto copy) {
    std::size_t size = 0;
    size_of(program, &size);
    std::string bytes(size, '\0');
    copy(program, bytes.data());
    return bytes;
  };
  status = api_->compile(program, static_cast<int>(arguments.size()), arguments.data());
  if (status != 0) {
    fail(ErrorCode::device, "NVRTC {} cannot compile for sm_{}: {}: {}", description_, architecture,
         api_->error_text(status), printable(fetch(api_->log_size, api_->log).substr(0, 600)));
  }
  return fetch(api_->cubin_size, api_->cubin);
}

}  // namespace zipflow::detail
