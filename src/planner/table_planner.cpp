// A full survey reads enough rows to meet repeats among millions of keys. It is made at the start, whenever
// the rows have grown fourfold, since a longer table can afford larger maps, and when a small survey shows
// drift.
#include "planner/table_planner.hpp"

#include "encodings/lookup/key_map.hpp"
#include "planner/choice.hpp"

namespace zipflow::detail {
namespace {

constexpr u64 full_survey_rows = 512 * kibibyte;
constexpr u64 small_survey_rows = 16 * kibibyte;
constexpr u64 rows_between_checks_a_column = 256;
// In fewer rows, no relation pays for its nodes.
constexpr u64 least_related_rows = 256;

// For all of a table's maps, and as much again for its dictionaries and vocabularies.
constexpr u64 shared_bytes_cap = 256 * mebibyte;
constexpr u64 least_map_bytes = 256 * kibibyte;
constexpr u64 dictionary_entry_bytes = 96;

// A change of relations means more kernels, and perhaps a new map.
constexpr double incumbent_bits = 0.2;
constexpr double drift_bits = 0.5;

// What a shared map takes of the cap, and the dictionary of its keys if it needs one.
struct MapRoom {
  u64 map;
  u64 dictionary;

  explicit MapRoom(const Relation& relation)
      : map(std::max(3 * KeyMap::bytes_for(relation.map.keys, relation.map.planes) / 2, least_map_bytes)),
        dictionary(relation.terms.back().aspect == Aspect::codes
                       ? relation.map.keys * dictionary_entry_bytes + least_map_bytes
                       : 0) {}

  u64 total() const { return map + dictionary; }
};

// A column that reads fetch does not grow to spare the time of one that they do not.
void charge_sources(const Request& request, bool is_fetched, const Fetches& fetches, TablePlan& plan) {
  for (const Reference reference : references_in(request)) {
    if (is_fetched || !fetches.is_fetched(reference.column))
      plan.column_prices[reference.column].bytes_per_picosecond += plan.prices.bytes_per_picosecond;
    charge_sources(plan.requests[reference.column], is_fetched, fetches, plan);
  }
}

}  // namespace

TablePlanner::TablePlanner(std::vector<PlannedColumn> columns, Reads reads, const PackOptions& options)
    : columns_(std::move(columns)),
      roles_(columns_.size()),
      reads_(std::move(reads)),
      route_(route_for(options)),
      independent_(options.independent),
      unreserved_(shared_bytes_cap),
      pool_(options.threads) {
  u64 users = 1;
  for (const PlannedColumn& column : columns_) users += column.table_users;
  for (u32 index = 0; index < columns_.size(); ++index) {
    const PlannedColumn& column = columns_[index];
    families_.push_back(column.family);
    allowances_.push_back(column.table_users == 0 ? 0 : shared_bytes_cap / users);
    if (column.forced.encoding != nullptr) roles_[index].may_refer = roles_[index].may_change_root = false;
    // Forced references stay apart from the planner's, so that together they form no cycle or long chain.
    for (const Reference reference : references_in(column.forced))
      roles_[index].may_be_source = roles_[reference.column].may_refer =
          roles_[reference.column].may_change_root = false;
  }
}

std::shared_ptr<const TablePlan> TablePlanner::plan(u64 rows, const Surveyor& survey) {
  const u64 start = std::exchange(rows_, rows_ + rows);
  if (start < next_check_) return plan_;
  next_check_ = start + std::max<u64>(small_survey_rows, rows_between_checks_a_column * columns_.size());

  const bool relates = !independent_ && columns_.size() > 1 && rows >= least_related_rows;
  if (!relates && !relations_.empty()) return plan_;
  if (relates && start < next_replan_ &&
      regret(survey(small_survey_rows, pool_)) < usual_regret_ + drift_bits)
    return plan_;

  const Survey window = survey(relates ? full_survey_rows : small_survey_rows, pool_);
  replan(window, relates);
  if (!relates) return plan_;
  next_replan_ = 4 * (start + window.rows());
  // A small survey sees things a little differently even where nothing has changed.
  const bool checks_again = start + window.outlook().rows_to_come > std::max(next_check_, rows_);
  usual_regret_ = checks_again ? regret(survey(small_survey_rows, pool_)) : 0;
  return plan_;
}

std::vector<Relation> TablePlanner::candidates(const Survey& survey, Prices prices) {
  std::vector<Relation> all = find_relations(survey, roles_, reads_, prices, pool_);
  // Priced as shared, a map with no room would make loads fetch its keys for nothing.
  for (Relation& found : all) {
    if (!found.map.shared || MapRoom(found).total() <= unreserved_) continue;
    found.may_share = false;
    found = appraise(found, survey, prices).value_or(Relation{found.target, found.aspect, found.terms});
  }
  std::erase_if(all, [&](const Relation& found) {
    return std::ranges::any_of(relations_, [&](const Relation& used) {
      return used.same_as(found) && used.map.shared >= found.map.shared;
    });
  });
  for (const Relation& used : relations_) {
    all.push_back(appraise(used, survey, prices).value_or(used));
    all.back().saved_bits += incumbent_bits;
  }
  return all;
}

double TablePlanner::regret(const Survey& survey) {
  std::vector<Relation> all = candidates(survey, plan_->prices);
  const Fetches bare(reads_, survey, families_);
  const double kept = merit_of(std::span(all).last(relations_.size()), bare);
  std::erase_if(all, [](const Relation& relation) { return relation.saved_bits <= 0; });
  return merit_of(choose_relations(std::move(all), bare), bare) - kept;
}

bool TablePlanner::reserve_map(const Relation& relation) {
  const MapRoom room(relation);
  if (room.total() > unreserved_) return false;
  unreserved_ -= room.total();
  allowances_[relation.target] += room.map;
  allowances_[relation.terms.back().source] += room.dictionary;
  return true;
}

void TablePlanner::replan(const Survey& survey, bool relates) {
  TablePlan plan{prices_for(route_, survey.effort(), survey.raw_bytes())};
  std::vector<Relation> all;
  if (relates) all = candidates(survey, plan.prices);
  std::erase_if(all, [](const Relation& relation) { return relation.saved_bits <= 0; });

  relations_.clear();
  for (const PlannedColumn& column : columns_) plan.requests.push_back(column.forced);
  Fetches fetches(reads_, survey, families_);
  for (Relation& relation : choose_relations(std::move(all), fetches)) {
    if (relation.established) relation.saved_bits -= incumbent_bits;
    if (!relation.established && relation.map.shared && !reserve_map(relation)) relation.map.shared = false;
    relation.established = true;
    relation.may_share = relation.map.shared;
    request_relation(relations_.emplace_back(std::move(relation)), families_, plan.requests);
  }
  plan.column_prices.assign(columns_.size(), plan.prices);
  for (const Relation& relation : relations_) fetches.try_to_add(relation);
  for (u32 column = 0; column < columns_.size(); ++column)
    charge_sources(plan.requests[column], fetches.is_fetched(column), fetches, plan);
  plan.allowances = allowances_;
  plan_ = std::make_shared<const TablePlan>(std::move(plan));
}

}  // namespace zipflow::detail
