// Where a chunk stands among its neighbours, as the planner sees it from one of the chunk's fields.
#pragma once

#include "format/schema.hpp"
#include "planner/surroundings.hpp"
#include "writer/exchange.hpp"
#include "writer/turns.hpp"

namespace zipflow::detail {

struct ChunkSite {
  u32 column;
  u64 group;
  bool has_other_groups;
  const Request& request;  // for the column's own values
  Exchange& exchange;
  Turns& turns;
};

class FieldSurroundings final : public Surroundings {
 public:
  // Only a column's own values are offered to others.
  FieldSurroundings(const ChunkSite& site, const Field& field, bool is_column)
      : site_(site), field_(field), is_column_(is_column) {}

  void offer(u32 child, const Numbers<u32>& words) override { offer_words(child, words); }
  void offer(u32 child, const Numbers<u64>& words) override { offer_words(child, words); }
  const SourceValues& source(Reference reference) override { return site_.exchange.wait_for(reference); }
  bool has_other_row_groups() const override { return site_.has_other_groups; }
  void take_turn(u32 encoding, const Turn& turn) override {
    site_.turns.take(site_.group, &field_, encoding, turn);
  }

 private:
  template <class T>
  void offer_words(u32 child, const Numbers<T>& words) {
    if (is_column_)
      site_.exchange.offer({site_.column, child}, words, field_.type.number != NumberClass::unsigned_integer);
  }

  const ChunkSite& site_;
  const Field& field_;
  bool is_column_;
};

}  // namespace zipflow::detail
