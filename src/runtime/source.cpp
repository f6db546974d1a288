#include "runtime/source.hpp"

#include "base/thread_pool.hpp"
#include "encodings/decoded_size.hpp"
#include "encodings/links.hpp"
#include "encodings/registry.hpp"
#include "format/container.hpp"
#include "runtime/foreign_table.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 upload_window = 64 * mebibyte;
// Less than this is checked or copied sooner than threads start.
constexpr u64 least_threaded_bytes = 4 * mebibyte;

void for_each_chunk(std::span<const ChunkPlace> chunks, const std::function<void(const Chunk&)>& work) {
  u64 bytes = 0;
  for (const ChunkPlace& place : chunks) bytes += place.chunk->size;
  ThreadPool(bytes < least_threaded_bytes ? 1 : 0).run(chunks.size(), [&](std::size_t i) {
    at_place(chunks[i], [&] { work(*chunks[i].chunk); });
  });
}

// Calls visit(place, chunk) in the order of the file.
template <class AnyFooter, class Visit>
void for_each_place(AnyFooter& footer, const Visit& visit) {
  const std::vector<Field>& columns = footer.schema.children;
  for (u32 group = 0; group < footer.row_groups.size(); ++group) {
    auto* chunks = footer.row_groups[group].columns.data();
    for (std::size_t i = 0; i < columns.size(); ++i) visit({&chunks[i], &columns[i], group}, chunks[i]);
  }
  auto* dictionary = footer.dictionaries.data();
  for (const Field& column : columns) {
    for (std::size_t left = dictionary_fields(column).size(); left > 0; --left, ++dictionary)
      visit({dictionary, &column}, *dictionary);
  }
  for (auto& table : footer.tables) visit({&table.chunk, nullptr, ChunkPlace::table}, table.chunk);
}

std::vector<ChunkPlace> places_in(const Footer& footer) {
  std::vector<ChunkPlace> places;
  for_each_place(footer, [&](const ChunkPlace& place, const Chunk&) { places.push_back(place); });
  return places;
}

}  // namespace

std::string ChunkPlace::operator()() const {
  if (row_group == table) return fmt::format("the shared table at byte {}", chunk->offset);
  if (row_group == dictionary) return "the dictionary of column " + in_quotes(column->name);
  if (column == nullptr) return fmt::format("row group {}", row_group);
  return fmt::format("column {}, row group {}", in_quotes(column->name), row_group);
}

void Source::read_footer(const ReadAt& read) {
  const auto footer = std::make_shared<Footer>(read_container(size_, read));
  for_each_place(*footer, [](const ChunkPlace& place, Chunk& chunk) {
    at_place(place, [&] { for_each_plan(chunk.array, validate_plan); });
  });
  require_bounded_expansion(*footer, size_);
  const std::vector<TableChunk> no_tables;
  for_each_place(*footer, [&](const ChunkPlace& place, Chunk& chunk) {
    RowGroup* group = place.is_in_row_group() ? &footer->row_groups[place.row_group] : nullptr;
    at_place(place, [&] { link_chunk(chunk, group, group != nullptr ? footer->tables : no_tables); });
  });
  footer_ = footer;
}

std::shared_ptr<const Source> Source::open(const std::filesystem::path& path) {
  auto source = std::make_shared<Source>();
  source->name_ = printable(path.string());
  at_place([&] { return source->name_; },
           [&] {
             source->file_ = std::make_shared<const InputFile>(path);
             source->size_ = source->file_->size();
             source->read_footer([&](u64 offset, std::span<u8> out) { source->file_->read(offset, out); });
           });
  return source;
}

std::shared_ptr<const Source> Source::open(std::span<const u8> bytes, std::shared_ptr<const void> owner) {
  auto source = std::make_shared<Source>();
  source->name_ = "table in memory";
  source->size_ = bytes.size();
  source->place_ = Place::host;
  source->bytes_ = bytes.data();
  source->owner_ = std::move(owner);
  at_place([&] { return source->name_; },
           [&] {
             source->read_footer([&](u64 offset, std::span<u8> out) {
               std::copy_n(bytes.data() + offset, out.size(), out.data());
             });
             for_each_chunk(places_in(source->footer()),
                            [&](const Chunk& chunk) { verify_chunk(chunk, source->address(chunk)); });
           });
  return source;
}

std::shared_ptr<const Source> Source::open(std::shared_ptr<const ForeignTable> table) {
  auto source = std::make_shared<Source>();
  source->name_ = table->name();
  source->size_ = table->stored_bytes();
  source->footer_ = {table, &table->footer()};
  source->foreign_ = std::move(table);
  return source;
}

void Source::read(const Chunk& chunk, u8* out) const {
  if (place_ == Place::file) {
    file_->read(chunk.offset, {out, chunk.size});
    verify_chunk(chunk, out);
  } else if (place_ != Place::gpu) {
    std::copy_n(address(chunk), chunk.size, out);
  } else if (chunk.size > 0) {
    const OwnedStream stream = make_stream(card_->gpu());
    card_->gpu().copy(out, address(chunk), chunk.size, stream.get());
    card_->gpu().finish_stream(stream.get());
  }
}

std::shared_ptr<Source> Source::copy_at(Place place, const Memory& bytes,
                                        const std::shared_ptr<Card>& card) const {
  auto copy = std::make_shared<Source>(*this);
  copy->place_ = place;
  copy->file_ = nullptr;
  copy->bytes_ = bytes.get();
  copy->owner_ = bytes;
  copy->card_ = card;
  return copy;
}

std::shared_ptr<const Source> Source::pin(const std::shared_ptr<Card>& card) const {
  if (foreign_) return open(foreign_->in_memory());
  const Memory bytes = card ? card->allocate_pinned(size_) : allocate_host(size_);
  for_each_chunk(places_in(*footer_), [&](const Chunk& chunk) { read(chunk, bytes.get() + chunk.offset); });
  return copy_at(card ? Place::pinned : Place::host, bytes, card);
}

std::shared_ptr<const Source> Source::upload(const std::shared_ptr<Card>& card) const {
  require_packed(*this, "uploaded");
  const Memory bytes = card->allocate(size_, nullptr);
  const std::vector<ChunkPlace> all = places_in(*footer_);
  for (std::size_t first = 0, end = 0; first < all.size(); first = end) {
    const u64 start = all[first].chunk->offset;
    u64 size = 0;
    while (end < all.size() && (size == 0 || size + all[end].chunk->size <= upload_window))
      size += all[end++].chunk->size;
    const Memory window = card->borrow_pinned(size);
    for_each_chunk(std::span(all).subspan(first, end - first),
                   [&](const Chunk& chunk) { read(chunk, window.get() + (chunk.offset - start)); });
    StreamGuard copying(card->gpu(), nullptr);
    if (size > 0) card->gpu().copy(bytes.get() + start, window.get(), size, nullptr);
    copying.finish();
  }
  return copy_at(Place::gpu, bytes, card);
}

}  // namespace zipflow::detail
