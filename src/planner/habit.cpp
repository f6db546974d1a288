#include "planner/habit.hpp"

#include "encodings/registry.hpp"

namespace zipflow::detail {
namespace {

Request habit_of(const Plan& plan) {
  Request request = request_for(encoding_of(plan));
  request.habit = true;
  std::ranges::transform(plan.children, request.children.begin(), habit_of);
  return request;
}

}  // namespace

Request with_habits(Request request, const Plan& earlier) {
  if (request.encoding == nullptr && is_word(earlier.kind) && !earlier.shared) {
    request = habit_of(earlier);
    request.tentative = true;
  } else if (request.encoding == &encoding_of(earlier)) {
    for (std::size_t slot = 0; slot < request.children.size(); ++slot)
      request.children[slot] = with_habits(std::move(request.children[slot]), earlier.children[slot]);
  }
  return request;
}

}  // namespace zipflow::detail
