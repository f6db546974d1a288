#include "planner/relation.hpp"

#include "encodings/registry.hpp"
#include "planner/estimate.hpp"

namespace zipflow::detail {
namespace {

constexpr std::string_view term_names[] = {"plus", "minus", "times", "runs", "position", "lookup"};

// A source is decoded again, at about this many picoseconds a row.
constexpr double source_time = 3;
constexpr double term_bytes = 256;
// A term must clear the estimates' noise, and repay the loads that want its column without its source.
constexpr double least_saved_bits = 0.1;
constexpr double least_saved_share = 0.03;
// A guess, for a column that is kept a dictionary or a decimal when it has stopped being one.
constexpr double lost_aspect_bits = 2;

const Encoding& encoding_for(Term term) { return *find_encoding(term_names[term.kind], Family::numbers); }

// Calls visit(begin, end) for each run of a sample.
template <class Visit>
void for_each_run(std::span<const u64> source, const Visit& visit) {
  for (std::size_t begin = 0, end = 1; begin < source.size(); begin = end++) {
    while (end < source.size() && end % stretch_rows != 0 && source[end] == source[begin]) ++end;
    visit(begin, end);
  }
}

double bits_with_bases(Array<u64> values, std::span<const u64> source) {
  Array<u64> bases;
  for_each_run(source, [&](std::size_t begin, std::size_t end) {
    bases.push_back(*std::min_element(&values[begin], values.begin() + end, std::less<i64>()));
    for (std::size_t i = begin; i < end; ++i) values[i] -= bases.back();
  });
  return estimate_bits(values) +
         estimate_bits(bases) * static_cast<double>(bases.size()) / static_cast<double>(values.size());
}

// A stretch may start in the middle of a run, so its first run is left out.
double bits_with_positions(std::span<const u64> values, std::span<const u64> source) {
  Array<u64> rest;
  for_each_run(source, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end && begin % stretch_rows != 0; ++i)
      rest.push_back(values[i] - (i - begin));
  });
  return rest.empty() ? 64 : estimate_bits(rest);
}

bool is_surveyed(const Relation& relation, const Survey& survey) {
  const auto shows = [&](u32 column, Aspect aspect) {
    const Face& face = survey.face(column);
    return !face.words.empty() &&
           (face.aspect == aspect || (face.aspect == Aspect::values && aspect == Aspect::codes));
  };
  return shows(relation.target, relation.aspect) &&
         std::ranges::all_of(relation.terms, [&](Term term) { return shows(term.source, term.aspect); });
}

// Fills in the map, and turns to the key's dictionary codes if it is sparse.
std::optional<double> lookup_bits(Relation& relation, const Residue& residue, const Survey& survey) {
  Term& term = relation.terms.back();
  const MapStanding standing = !relation.may_share    ? MapStanding::own_only
                               : relation.established ? MapStanding::established
                                                      : MapStanding::open;
  const std::optional<MapPrice> map =
      survey.key(term.source)
          .price(std::cref(residue), unordered_bits(residue.at(survey.sampled_rows())), survey.outlook(),
                 standing);
  if (!map) return std::nullopt;
  if (relation.established) return map->bits;
  relation.map = *map;
  if (!map->sparse || term.aspect == Aspect::codes) return map->bits;
  if (term.aspect != Aspect::values) return std::nullopt;
  term.aspect = Aspect::codes;
  return map->bits + sparse_key_bits;
}

// Opens the column's request to show the aspect, and returns the request for its words.
Request& show(Request& request, Aspect aspect, Family family, bool with_lasting_codes) {
  if (aspect == Aspect::values) return request;
  if (request.encoding == nullptr) request = request_for(*root_for(aspect, family));
  if (aspect == Aspect::codes && with_lasting_codes)
    request.children[0] = request_for(*find_encoding("shared", family));
  return request.children[child_for(aspect) - 1];
}

}  // namespace

Residue::Residue(const Survey& survey, u32 target, std::optional<Term> term)
    : values_(survey.face(target).words.data()) {
  if (!term) return;
  source_ = survey.face(term->source).words.data();
  kind_ = term->kind;
  if (kind_ == Term::times) multiplier_of_ = Multiplier::of(survey.sample(term->source));
}

u64 Residue::operator()(u32 row) const {
  if (source_ == nullptr) return values_[row];
  if (kind_ == Term::times)
    return quotient_of(static_cast<i64>(values_[row]), multiplier_of_(source_[row]), 0);
  return kind_ == Term::plus ? values_[row] - source_[row] : values_[row] + source_[row];
}

Array<u64> Residue::at(std::span<const u32> rows) const {
  Array<u64> values(rows.size());
  std::ranges::transform(rows, values.begin(), *this);
  return values;
}

Array<u64> Residue::remainders(std::span<const u32> rows) const {
  Array<u64> values;
  if (kind_ != Term::times) return values;
  for (const u32 row : rows) values.push_back(values_[row] - multiplier_of_(source_[row]) * (*this)(row));
  return values;
}

std::optional<Relation> appraise(Relation relation, const Survey& survey, Prices prices) {
  if (!is_surveyed(relation, survey)) {
    relation.saved_bits = -lost_aspect_bits;
    return relation;
  }
  const Term last = relation.terms.back();
  const bool is_pointwise = relation.terms[0].kind <= Term::times;
  const Residue residue(survey, relation.target,
                        is_pointwise ? std::optional(relation.terms[0]) : std::nullopt);
  const std::span<const u64> source = survey.sample(last.source);
  Array<u64> values = residue.at(survey.sampled_rows());

  std::optional<double> bits;
  if (last.kind == Term::lookup) {
    bits = lookup_bits(relation, residue, survey);
  } else if (last.kind == Term::runs) {
    bits = bits_with_bases(std::move(values), source);
  } else if (last.kind == Term::position) {
    bits = bits_with_positions(values, source);
  } else {
    for (std::size_t i = 0; i < values.size() && relation.terms.size() > 1; ++i)
      values[i] += last.kind == Term::plus ? 0 - source[i] : source[i];
    bits = estimate_bits(values);
  }
  if (!bits) return std::nullopt;

  const double alone = survey.bits_alone(relation.target);
  relation.saved_bits = alone - *bits - estimate_bits(residue.remainders(survey.sampled_rows()));
  for (const Term term : relation.terms) {
    const Effort effort{term_bytes / static_cast<double>(survey.outlook().group_rows),
                        source_time + encoding_for(term).decode_time};
    relation.saved_bits -= 8 * prices.of(effort) + std::max(least_saved_bits, least_saved_share * alone);
  }
  return relation;
}

void request_relation(const Relation& relation, std::span<const Family> families,
                      std::span<Request> requests) {
  const bool shared = relation.map.shared;
  Request* request = &show(requests[relation.target], relation.aspect, families[relation.target], shared);
  for (const Term& term : relation.terms) {
    const bool is_key = term.kind == Term::lookup;
    show(requests[term.source], term.aspect, families[term.source], shared && is_key);
    *request = request_for(encoding_for(term));
    request->tentative = &term == relation.terms.data();
    request->children[0] = request_for(Reference{term.source, child_for(term.aspect)});
    if (shared && is_key) request->children[2] = request_for(*find_encoding("shared", Family::numbers));
    request = &request->children[1];
  }
}

}  // namespace zipflow::detail
