// nvCOMP as a subject of `load` and `decode`, at its best.
#pragma once

#include <limits>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "peer/pipeline.hpp"
#include "peer/search.hpp"
#include "report.hpp"
#include "settings.hpp"

namespace zipflow::bench {

// The search and the compression happen on first use. The dataset's raw layout must be pinned.
class NvcompPeer {
 public:
  NvcompPeer(const Settings& settings, const Gpu& gpu, const Dataset& data)
      : settings_(settings), gpu_(gpu), data_(data) {}

  Result measure_load();
  // With the codecs that are best for the load.
  Result measure_decode(std::size_t column);
  // With the fastest codecs that compress at all.
  Result measure_fastest_decode(std::size_t column);

 private:
  struct Load {
    std::vector<const StoredBuffer*> buffers;
    std::size_t piece_bytes = 0;
    Goal goal;
  };

  Search& search();
  const Load& best_load();
  void race(const Goal& goal);
  std::vector<const StoredBuffer*> store_best(const Goal& goal);
  const StoredBuffer* store(std::size_t buffer, const Codec* codec);
  const Codec* fastest_codec(std::size_t buffer);
  Result time_load(const Load& load, unsigned runs, bool verify) const;
  std::size_t index_of(const RawBuffer& buffer) const { return &buffer - data_.buffers.data(); }

  const Settings& settings_;
  const Gpu& gpu_;
  const Dataset& data_;
  std::unique_ptr<Search> search_;
  std::map<std::pair<std::size_t, const Codec*>, StoredBuffer> stored_;
  std::set<std::vector<const StoredBuffer*>> raced_;
  Load best_load_;
  double best_ms_ = std::numeric_limits<double>::infinity();
};

}  // namespace zipflow::bench
