// nvCOMP as a subject of `load`, `decode` and `tpch`, at its best.
#pragma once

#include <limits>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "peer/pipeline.hpp"
#include "peer/search.hpp"
#include "report.hpp"
#include "settings.hpp"

namespace zipflow::bench {

// The search and the compression happen on first use. The buffers must be pinned.
class NvcompPeer {
 public:
  struct Load {
    Selection selection;
    std::vector<const StoredBuffer*> buffers;
    std::size_t piece_bytes = 0;
    Goal goal;
    double trial_ms = std::numeric_limits<double>::infinity();
  };

  NvcompPeer(const Settings& settings, const Gpu& gpu, RawBuffers buffers)
      : settings_(settings), gpu_(gpu), buffers_(buffers) {}

  Search& search();
  // The winner of a race between ways to load these buffers.
  const Load& best_load(const Selection& selection);
  // Each buffer's codec.
  std::string describe(const Load& load) const;

  // Of all the buffers.
  Result measure_load();
  // Of a column's buffers, with the codecs that are best for that load.
  Result measure_decode(RawBuffers column);
  // With the fastest codecs that compress at all.
  Result measure_fastest_decode(RawBuffers column);

 private:
  const Load& whole_load();
  Load best_piece_size(Load load) const;
  std::vector<const StoredBuffer*> store_best(const Selection& selection, const Goal& goal);
  const StoredBuffer* store(std::size_t buffer, const Codec* codec);
  const Codec* fastest_codec(std::size_t buffer);
  Result time_load(const Load& load, unsigned runs, bool verify) const;
  std::size_t index_of(const RawBuffer& buffer) const { return &buffer - buffers_.data(); }

  const Settings& settings_;
  const Gpu& gpu_;
  RawBuffers buffers_;
  std::unique_ptr<Search> search_;
  std::map<std::pair<std::size_t, const Codec*>, StoredBuffer> stored_;
  std::map<Selection, Load> best_loads_;
};

}  // namespace zipflow::bench
