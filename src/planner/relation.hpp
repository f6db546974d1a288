// A way to tell one column from one or two others, and what it would save.
#pragma once

#include "encodings/times/multiplier.hpp"
#include "planner/request.hpp"
#include "planner/survey.hpp"

namespace zipflow::detail {

// For keys that would not otherwise have had a dictionary.
inline constexpr double sparse_key_bits = 0.3;

struct Term {
  // Named after their encodings. The first three leave a value for each row, which a second term can take up.
  enum Kind { plus, minus, times, runs, position, lookup };

  Kind kind = plus;
  u32 source = 0;
  Aspect aspect = Aspect::values;

  bool operator==(const Term&) const = default;
};

struct Relation {
  u32 target = 0;
  Aspect aspect = Aspect::values;
  std::vector<Term> terms;
  MapPrice map;              // if the last term is a lookup
  double saved_bits = 0;     // a row, after paying for its nodes and their time
  bool established = false;  // earlier row groups have used it
  bool may_share = true;     // its map; not if there is no room, or it was established without

  bool same_as(const Relation& other) const { return target == other.target && terms == other.terms; }
};

// What is left of a column once at most one term has been taken out.
class Residue {
 public:
  Residue(const Survey& survey, u32 target, std::optional<Term> term);

  u64 operator()(u32 row) const;
  Array<u64> at(std::span<const u32> rows) const;
  // What `times` keeps beside its quotient.
  Array<u64> remainders(std::span<const u32> rows) const;

 private:
  const u64* values_;
  const u64* source_ = nullptr;
  Term::Kind kind_ = Term::plus;
  Multiplier multiplier_of_;
};

// With its saving and its map filled in; none if the survey has too few repeated keys to tell.
std::optional<Relation> appraise(Relation relation, const Survey& survey, Prices prices);

// Adds the relation to the requests of its target and its sources, which are by column.
void request_relation(const Relation& relation, std::span<const Family> families,
                      std::span<Request> requests);

}  // namespace zipflow::detail
