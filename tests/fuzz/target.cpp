#include "fuzz/target.hpp"

#include <fstream>

#include "base/error.hpp"

namespace zipflow::testing::fuzz {
namespace {

// Arrays with no buffers can claim billions of rows at no cost, which would take long to walk.
bool is_quick_to_walk(const Data& data) {
  return data.length <= 8 * most_output_bytes && std::ranges::all_of(data.children, is_quick_to_walk) &&
         std::ranges::all_of(data.dictionary, is_quick_to_walk);
}

void describe_table(const Table& table) {
  ArrowSchema schema;
  table.export_schema(&schema);
  require(schema.n_children == std::ssize(table.column_names()), "the schema has a field for each column");
  schema.release(&schema);
  for (std::size_t column = 0; column < table.column_names().size(); ++column) {
    table.obstacle(column);
    for (std::size_t group = 0; group < table.row_groups(); ++group)
      refusal_of([&] { table.describe(column, group); });
  }
  refusal_of([&] { table.explain(0, 0); });
}

// A scan trusts the footer's bounds and counts, and decodes by a route of its own.
void scan_last_column(const Table& table) {
  const Texts names = table.column_names();
  if (names.empty() || table.rows() > most_output_bytes) return;
  const Query query{fmt::format(R"("{}")", names.back()),
                    fmt::format(R"("{0}" IS NULL OR "{0}" >= "{0}")", names.back())};
  const LoadOptions options{.device = Device::cpu(), .memory_limit = 4 * most_output_bytes, .threads = 1};
  refusal_of([&] { require_in_range(read_batch(scan(table, query, options))); });
}

LoadOptions options_for(const Table& table, Device device) {
  // The size picks the options, so that the input can be the file and nothing else.
  LoadOptions options{.device = device,
                      .narrow_decimals = table.stored_bytes() % 4 == 0,
                      .views_as_offsets = table.stored_bytes() % 4 == 1,
                      .memory_limit = 4 * most_output_bytes,
                      .threads = 1,
                      .tune = false};
  const Texts names = table.column_names();
  Texts loadable;
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (table.obstacle(column).empty()) loadable.push_back(names[column]);
  }
  if (loadable != names) options.columns = loadable;
  return options;
}

}  // namespace

std::string Subject::name() const { return device == Device::cpu() ? target.name : target.name + ".kernels"; }

Inputs Subject::first_inputs() const {
  Inputs inputs = target.seeds();
  std::error_code there_are_none;
  const std::filesystem::directory_iterator kept(ZIPFLOW_ROOT "/tests/fuzz/inputs/" + target.name,
                                                 there_are_none);
  for (const std::filesystem::path& path : std::set<std::filesystem::path>(begin(kept), end(kept))) {
    std::ifstream file(path, std::ios::binary);
    inputs.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  return inputs;
}

std::vector<Subject> all_subjects() {
  std::vector<Target> targets = codec_targets();
  targets.insert(targets.end(),
                 {stream_target(), container_target(), encodings_target(), plan_target(), expression_target(),
                  frame_target(), array_target(), parquet_footer_target(), parquet_pages_target(),
                  parquet_values_target(), arrow_schema_target(), chunked_target()});
  std::ranges::copy(writer_targets(), std::back_inserter(targets));
#ifdef ZIPFLOW_HAS_CSV
  targets.push_back(csv_target());
#endif
  std::vector<Subject> subjects;
  for (const Target& target : targets) {
    subjects.push_back({target, Device::cpu()});
    if (target.has_kernels) subjects.push_back({target, Device::cuda()});
  }
  return subjects;
}

void stop_compiling(FakeGpu& gpu) {
  gpu.on_compile = [](const std::string&) { throw Error(ErrorCode::cancelled, "it needs a new kernel"); };
}

void require(bool holds, std::string_view claim) {
  if (!holds) throw std::logic_error(fmt::format("it is not true that {}", claim));
}

void require(const Verdict& verdict) {
  if (!verdict) throw std::logic_error(verdict.message());
}

std::optional<ErrorCode> refusal_of(const std::function<void()>& action) {
  const std::optional<Error> error = error_of(action);
  if (!error) return std::nullopt;
  const std::string_view message = error->what();
  const bool blames_the_machine = error->code() == ErrorCode::io || error->code() == ErrorCode::no_device ||
                                  error->code() == ErrorCode::device;
  if (blames_the_machine) throw std::logic_error(fmt::format("the machine is blamed: {}", message));
  if (std::ranges::any_of(message, [](u8 letter) { return letter < ' '; }))
    throw std::logic_error(fmt::format("a message holds a control character: {}", printable(message)));
  return error->code();
}

void require_in_range(const Data& data) {
  if (is_quick_to_walk(data)) row_hashes(data);
}

bool read_table(const Packed& file, Device device) {
  std::optional<Table> table;
  if (refusal_of([&] { table = Table::open(file); })) return false;
  if (device == Device::cpu()) {
    describe_table(*table);
    scan_last_column(*table);
  }

  const auto load = [&](Device on) {
    std::optional<Data> data;
    refusal_of([&] { data = read_batch(table->load(options_for(*table, on))); });
    return data;
  };
  const std::optional<Data> loaded = load(device);
  if (!loaded) return false;
  require_in_range(*loaded);
  // One back end may refuse what another never reads, but they never give different answers.
  const std::optional<Data> on_cpu = device == Device::cpu() ? std::nullopt : load(Device::cpu());
  if (on_cpu) require(same_bytes(*loaded, *on_cpu));
  return true;
}

u64 Settings::take(u64 bytes) {
  u64 number = 0;
  std::ranges::copy(take_bytes(bytes), reinterpret_cast<u8*>(&number));
  return number;
}

Input Settings::take_bytes(u64 most) {
  const Input taken = rest_.first(std::min<u64>(most, rest_.size()));
  rest_ = rest_.subspan(taken.size());
  return taken;
}

Block concatenated(std::initializer_list<Block> parts) {
  Block all;
  for (const Block& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Block to_block(std::string_view text) { return {text.begin(), text.end()}; }

Block to_block(const Packed& file) {
  const auto* first = reinterpret_cast<const u8*>(file.data());
  return {first, first + file.size()};
}

Packed to_packed(Input input) {
  const std::span bytes = std::as_bytes(input);
  return {bytes.begin(), bytes.end()};
}

}  // namespace zipflow::testing::fuzz
