// The ratios that ZipFlow is judged by. Above 1 always means that ZipFlow is ahead, except for peak memory.
#include <fmt/core.h>

#include <cmath>

#include "report.hpp"

namespace zipflow::bench {
namespace {

using Records = std::vector<Record>;

const Result* find(const Records& records, const Label& label) {
  for (const Record& record : records) {
    if (record.label == label && record.result.verified) return &record.result;
  }
  return nullptr;
}

// ZipFlow's own verified record of each case in a suite.
Records cases_of(const Records& records, const std::string& suite) {
  Records ours;
  for (const Record& record : records) {
    const auto& [label, result] = record;
    if (label.suite == suite && label.subject == "zipflow" && result.verified) ours.push_back(record);
  }
  return ours;
}

// The other subject's time over ours; 0 if it was not measured.
double gain(const Records& records, const Record& ours, const std::string& subject) {
  const Result* other = find(records, {ours.label.suite, ours.label.name, subject});
  return other == nullptr ? 0 : other->timing.median_ms / ours.result.timing.median_ms;
}

template <class Value>
Value field(const Result& result, const std::string& name) {
  return std::get<Value>(result.fields.at(name));
}

std::string as_times(double ratio) { return ratio == 0 ? "-" : fmt::format("{:.2f}x", ratio); }
std::string as_share(double ratio) { return ratio == 0 ? "-" : fmt::format("{:.0f}%", 100 * ratio); }

void summarize_load(const Records& records) {
  for (const Record& ours : cases_of(records, "load")) {
    fmt::print("load {}: {} of the link, {} a raw copy, {} nvCOMP\n", ours.label.name,
               as_share(gain(records, ours, "link")), as_times(gain(records, ours, "raw")),
               as_times(gain(records, ours, "nvcomp")));
  }
  for (const auto& [label, result] : records) {
    const auto extra = result.fields.find("extra_ms");
    if (extra == result.fields.end() || !result.verified) continue;
    fmt::print("load {}: {} takes {:.1f} ms extra\n", label.name, label.subject,
               std::get<double>(extra->second));
  }
}

void summarize_decode(const Records& records) {
  const Records columns = cases_of(records, "decode");
  if (columns.empty()) return;
  const Result* write = find(records, {"decode", "ceiling", "write"});
  constexpr auto row = "{:17}{:>9}{:>11}{:>12}{:>12}  {:.60}\n";
  fmt::print(row, "decode", "of write", "vs nvCOMP", "vs fastest", "vs unfused", "plan");
  double log_sum = 0;
  unsigned nested = 0;
  for (const Record& ours : columns) {
    const double fusion = gain(records, ours, "unfused");
    fmt::print(row, ours.label.name,
               as_share(write == nullptr ? 0 : ours.result.gb_per_s() / write->gb_per_s()),
               as_times(gain(records, ours, "nvcomp")), as_times(gain(records, ours, "nvcomp-fastest")),
               as_times(fusion), field<std::string>(ours.result, "plan"));
    if (fusion > 0 && field<std::uint64_t>(ours.result, "stages") > 1) {
      log_sum += std::log(fusion);
      ++nested;
    }
  }
  if (nested > 0) {
    fmt::print("fusion: {} over {} nested plans (geometric mean)\n", as_times(std::exp(log_sum / nested)),
               nested);
  }
}

void summarize_chunks(const Records& records, const Record& ours) {
  const Result* peer = find(records, {"codecs", ours.label.name, "nvcomp"});
  const Result& result = ours.result;
  fmt::print("codecs {}: {} nvCOMP at {} of its size, with scratch of {:.2f} times the raw bytes\n",
             ours.label.name, as_times(gain(records, ours, "nvcomp")),
             as_share(peer == nullptr ? 0 : 1.0 * result.stored_bytes / peer->stored_bytes),
             1.0 * field<std::uint64_t>(result, "scratch_bytes") / result.raw_bytes);
}

void summarize_codecs(const Records& records) {
  for (const Record& ours : cases_of(records, "codecs")) {
    if (!ours.result.fields.contains("order_0_bytes")) {
      summarize_chunks(records, ours);
      continue;
    }
    fmt::print("codecs {}: {:.2f}% of the order-0 entropy, {} nvCOMP, {} nvCOMP 5\n", ours.label.name,
               100.0 * ours.result.stored_bytes / field<double>(ours.result, "order_0_bytes"),
               as_times(gain(records, ours, "nvcomp")), as_times(gain(records, ours, "nvcomp-5")));
  }
}

// Every subject's round trip, and how many times as long as it the peers take.
void print_round_trips(const Records& records) {
  constexpr auto row = "{:41}{:18}{:>8.2f}{:>8.2f}{:>8.2f}{:>9.1f}%{:>9.1f}{:>8}{:>10}{:>9}\n";
  Records trips;
  std::ranges::copy_if(records, std::back_inserter(trips), [](const Record& record) {
    return record.result.verified && record.result.fields.contains("gpu_freed_bytes");
  });
  if (trips.empty()) return;
  std::ranges::stable_sort(trips, {}, [](const Record& record) { return record.label.name; });
  fmt::print("{:59}{:>8}{:>8}{:>8}{:>10}{:>9}{:>8}{:>10}{:>9}\n", "spill", "ms", "out", "back", "GPU freed",
             "host MB", "vs raw", "vs nvCOMP", "vs dense");
  for (const Record& trip : trips) {
    const auto& [label, result] = trip;
    const auto against = [&](const char* peer) {
      return as_times(trip.label.subject == peer ? 0 : gain(records, trip, peer));
    };
    fmt::print(row, label.name, label.subject, result.timing.median_ms, field<double>(result, "out_ms"),
               field<double>(result, "back_ms"),
               100.0 * field<std::uint64_t>(result, "gpu_freed_bytes") / result.raw_bytes,
               field<std::uint64_t>(result, "host_bytes") / 1e6, against("raw"), against("nvcomp"),
               against("nvcomp-dense"));
  }
}

void summarize_spill(const Records& records) {
  print_round_trips(records);
  for (const auto& [label, result] : records) {
    if (!result.verified) continue;
    if (result.fields.contains("trim_ms")) {
      fmt::print("spill {}: not timed above: {:.1f} ms to start a manager, {:.2f} ms to trim {:.0f} MB\n",
                 label.name, field<double>(result, "start_ms"), field<double>(result, "trim_ms"),
                 field<std::uint64_t>(result, "trimmed_bytes") / 1e6);
    }
    if (result.fields.contains("restores")) {
      fmt::print("spill {}: {} restores, all exact; {} MiB of the GPU at the peak, for a budget of {} MiB\n",
                 label.name, field<std::uint64_t>(result, "restores"),
                 field<std::uint64_t>(result, "peak_gpu_bytes") >> 20,
                 field<std::uint64_t>(result, "budget_bytes") >> 20);
    }
  }
}

void summarize_live(const Records& records) {
  const Records transfers = cases_of(records, "live");
  constexpr auto row = "{:27}{:>6}{:>8}{:>10}{:>8}  {}\n";
  if (!transfers.empty()) fmt::print(row, "live", "sent", "vs raw", "vs staged", "vs best", "");
  for (const Record& ours : transfers) {
    fmt::print(row, ours.label.name, as_share(double(ours.result.stored_bytes) / ours.result.raw_bytes),
               as_times(gain(records, ours, "raw")), as_times(gain(records, ours, "staged")),
               as_times(gain(records, ours, "best")), field<std::string>(ours.result, "bottleneck"));
  }
}

void summarize_cpu(const Records& records) {
  for (const Record& ours : cases_of(records, "cpu")) {
    fmt::print("cpu {}: {} pyarrow\n", ours.label.name, as_times(gain(records, ours, "pyarrow")));
  }
}

void summarize_memory(const Records& records) {
  for (const auto& [label, result] : cases_of(records, "memory")) {
    fmt::print("memory {}: {:.0f} MiB at the peak", label.name,
               field<std::uint64_t>(result, "peak_bytes") / 0x1p20);
    const auto growth = result.fields.find("growth");
    if (growth != result.fields.end()) {
      fmt::print(", {} that at a tenth of the scale", as_times(std::get<double>(growth->second)));
    }
    fmt::print("\n");
  }
}

}  // namespace

void print_summary(const Records& records) {
  if (!records.empty()) fmt::print("\n");
  summarize_memory(records);
  summarize_cpu(records);
  summarize_codecs(records);
  summarize_decode(records);
  summarize_load(records);
  summarize_spill(records);
  summarize_live(records);
}

}  // namespace zipflow::bench
