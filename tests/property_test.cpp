// Random nested tables under random plans, batching, selections and load options.
#include "support/harness.hpp"
#include "support/random_table.hpp"

namespace zipflow::testing {
namespace {

using Properties = BackendTest;

struct RandomCase {
  std::vector<Data> batches;
  PackOptions options;
  u64 rows = 0;

  RandomCase(Random& random, u64 columns, u64 most_rows) {
    Data type = structure("", 0, {});
    type.flags = 0;
    for (u64 i = 0; i < columns; ++i) {
      const Data& column = type.children.emplace_back(random_type(random, fmt::format("c{}", i), 3));
      add_random_plans(random, column, column.name, options.plans);
    }
    for (u64 left = 1 + random.below(3); left > 0; --left) {
      rows += batches.emplace_back(random_array(random, type, random.below(most_rows))).length;
    }
    options.row_group_rows = (rows / (1 + random.below(3))) | 1;
  }

  // The slices of batches that make up the chosen row groups, with the chosen columns.
  std::vector<Data> chosen(const std::vector<std::size_t>& groups, const Values& columns) const {
    std::vector<Data> slices;
    for (const u64 group : groups) {
      u64 start = 0;
      for (const Data& batch : batches) {
        const u64 begin = std::max(start, group * options.row_group_rows);
        const u64 end = std::min(start + batch.length, (group + 1) * options.row_group_rows);
        if (begin < end) {
          Data& part =
              slices.emplace_back(slice(structure("", 0, {}), batch.offset + begin - start, end - begin));
          for (const u64 column : columns) part.children.push_back(batch.children[column]);
        }
        start += batch.length;
      }
    }
    return slices;
  }
};

TEST_P(Properties, RandomTablesRoundTrip) {
  // Nearly every field needs kernels of its own, and those of one load compile in parallel.
  const u64 columns = by_backend(4, 4, 24);
  const u64 first_seed = by_backend(0, 1'000'000, 2'000'000);
  for (u64 seed = first_seed; seed < first_seed + by_backend(50, 6, 2) * test_scale(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Random random(seed);
    // Only long sequences make the planner sample.
    const u64 longer = random.one_in(10) ? by_backend(25, 2, 10) * tile_size : tile_size + 500;
    const RandomCase input(random, columns, random.one_in(3) ? 100 : longer);
    const Table table = open_packed(pack_batches(input.batches, input.options));
    const Data whole = load(table);
    ASSERT_EQ(schema_text(whole), schema_text(input.batches[0]));
    ASSERT_TRUE(has_rows(whole, input.batches));

    LoadOptions options{.narrow_decimals = random.one_in(2),
                        .views_as_offsets = random.one_in(2),
                        .threads = static_cast<unsigned>(random.below(3))};
    Texts names;
    Values indices(random.below(columns + 2));
    for (u64& index : indices) {
      index = random.below(columns);
      names.push_back(whole.children[index].name);
    }
    std::vector<std::size_t> groups(table.row_groups() == 0 ? 0 : random.below(4));
    for (std::size_t& group : groups) group = random.below(table.row_groups());
    options.columns = names;
    options.row_groups = groups;
    const Table source = random.one_in(2) ? table : table.pin(device());
    ASSERT_TRUE(has_rows(load(source, options), input.chosen(groups, indices)));
  }
}

ZIPFLOW_ON_EVERY_BACKEND(Properties);

}  // namespace
}  // namespace zipflow::testing
