#include "scans.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

namespace zipflow::cc {
namespace {

std::optional<Operator> operator_of(const llvm::Instruction& instruction) {
  if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction)) {
    const bool is_min = llvm::ICmpInst::isLT(extreme->getPredicate());
    if (extreme->isSigned()) return is_min ? Operator::signed_min : Operator::signed_max;
    return is_min ? Operator::unsigned_min : Operator::unsigned_max;
  }
  switch (instruction.getOpcode()) {
    case llvm::Instruction::Add:
    case llvm::Instruction::Sub:
    case llvm::Instruction::GetElementPtr:
      return Operator::sum;
    case llvm::Instruction::Xor:
      return Operator::exclusive_or;
    default:
      return std::nullopt;
  }
}

// A cast, in any of the forms that the optimiser gives it.
struct LowBits {
  const llvm::Value* source;
  unsigned count;  // of the bits that it leaves as they are
};

std::optional<LowBits> as_low_bits(const llvm::Instruction& instruction) {
  using namespace llvm::PatternMatch;
  const unsigned width = instruction.getType()->getScalarSizeInBits();
  llvm::Value* source = nullptr;
  const llvm::APInt* constant = nullptr;
  if (match(&instruction, m_CombineOr(m_Trunc(m_Value(source)), m_ZExtOrSExt(m_Value(source))))) {
    return LowBits{source, std::min(width, source->getType()->getScalarSizeInBits())};
  }
  if (match(&instruction, m_And(m_Value(source), m_APInt(constant))) && constant->isMask()) {
    return LowBits{source, constant->getActiveBits()};
  }
  if (match(&instruction, m_AShr(m_Value(), m_APInt(constant))) &&
      match(instruction.getOperand(0), m_Shl(m_Value(source), m_SpecificInt(*constant)))) {
    return LowBits{source, width - static_cast<unsigned>(constant->getLimitedValue(width))};
  }
  return std::nullopt;
}

// Follows one carried value back from its next value to its previous one.
class Chain {
 public:
  Chain(const Carried& subject, const std::vector<Carried>& carried, const std::vector<Access>& accesses,
        const llvm::Loop& loop, const Facts& facts)
      : subject_(subject), carried_(carried), accesses_(accesses), loop_(loop), facts_(facts) {}

  std::optional<Scan> as_scan() {
    if (!follow(subject_.next) || !combine_) return std::nullopt;
    // Only these keep their low bits whatever the high ones are.
    if (changes_width_ && combine_ != Operator::sum && combine_ != Operator::exclusive_or)
      return std::nullopt;
    return Scan{*combine_, never_wraps_ && !changes_width_};
  }

 private:
  bool follow(const llvm::Value* value) {
    if (value == subject_.previous) return true;
    const auto* link = llvm::dyn_cast<llvm::Instruction>(value);
    if (!link || !loop_.contains(link)) return false;
    if (!links_.insert(link).second) return true;

    if (const auto* merge = llvm::dyn_cast<llvm::PHINode>(link)) {
      return merge->getParent() != loop_.getHeader() &&
             llvm::all_of(branches_of(*merge), [&](const llvm::Value* branch) { return is_known(branch); }) &&
             llvm::all_of(merge->incoming_values(), [&](const llvm::Value* input) { return follow(input); });
    }
    if (const auto* choice = llvm::dyn_cast<llvm::SelectInst>(link)) {
      return is_known(choice->getCondition()) && follow(choice->getTrueValue()) &&
             follow(choice->getFalseValue());
    }
    if (const std::optional<LowBits> low = as_low_bits(*link)) {
      changes_width_ = true;
      return low->count >= bits_carried() && follow(low->source);
    }
    return follow_operator(*link);
  }

  // The higher bits are never read, or else follow from these.
  unsigned bits_carried() const {
    if (!subject_.next->getType()->isIntegerTy()) return UINT_MAX;
    const llvm::DataLayout& layout = subject_.previous->getDataLayout();
    return std::min({facts_.demanded_bits.getDemandedBits(subject_.previous).getActiveBits(),
                     llvm::computeKnownBits(subject_.next, layout).countMaxActiveBits(),
                     llvm::ComputeMaxSignificantBits(subject_.next, layout)});
  }

  bool follow_operator(const llvm::Instruction& link) {
    const std::optional<Operator> combine = operator_of(link);
    if (!combine || (combine_ && combine_ != combine)) return false;
    combine_ = combine;
    never_wraps_ &= llvm::isa<llvm::OverflowingBinaryOperator>(link) && link.hasNoSignedWrap();

    llvm::SmallVector<const llvm::Value*> unknown;
    for (const llvm::Value* operand : link.operand_values()) {
      if (!is_known(operand)) unknown.push_back(operand);
    }
    return unknown.size() == 1 && (link.isCommutative() || unknown[0] == link.getOperand(0)) &&
           follow(unknown[0]);
  }

  // Whether an iteration can compute the value from memory, inductions and the scans found so far.
  bool is_known(const llvm::Value* value) const {
    llvm::SmallPtrSet<const llvm::Value*, 16> seen;
    llvm::SmallVector<const llvm::Value*> waiting{value};
    while (!waiting.empty()) {
      const auto* source = llvm::dyn_cast<llvm::Instruction>(waiting.pop_back_val());
      if (!source || !loop_.contains(source) || !seen.insert(source).second) continue;
      const auto found = llvm::find_if(carried_, [&](const Carried& one) { return one.previous == source; });
      if (found != carried_.end()) {
        if (!found->scan) return false;
        continue;
      }
      if (const auto* merge = llvm::dyn_cast<llvm::PHINode>(source)) {
        if (merge->getParent() == loop_.getHeader()) continue;  // an induction
        llvm::append_range(waiting, branches_of(*merge));
      }
      if (may_read_own_write(*source)) return false;
      llvm::append_range(waiting, source->operand_values());
    }
    return true;
  }

  // What decides which input the phi takes. An inner loop that lies on the way, and has one way out, does
  // not.
  llvm::SmallVector<const llvm::Value*> branches_of(const llvm::PHINode& merge) const {
    const llvm::BasicBlock* fork = facts_.dominators.getNode(merge.getParent())->getIDom()->getBlock();
    llvm::SmallVector<const llvm::Value*> branches;
    for (const llvm::BasicBlock* from : merge.blocks()) {
      for (const llvm::BasicBlock* block : blocks_between(fork, from)) {
        const llvm::Loop* inner = facts_.loops.getLoopFor(block);
        if (inner->contains(&merge) || !inner->getExitingBlock() || !inner->getExitBlock())
          branches.push_back(block->getTerminator());
      }
    }
    return branches;
  }

  // Whether it loads what its own iteration may have stored, which could be anything.
  bool may_read_own_write(const llvm::Instruction& instruction) const {
    const auto load =
        llvm::find_if(accesses_, [&](const Access& one) { return one.instruction == &instruction; });
    if (load == accesses_.end()) return false;
    const bool runs_once = facts_.loops.getLoopFor(instruction.getParent()) == &loop_;
    return llvm::any_of(accesses_, [&](const Access& store) {
      return may_conflict(*load, store, facts_) &&
             !(runs_once && facts_.dominators.dominates(&instruction, store.instruction));
    });
  }

  const Carried& subject_;
  const std::vector<Carried>& carried_;
  const std::vector<Access>& accesses_;
  const llvm::Loop& loop_;
  const Facts& facts_;
  llvm::SmallPtrSet<const llvm::Instruction*, 8> links_;
  std::optional<Operator> combine_;
  bool changes_width_ = false;
  bool never_wraps_ = true;
};

}  // namespace

const char* name_of(Operator combine) {
  constexpr const char* names[] = {"sum", "xor", "minimum", "maximum", "minimum", "maximum"};
  return names[static_cast<int>(combine)];
}

void find_scans(std::vector<Carried>& carried, const std::vector<Access>& accesses, const llvm::Loop& loop,
                const Facts& facts) {
  unsigned found = 0;
  for (bool found_more = true; found_more;) {
    found_more = false;
    for (Carried& value : carried) {
      if (value.scan) continue;
      value.scan = Chain(value, carried, accesses, loop, facts).as_scan();
      if (!value.scan) continue;
      value.scan->rank = found++;
      found_more = true;
    }
  }
}

}  // namespace zipflow::cc
