// Kernels kept in memory and on the disk.
#include "device/disk_cache.hpp"
#include "support/harness.hpp"

namespace zipflow::testing {
namespace {

class CachedKernels : public ::testing::Test {
 protected:
  // Loads twice on a fresh card, as a new process would.
  static u64 compiles_with(const std::filesystem::path& cache) {
    const FakeCard card(1, cache);
    Sample sample;
    sample.add(numbers("x", "i", {1, 2, 3}), "plain");
    const Table table = open_packed(pack_sample(sample));
    for (int i = 0; i < 2; ++i) {
      EXPECT_TRUE(has_rows(read_batch(table.load({.device = Device::cuda()})), {sample.table}));
    }
    return card->counters.compiles;
  }

  std::string only_entry() const { return folder.names().at(0); }

  TemporaryFolder folder;
};

TEST_F(CachedKernels, AreCompiledOnceAndAgainOnlyIfDamaged) {
  EXPECT_EQ(compiles_with(folder.path()), 1U);
  EXPECT_EQ(compiles_with(folder.path()), 0U);
  Packed entry = folder.read(only_entry());
  entry.back() ^= std::byte{1};
  folder.write(only_entry(), entry);
  EXPECT_EQ(compiles_with(folder.path()), 1U);
  EXPECT_EQ(compiles_with(folder.path()), 0U);
}

TEST_F(CachedKernels, NeedNoFolder) { EXPECT_EQ(compiles_with(folder.write("file", {}) / "kernels"), 1U); }

TEST_F(CachedKernels, AnyDamageToAnEntryIsAMiss) {
  const DiskCache cache(folder.path());
  cache.store("key", "image");
  ASSERT_TRUE(cache.find("key") == "image");
  const Packed entry = folder.read(only_entry());
  for (std::size_t i = 0; i < entry.size(); ++i) {
    Packed changed = entry;
    changed[i] ^= std::byte{1};
    folder.write(only_entry(), changed);
    EXPECT_FALSE(cache.find("key").has_value()) << "byte " << i;
    changed.resize(i);
    folder.write(only_entry(), changed);
    EXPECT_FALSE(cache.find("key").has_value()) << i << " bytes";
  }
}

TEST_F(CachedKernels, AnEntryForAnotherKeyIsAMiss) {
  const TemporaryFolder other;
  DiskCache(other.path()).store("key and more", "wrong");
  const DiskCache cache(folder.path());
  cache.store("key", "image");
  folder.write(only_entry(), other.read(other.names().at(0)));
  EXPECT_FALSE(cache.find("key").has_value());
}

TEST_F(CachedKernels, AFolderThatOthersCanUseIsNeitherReadNorWritten) {
  using std::filesystem::perms;
  DiskCache(folder.path()).store("key", "image");
  for (const perms shared : {perms::group_write, perms::others_write}) {
    std::filesystem::permissions(folder.path(), perms::owner_all | shared);
    const DiskCache cache(folder.path());
    cache.store("new key", "image");
    EXPECT_TRUE(cache.folder().empty());
    EXPECT_FALSE(cache.find("key").has_value());
    EXPECT_EQ(folder.names().size(), 1U);
  }
}

TEST_F(CachedKernels, ANewFolderIsPrivate) {
  const DiskCache cache(folder.path() / "zipflow" / "kernels");
  EXPECT_TRUE(std::filesystem::status(cache.folder()).permissions() == std::filesystem::perms::owner_all);
}

}  // namespace
}  // namespace zipflow::testing
