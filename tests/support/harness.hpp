// What most tests share: packing into memory, the back ends, expected errors and temporary files.
#pragma once

#include <optional>

#include "support/arrow.hpp"
#include "support/compare.hpp"
#include "support/fake_gpu.hpp"
#include "support/samples.hpp"
#include "zipflow/zipflow.hpp"

namespace zipflow::testing {

using Packed = std::vector<std::byte>;

Packed pack_batches(std::vector<Data> batches, const PackOptions& options = {});
Packed pack_sample(const Sample& sample);
// The table owns the bytes.
Table open_packed(Packed packed);
Data load_on_cpu(const Table& table, LoadOptions options = {});

// The error that `action` throws, if any.
std::optional<Error> error_of(const std::function<void()>& action);
// `action` throws an Error with this code, and a message of one line that holds `words`.
Verdict fails_with(ErrorCode code, std::string_view words, const std::function<void()>& action);

// ZIPFLOW_TEST_SCALE, or 1. It multiplies the number of random cases, for longer runs.
u64 test_scale();

// What it tunes on a test's few bytes does not reach the user's cache, nor what is there the test.
std::shared_ptr<Card> open_real_card();

enum class Backend { cpu, emulator, gpu };

// A test that is written once and runs on each back end. It skips itself where there is no real GPU.
class BackendTest : public ::testing::TestWithParam<Backend> {
 protected:
  void SetUp() override;

  static Device device();
  // In the emulator; and on a real GPU with ZIPFLOW_TEST_SMALL, since a sanitizer is as slow.
  static bool is_small();
  static u64 by_backend(u64 on_cpu, u64 if_small, u64 on_gpu);
  // Whether a test may take the gigabytes that pass the limit of 32-bit sizes.
  static bool is_huge() { return by_backend(test_scale() > 1, false, true) != 0; }
  // A load on a GPU must give the CPU's very bytes.
  static Data load(const Table& table, LoadOptions options = {});
  static Verdict round_trips(const Sample& sample);

 private:
  std::optional<FakeCard> card_;
};

#define ZIPFLOW_ON_GPUS(Suite)                                                     \
  INSTANTIATE_TEST_SUITE_P(Emulator, Suite, ::testing::Values(Backend::emulator)); \
  INSTANTIATE_TEST_SUITE_P(RealGpu, Suite, ::testing::Values(Backend::gpu))

#define ZIPFLOW_ON_EVERY_BACKEND(Suite)                                  \
  INSTANTIATE_TEST_SUITE_P(Cpu, Suite, ::testing::Values(Backend::cpu)); \
  ZIPFLOW_ON_GPUS(Suite)

void PrintTo(Backend backend, std::ostream* out);

class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }
  // Returns the file's path.
  std::filesystem::path write(const std::string& name, const Packed& bytes) const;
  Packed read(const std::string& name) const;
  // Sorted.
  Texts names() const;

 private:
  std::filesystem::path path_;
};

}  // namespace zipflow::testing
