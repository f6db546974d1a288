// An open table: its checked footer, and where its chunks are. Bytes are verified when they come in from a
// file or a caller; after that, memory is trusted.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>

#include "base/input_file.hpp"
#include "device/card.hpp"
#include "format/footer.hpp"

namespace zipflow::detail {

// Names a chunk in messages.
struct ChunkPlace {
  static constexpr u32 dictionary = ~u32{0};
  static constexpr u32 table = dictionary - 1;

  const Chunk* chunk = nullptr;
  const Field* column = nullptr;  // none for a shared table, or for a whole row group
  u32 row_group = dictionary;

  bool is_in_row_group() const { return row_group < table; }
  std::string operator()() const;
};

class ForeignTable;

class Source {
 public:
  enum class Place { file, host, pinned, gpu };

  static std::shared_ptr<const Source> open(const std::filesystem::path& path);
  static std::shared_ptr<const Source> open(std::span<const u8> bytes, std::shared_ptr<const void> owner);
  // It has a name, a size and a footer, and the table does all the rest.
  static std::shared_ptr<const Source> open(std::shared_ptr<const ForeignTable> table);

  // A copy in host memory, pinned for `card` if there is one.
  std::shared_ptr<const Source> pin(const std::shared_ptr<Card>& card) const;
  std::shared_ptr<const Source> upload(const std::shared_ptr<Card>& card) const;

  const std::string& name() const { return name_; }
  const Footer& footer() const { return *footer_; }
  // Null if it is packed.
  const ForeignTable* foreign() const { return foreign_.get(); }
  u64 size() const { return size_; }
  Place place() const { return place_; }
  bool is_on(const Card& card) const { return place_ == Place::gpu && card_.get() == &card; }
  // Set once `require_few_kernels` has passed this table, or a copy of it.
  std::atomic<bool>& has_few_kernels() const { return *has_few_kernels_; }

  // Whether the CPU can decode the chunk where it lies.
  bool is_readable(const Chunk& chunk) const {
    return (place_ == Place::host || place_ == Place::pinned) &&
           reinterpret_cast<u64>(address(chunk)) % buffer_alignment == 0;
  }

  // Not for a file.
  const u8* address(const Chunk& chunk) const { return bytes_ + chunk.offset; }
  // To host memory, from anywhere.
  void read(const Chunk& chunk, u8* out) const;

 private:
  void read_footer(const std::function<void(u64, std::span<u8>)>& read);

  std::shared_ptr<Source> copy_at(Place place, const Memory& bytes, const std::shared_ptr<Card>& card) const;

  std::string name_;
  u64 size_ = 0;
  std::shared_ptr<const Footer> footer_;
  std::shared_ptr<const ForeignTable> foreign_;
  Place place_ = Place::file;
  std::shared_ptr<const InputFile> file_;
  const u8* bytes_ = nullptr;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<Card> card_;
  std::shared_ptr<std::atomic<bool>> has_few_kernels_ = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace zipflow::detail
