#include "loops/program_card.hpp"

#include <atomic>

#include "base/error.hpp"
#include "device/cuda.hpp"
#include "device/program_state.hpp"

namespace zipflow::detail::loops {
namespace {

// Looking again would take as long as a short loop does.
std::atomic<bool> found_none = false;

// A reset takes the kernels and streams that a card keeps.
bool has_first_context(int index) {
  static std::mutex mutex;
  static auto& first_contexts = *new std::map<int, u64>;
  const u64 context = primary_context_id(index);
  const std::lock_guard lock(mutex);
  return context != 0 && first_contexts.emplace(index, context).first->second == context;
}

}  // namespace

bool may_have_card(bool may_start) {
  return Card::if_open(0) || (!found_none && (may_start || driver_is_loaded()));
}

std::shared_ptr<Card> program_card(bool may_start) try {
  if (!driver_is_loaded() && Card::if_open(0)) return Card::if_open(0);  // a substitute
  const std::optional<int> index = current_gpu();
  if (!index || (!may_start && primary_context_id(*index) == 0)) return nullptr;
  const std::shared_ptr<Card> card = Card::open(*index);
  return has_first_context(*index) ? card : nullptr;
} catch (const Error& error) {
  found_none = error.code() == ErrorCode::no_device;
  return nullptr;
}

}  // namespace zipflow::detail::loops
