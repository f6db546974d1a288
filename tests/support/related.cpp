#include "support/related.hpp"

namespace zipflow::testing {
namespace {

u64 noise_at(u64 row, u64 column, u64 limit) { return mix(row * 16 + column) % limit; }

u64 order_of(u64 row) { return row / 7 * 2 + (row % 7 < 1 + noise_at(row / 7, 0, 6) ? 0 : 1); }
u64 item_of(u64 row) { return noise_at(row, 1, 300) - 100; }
u64 count_of(u64 row) { return 1 + noise_at(row, 2, 50); }
u64 placed_of(u64 row) { return 9000 + noise_at(order_of(row), 3, 3000) + noise_at(row, 4, 8); }
u64 delay_of(u64 row) { return noise_at(row, 5, 64); }
u64 town_of(u64 row) { return noise_at(row, 6, 40); }
u64 device_of(u64 row) { return noise_at(row, 7, 90); }

u64 line_of(u64 row) {
  u64 line = 1;
  while (line <= row && order_of(row - line) == order_of(row)) ++line;
  return line;
}

}  // namespace

Sample related_columns(u64 rows, u64 stray_spacing) {
  const auto plain = [&](const std::function<u64(u64)>& value) {
    return values_of(rows, [&](u64 row, u64) { return value(row); });
  };
  const auto with_strays = [&](const std::function<u64(u64)>& value) {
    return values_of(rows, [&](u64 row, u64 noise) {
      return stray_spacing != 0 && row % stray_spacing == stray_spacing / 2 ? noise : value(row);
    });
  };
  const auto in_cents = [](u64 cents) { return std::bit_cast<u64>(static_cast<double>(cents) / 100); };
  const auto names = [&](const char* stem, u64 divisor) {
    return texts_of(rows, [=](u64 row, u64) { return fmt::format("{} {}", stem, town_of(row) / divisor); });
  };

  Sample sample;
  sample.add(numbers("order", "l", plain(order_of)), "rle(delta(bitpack), bitpack)");
  sample.add(numbers("line", "i", with_strays(line_of)), "position(@order, bitpack)");
  sample.add(numbers("amount", "d:15,2", with_strays([](u64 row) {
                       return count_of(row) * (90'000 + mix(item_of(row)) % 99'999);
                     })),
             "times(@count, lookup(@item, bitpack, shared, plain), bitpack)");
  sample.add(numbers("item", "s", plain(item_of)), "plain");
  sample.add(numbers("count", "d:15,2", plain([](u64 row) { return 100 * count_of(row); })), "bitpack");
  sample.add(numbers("supplier", "l",
                     with_strays([](u64 row) { return mix(4 * item_of(row) + noise_at(row, 8, 4)) >> 24; })),
             "lookup(@item, bitpack, plain, plain)");
  sample.add(numbers("placed", "tdD", with_strays(placed_of)), "runs(@order, bitpack, bitpack)");
  sample.add(numbers("delay", "C", plain(delay_of)), "bitpack");
  sample.add(numbers("sent", "tdD", with_strays([](u64 row) { return placed_of(row) + delay_of(row); })),
             "plus(@placed, plus(@delay, bitpack))");
  sample.add(numbers("paid", "g", plain([&](u64 row) { return in_cents(noise_at(row, 9, 100'000)); })),
             "alp(bitpack, bitpack)");
  sample.add(numbers("owed", "g",
                     with_strays([&](u64 row) { return in_cents(500'000 - noise_at(row, 9, 100'000)); })),
             "alp(minus(@paid:digits, bitpack), bitpack)");
  sample.add(strings("town", "u", names("a town with a name too long for any slot, number", 1)),
             "dict(shared, bitpack)");
  sample.add(strings("county", "u", names("county", 4)),
             "dict(shared, lookup(@town:codes, bitpack, shared, plain))");
  sample.add(numbers("device", "L", plain([](u64 row) { return mix(device_of(row)); })),
             "dict(shared, bitpack)");
  sample.add(numbers("maker", "i", with_strays([](u64 row) { return mix(device_of(row) % 30 + 1); })),
             "lookup(@device:codes, bitpack, shared, plain)");
  return sample;
}

Sample nested_relations(u64 rows) {
  Sample sample;
  const auto far_or_near = [](u64 row, u64) { return row % 97 == 50 ? mix(row) : order_of(row); };
  sample.add(numbers("key", "l", values_of(rows, far_or_near)), "plain");
  sample.add(numbers("few", "c", values_of(rows, [](u64 row, u64) { return row % 5; })), "plain");
  sample.add(numbers("all", "l", values_of(rows, [](u64 row, u64) { return row % 3; })),
             "times(@few, lookup(@few, plain, plain, plain), plus(@few, position(@key, runs(@key, "
             "lookup(@key, plain, plain, plain), plain))))");
  return sample;
}

Sample left_to_planner(Sample sample) {
  sample.options.plans.clear();
  return sample;
}

}  // namespace zipflow::testing
