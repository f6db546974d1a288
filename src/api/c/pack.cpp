// The C functions that pack a table, and the one that adds an encoding.
#include "api/c/handles.hpp"

using namespace zipflow;
using namespace zipflow::detail::c;

namespace {

zipflow_pack_progress progress_to_c(const PackProgress& progress) {
  return {sizeof(zipflow_pack_progress), progress.rows, progress.stored_bytes};
}

std::map<std::string, std::string> forced_plans(const zipflow_pack_options& options) {
  std::map<std::string, std::string> plans;
  for (const zipflow_forced_plan& forced : items_at(options.plans, options.plan_count, "plans")) {
    if (!plans.emplace(required(forced.column, "plans[].column"), required(forced.plan, "plans[].plan"))
             .second)
      fail(ErrorCode::invalid_argument, "there are two plans for {}", detail::in_quotes(forced.column));
  }
  return plans;
}

std::vector<std::vector<std::string>> sets_read_together(const zipflow_pack_options& options) {
  std::vector<std::vector<std::string>> sets;
  for (const zipflow_column_set& set :
       items_at(options.read_together, options.read_together_count, "read_together")) {
    std::vector<std::string>& names = sets.emplace_back();
    for (const char* name : items_at(set.columns, set.column_count, "read_together[].columns"))
      names.emplace_back(required(name, "read_together[].columns[]"));
  }
  return sets;
}

PackOptions pack_options(const zipflow_pack_options* given) {
  const zipflow_pack_options options = read_struct(given);
  require_known_flags(options.flags, ZIPFLOW_PACK_OVERWRITE | ZIPFLOW_PACK_INDEPENDENT);
  if (options.target < ZIPFLOW_TARGET_PCIE || options.target > ZIPFLOW_TARGET_RESIDENT)
    fail(ErrorCode::invalid_argument, "there is no target {}", options.target);
  PackOptions result{.threads = options.threads,
                     .plans = forced_plans(options),
                     .target = static_cast<Target>(options.target),
                     .independent = (options.flags & ZIPFLOW_PACK_INDEPENDENT) != 0,
                     .read_together = sets_read_together(options),
                     .overwrite = (options.flags & ZIPFLOW_PACK_OVERWRITE) != 0};
  if (options.row_group_rows != 0) result.row_group_rows = options.row_group_rows;
  if (options.speeds != nullptr) {
    const zipflow_speeds speeds = read_struct(options.speeds);
    result.speeds = {speeds.link_bytes_per_second, speeds.decode_factor};
  }
  if (options.progress != nullptr) {
    result.progress = [options](const PackProgress& progress) {
      const zipflow_pack_progress so_far = progress_to_c(progress);
      if (options.progress(options.progress_context, &so_far) != 0)
        fail(ErrorCode::cancelled, "the progress callback cancelled the pack after {} rows", progress.rows);
    };
  }
  return result;
}

}  // namespace

zipflow_status zipflow_pack(ArrowArrayStream* input, const char* path, const zipflow_pack_options* options,
                            zipflow_pack_progress* total, zipflow_error* error) {
  const Context taken = release_at_end(input);
  return produce_if_wanted(total, error, [&] {
    return progress_to_c(pack(required(input, "input"), required(path, "path"), pack_options(options)));
  });
}

zipflow_status zipflow_pack_to_memory(ArrowArrayStream* input, const zipflow_pack_options* options,
                                      const zipflow_bytes** packed, zipflow_error* error) {
  const Context taken = release_at_end(input);
  return produce(packed, "packed", error,
                 [&] { return hand_over(pack_to_memory(required(input, "input"), pack_options(options))); });
}

zipflow_status zipflow_load_plugin(const char* path, zipflow_error* error) {
  return guarded(error, [&] { load_plugin(required(path, "path")); });
}
