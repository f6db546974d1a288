#include "support/harness.hpp"

#include <fstream>

#include "device/cuda.hpp"

namespace zipflow::testing {

Packed pack_batches(std::vector<Data> batches, const PackOptions& options) {
  ArrowArrayStream stream = stream_of(std::move(batches));
  return pack_to_memory(&stream, options);
}

Packed pack_sample(const Sample& sample) { return pack_batches({sample.table}, sample.options); }

Table open_packed(Packed packed) {
  const auto owner = std::make_shared<const Packed>(std::move(packed));
  return Table::open(*owner, owner);
}

Data load_on_cpu(const Table& table, LoadOptions options) {
  options.device = Device::cpu();
  return read_batch(table.load(options));
}

std::optional<Error> error_of(const std::function<void()>& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

Verdict fails_with(ErrorCode code, std::string_view words, const std::function<void()>& action) {
  const std::optional<Error> error = error_of(action);
  if (!error) return ::testing::AssertionFailure() << "there was no error";
  const std::string_view message = error->what();
  const bool expected = error->code() == code && message.find(words) != std::string_view::npos &&
                        message.find('\n') == std::string_view::npos;
  return Verdict(expected) << fmt::format("error {}: {}", static_cast<int>(error->code()), message);
}

u64 test_scale() {
  const char* scale = std::getenv("ZIPFLOW_TEST_SCALE");
  return scale == nullptr ? 1 : std::stoull(scale);
}

std::shared_ptr<Card> open_real_card() {
  return std::make_shared<Card>(open_cuda_gpu(0), default_cache_folder(), "");
}

void BackendTest::SetUp() {
  if (GetParam() == Backend::emulator) card_.emplace();
  if (const std::optional<Error> error = error_of([] { device().resolve(); })) {
    ASSERT_EQ(error->code(), ErrorCode::no_device) << error->what();
    GTEST_SKIP() << error->what();
  }
  if (GetParam() != Backend::gpu) return;
  static const auto& real_card = *new auto(open_real_card());
  detail::Card::substitute(0, real_card);
}

Device BackendTest::device() { return GetParam() == Backend::cpu ? Device::cpu() : Device::cuda(); }

bool BackendTest::is_small() {
  return GetParam() == Backend::emulator ||
         (GetParam() == Backend::gpu && std::getenv("ZIPFLOW_TEST_SMALL") != nullptr);
}

u64 BackendTest::by_backend(u64 on_cpu, u64 if_small, u64 on_gpu) {
  if (GetParam() == Backend::cpu) return on_cpu;
  return is_small() ? if_small : on_gpu;
}

Data BackendTest::load(const Table& table, LoadOptions options) {
  options.device = device();
  const Batch batch = table.load(options);
  EXPECT_TRUE(batch.device() == device());
  Data data = read_batch(batch);
  if (GetParam() != Backend::cpu) {
    options.memory_limit = 0;
    EXPECT_TRUE(same_bytes(data, load_on_cpu(table, options)));
  }
  return data;
}

Verdict BackendTest::round_trips(const Sample& sample) {
  const Data loaded = load(open_packed(pack_sample(sample)));
  EXPECT_EQ(schema_text(loaded), schema_text(sample.table));
  return has_rows(loaded, {sample.table});
}

void PrintTo(Backend backend, std::ostream* out) {
  *out << std::array{"cpu", "emulator", "gpu"}[static_cast<int>(backend)];
}

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "zipflow-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path TemporaryFolder::write(const std::string& name, const Packed& bytes) const {
  std::ofstream(path_ / name, std::ios::binary)
      .write(reinterpret_cast<const char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  return path_ / name;
}

Packed TemporaryFolder::read(const std::string& name) const {
  Packed bytes(std::filesystem::file_size(path_ / name));
  std::ifstream(path_ / name, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

Texts TemporaryFolder::names() const {
  std::set<std::string> found;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) found.insert(entry.path().filename());
  return {found.begin(), found.end()};
}

}  // namespace zipflow::testing
