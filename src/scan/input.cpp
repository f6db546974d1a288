#include "scan/input.hpp"

#include "frames/arrays/survey.hpp"
#include "ir/memory.hpp"
#include "runtime/loader.hpp"
#include "writer/arrow_input.hpp"

namespace zipflow::detail::scans {
namespace {

Field table_of(std::vector<Field> columns) {
  Field table{.children = std::move(columns)};
  table.set_format("+s");
  return table;
}

}  // namespace

ScanInput::ScanInput(std::shared_ptr<const Source> source, const LoadOptions& options)
    : source_(std::move(source)),
      row_groups_(
          select(source_->footer(), {.columns = std::vector<std::string>(), .row_groups = options.row_groups})
              .row_groups) {}

ScanInput::ScanInput(Field schema, const ArrowArray& batch)
    : schema_(std::move(schema)), batch_(&batch), rows_(batch.length) {}

ScanInput::ScanInput(const Field& column, const FlatArray& array)
    : schema_(table_of({column})), rows_(array.length), arrays_{{0, array}} {}

bool ScanInput::may_have_nulls(u32 column) const {
  const Field& field = schema().children[column];
  if (source_) {
    const Footer& footer = source_->footer();
    const auto has_nulls = [&](const RowGroup& group) { return group.columns[column].array.nulls != 0; };
    return field.has_dictionary() || std::ranges::any_of(footer.row_groups, has_nulls);
  }
  if (batch_ == nullptr) return array(column).validity != nullptr;
  return field.has_dictionary() || ArrayReader(field, *batch_->children[column]).may_have_nulls();
}

std::vector<Slice> ScanInput::slices(u64 most_rows) const {
  std::vector<Slice> all;
  for (const u32 group : row_groups_) {
    if (const u64 rows = source_->footer().row_groups[group].rows) all.push_back({rows, group});
  }
  for (u64 first = 0; first < rows_; first += most_rows)
    all.push_back({std::min(most_rows, rows_ - first), 0, first});
  return all;
}

void ScanInput::open(std::span<const u32> columns, const LoadOptions& options, Budget& budget) {
  if (source_) load_dictionaries(columns, options, budget);
  if (batch_ == nullptr) return;
  std::vector<Field> fields;
  std::vector<ArrowArray*> children;
  for (const u32 column : columns) {
    fields.push_back(schema_.children[column]);
    children.push_back(batch_->children[column]);
  }
  ArrowArray chosen = *batch_;
  chosen.n_children = std::ssize(children);
  chosen.children = children.data();
  survey(columns, table_of(std::move(fields)), chosen, options);
}

void ScanInput::survey(std::span<const u32> columns, const Field& schema, const ArrowArray& batch,
                       const LoadOptions& options) {
  const ArrayShape shape = survey_array(schema, batch, options.device, options.stream);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Field& field = schema.children[i];
    in_column(field.name, [&] {
      arrays_[columns[i]] = flat_array(field, shape.children[i]);
      for (const Field& values : field.dictionary)
        dictionaries_[columns[i]] = flat_array(values, shape.children[i].dictionary[0]);
    });
  }
}

// A load of no row groups gives just the dictionaries.
void ScanInput::load_dictionaries(std::span<const u32> columns, const LoadOptions& options, Budget& budget) {
  Selection selection;
  for (const u32 column : columns) {
    if (!schema().children[column].has_dictionary()) continue;
    selection.columns.push_back(column);
    selection.schema.children.push_back(schema().children[column]);
  }
  if (selection.columns.empty()) return;
  selection.schema.set_format("+s");
  LoadOptions own = options;
  own.tune = false;
  own.trace = nullptr;
  BatchState batch = Loader(source_, selection, own).load({});
  claim_ = budget.claim(buffer_bytes(batch.array));
  stored_bytes_ = batch.stored_bytes;
  loaded_ = std::move(batch.array);
  ArrowDeviceArray exported;
  export_array(loaded_, ARROW_DEVICE_CPU, -1, &exported);
  const std::unique_ptr<ArrowArray, void (*)(ArrowArray*)> owner(&exported.array, exported.array.release);
  survey(selection.columns, batch.schema, exported.array, options);
}

u64 ScanInput::text_bytes(const Slice& slice, u32 column) const {
  const bool has_dictionary = schema().children[column].has_dictionary();
  if (source_ && !has_dictionary) return chunk(slice, column).array.values[0].total;
  const FlatArray& all = has_dictionary ? dictionary(column) : array(column);
  const bool is_view = all.type.layout == Layout::view;
  return capped_product(
      slice.rows, divide_up(all.total, std::max<u64>(all.length, 1)) + (is_view ? view_inline_bytes : 0));
}

void ScanInput::fail_damaged() const {
  constexpr const char* cause = "a row points outside its dictionary or its bytes";
  if (source_) fail_corrupt(cause);
  fail_invalid(cause);
}

}  // namespace zipflow::detail::scans
