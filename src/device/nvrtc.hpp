// NVIDIA's run-time compiler, found and opened on first use. It works without a GPU.
#pragma once

#include <memory>
#include <string>

namespace zipflow::detail {

class Nvrtc {
 public:
  // `light` compiles in half the time, and serves to check that an architecture accepts a source.
  enum class Optimization { full, light };

  // The newest whose output a driver for CUDA `newest_major` can load. Throws `no_device` if there is none.
  static const Nvrtc& find(int newest_major);

  // Version and path.
  const std::string& description() const { return description_; }
  // Changes whenever the same source could compile differently.
  std::string identity(int architecture) const;
  // To a cubin. Safe to call from many threads.
  std::string compile(const std::string& source, int architecture,
                      Optimization optimization = Optimization::full) const;

 private:
  struct Functions;
  explicit Nvrtc(void* library);

  std::shared_ptr<const Functions> api_;
  std::string description_;
  std::string build_;
  int major_ = 0;
};

}  // namespace zipflow::detail
