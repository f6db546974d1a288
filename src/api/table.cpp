#include "zipflow/table.hpp"

#include "api/state.hpp"
#include "device/nvtx.hpp"
#include "format/container.hpp"
#include "ingest/parquet/dataset.hpp"

namespace zipflow {

using namespace detail;

const std::shared_ptr<const Source>& detail::table_source(const Table& table) { return table.source_; }

Table Table::open(const std::filesystem::path& path) {
  const NvtxRange range("open");
  return Table(parquet::is_parquet(path) ? Source::open(parquet::open_files({path})) : Source::open(path));
}

Table Table::open_files(const std::vector<std::filesystem::path>& paths) {
  const NvtxRange range("open");
  return Table(Source::open(parquet::open_files(paths)));
}

Table Table::open(std::span<const std::byte> bytes, std::shared_ptr<const void> owner) {
  const NvtxRange range("open");
  const std::span whole(reinterpret_cast<const u8*>(bytes.data()), bytes.size());
  return Table(parquet::is_parquet(whole) ? Source::open(parquet::open_bytes(whole, std::move(owner)))
                                          : Source::open(whole, std::move(owner)));
}

Table Table::pin(Device device) const {
  const NvtxRange range("pin");
  return Table(in_table(*source_, [&] { return source_->pin(card_for(device)); }));
}

Table Table::upload(Device device) const {
  const NvtxRange range("upload");
  return Table(in_table(*source_, [&] {
    if (device.kind == Device::Kind::cpu)
      fail(ErrorCode::invalid_argument, "a table can only be uploaded to a GPU");
    return source_->upload(card_for(Device::cuda(device.index)));
  }));
}

std::uint32_t Table::format_version() const {
  return source_->foreign() != nullptr ? 0 : detail::format_version;
}
std::size_t Table::row_groups() const { return source_->footer().row_groups.size(); }
std::uint64_t Table::stored_bytes() const { return source_->size(); }
void Table::export_schema(ArrowSchema* out) const { detail::export_schema(source_->footer().schema, out); }

std::uint64_t Table::rows() const {
  u64 rows = 0;
  for (const RowGroup& group : source_->footer().row_groups) rows += group.rows;
  return rows;
}

std::vector<std::string> Table::column_names() const {
  std::vector<std::string> names;
  for (const Field& column : source_->footer().schema.children) names.push_back(column.name);
  return names;
}

std::vector<std::filesystem::path> Table::files() const {
  return source_->foreign() != nullptr ? source_->foreign()->files() : std::vector<std::filesystem::path>();
}

std::string Table::obstacle(std::size_t column) const {
  if (column >= source_->footer().schema.children.size())
    fail(ErrorCode::invalid_argument, "{}: there is no column {}", source_->name(), column);
  return source_->foreign() != nullptr ? source_->foreign()->obstacle(column) : "";
}

Batch Table::load(const LoadOptions& options) const {
  return in_table(*source_, [&] {
    if (source_->foreign() != nullptr) return make_batch(load_foreign(*source_->foreign(), options));
    Loader loader(source_, options);
    return make_batch(loader.load(loader.selection().row_groups));
  });
}

BatchReader Table::batches(const LoadOptions& options) const {
  if (source_->foreign() != nullptr) {
    const auto batches =
        in_table(*source_, [&] { return std::make_shared<ForeignBatches>(*source_->foreign(), options); });
    return make_reader({batches->schema(), batches->device(), [source = source_, batches] {
                          return in_table(*source, [&] { return batches->next(); });
                        }});
  }
  const auto loader = in_table(*source_, [&] { return std::make_shared<Loader>(source_, options); });
  const auto next = [loader, left = std::span(loader->selection().row_groups)]() mutable {
    return in_table(loader->source(), [&]() -> std::optional<BatchState> {
      if (left.empty()) return std::nullopt;
      const std::size_t size = loader->batch_size(left);
      BatchState batch = loader->load(left.first(size));
      left = left.subspan(size);
      return batch;
    });
  };
  return make_reader({loader->selection().schema, loader->device(), next});
}

}  // namespace zipflow
