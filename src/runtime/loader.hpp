// One load's options made concrete: the device, its memory, and how many row groups fit the limit.
#pragma once

#include "runtime/kept_dictionaries.hpp"
#include "runtime/tuner/light_pass.hpp"

namespace zipflow::detail {

struct BatchState {
  Field schema;
  OutputArray array;
  u64 stored_bytes = 0;
  Device device;
  Stream stream = nullptr;
};

// Null for the CPU.
std::shared_ptr<Card> card_for(Device device);
// Pieces and tracks take memory, and what fits a limit must not depend on what was tuned.
Tuning tuning_within(Card& card, u64 memory_limit);
OutputMemory output_memory(const std::shared_ptr<Card>& card, const LoadOptions& options);

class Loader {
 public:
  // With no tuning it takes the card's, and may add to that.
  Loader(const std::shared_ptr<const Source>& source, const LoadOptions& options,
         const std::optional<Tuning>& tuning = {});
  // For columns that their names cannot tell apart.
  Loader(std::shared_ptr<const Source> source, Selection selection, LoadOptions options,
         const std::optional<Tuning>& tuning = {});

  const Source& source() const { return *source_; }
  const Selection& selection() const { return selection_; }
  Device device() const { return options_.device; }

  // Keeps the shared tables and the dictionaries that it decodes, for the next call.
  BatchState load(std::span<const u32> row_groups);
  // How many of `row_groups`, from the first, make one batch of the selection's schema; at least one.
  std::size_t batch_size(std::span<const u32> row_groups) const;

 private:
  Selection narrowed_to(std::span<const u32> row_groups) const;
  Work decode(const Selection& selection);
  std::vector<Fetch> fetches_for(const Selection& selection) const;
  struct Sketch {
    Work work;
    u64 footprint = 0;
  };
  Sketch sketch(const Selection& selection) const;
  [[noreturn]] void refuse_load(const Sketch& planned, std::span<const u32> row_groups) const;

  std::shared_ptr<const Source> source_;
  LoadOptions options_;
  Selection selection_;
  std::shared_ptr<Card> card_;
  Tuning tuning_;
  std::optional<LightPass> light_pass_;
  DecodedTables tables_;
  KeptDictionaries dictionaries_;
};

}  // namespace zipflow::detail
