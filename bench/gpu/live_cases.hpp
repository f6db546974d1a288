// The cases of the `live` suite. It needs no CUDA, so that any build can check a command line.
#pragma once

#include "host.hpp"
#include "settings.hpp"

namespace zipflow::bench {

struct LiveCase {
  // Noise has the types of lineitem's numbers, and alternating batches hold those numbers and noise in turn.
  enum Content { lineitem, noise, alternating };
  enum Calls { one_batch, one_stream, each_batch, one_buffer };

  std::string name;
  bool pinned = true;
  Content content = lineitem;
  Calls calls = one_batch;
  bool to_host = false;
  unsigned cores = 0;  // 0 for all
  bool busy = false;   // a spinning thread for each core competes
  std::size_t buffer_bytes = 0;

  // Those that other projects' scripts know.
  bool is_main() const { return name.find('/') == std::string::npos; }
  // Plain copies of pageable memory are so slow that only the main case can afford all rows.
  std::uint64_t rows_of(std::uint64_t all) const { return pinned || is_main() ? all : all / 4; }
};

inline std::vector<LiveCase> live_cases() {
  using Case = LiveCase;
  std::vector<Case> cases{
      {"pinned"},
      {"pageable", false},
      {"pinned/batches", true, Case::lineitem, Case::one_stream},
      {"pageable/batches", false, Case::lineitem, Case::one_stream},
      {.name = "pinned/2-cores", .cores = 2},
      {.name = "pageable/2-cores", .pinned = false, .cores = 2},
      {.name = "pinned/busy", .busy = true},
      {"random", true, Case::noise},
      {"random/pageable", false, Case::noise},
      {.name = "random/2-cores", .content = Case::noise, .cores = 2},
      {"alternating/pinned", true, Case::alternating, Case::one_stream},
      {"alternating/pinned/calls", true, Case::alternating, Case::each_batch},
      {"alternating/pageable", false, Case::alternating, Case::one_stream},
      {"alternating/pageable/calls", false, Case::alternating, Case::each_batch},
      {.name = "to-host/pinned", .to_host = true},
      {.name = "to-host/pageable", .pinned = false, .to_host = true},
      {.name = "to-host/random", .content = Case::noise, .to_host = true},
  };
  for (const auto& [size, bytes] : {std::pair("64KiB", 64 * kib), {"1MiB", mib}, {"16MiB", 16 * mib}}) {
    for (const bool pinned : {true, false}) {
      cases.push_back({.name = std::string("small/") + size + (pinned ? "/pinned" : "/pageable"),
                       .pinned = pinned,
                       .calls = Case::one_buffer,
                       .buffer_bytes = bytes});
    }
  }
  return cases;
}

// The case of that name, or else all whose names go on from it.
inline Names live_cases_named(const std::string& name) {
  Names names;
  for (const LiveCase& each : live_cases()) {
    if (each.name == name) return {name};
    if (each.name.starts_with(name + "/")) names.push_back(each.name);
  }
  return names;
}

}  // namespace zipflow::bench
