#include "loops.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Support/FormatVariadic.h>

namespace zipflow::cc {
namespace {

// One loop, whose inner loops count as work within an iteration.
class LoopCheck {
 public:
  LoopCheck(const llvm::Loop& loop, const Facts& facts, std::vector<Finding>& findings)
      : loop_(loop), facts_(facts), findings_(findings), accesses_(accesses_of(loop.getBlocks(), facts)) {}

  void run() {
    // An inner loop with no output, such as one that gathers a value's bytes, is one element's own business.
    if (!loop_.isOutermost() &&
        llvm::none_of(accesses_, [](const Access& access) { return access.writes; })) {
      return;
    }
    collect_carried();
    check_exits();
    check_memory();
    for (const Carried& value : carried_) describe(value);
    if (loop_.isOutermost()) check_results();
  }

  std::vector<Carried> carried() && {
    collect_carried();
    return std::move(carried_);
  }

 private:
  void note(const Cause& cause, const llvm::Instruction& place, std::string message) {
    findings_.push_back({cause, line_of(place, facts_), std::move(message)});
  }

  bool is_induction(llvm::Value* value) const {
    return facts_.evolution.isSCEVable(value->getType()) &&
           as_induction(facts_.evolution.getSCEV(value), loop_);
  }

  void collect_carried() {
    for (llvm::PHINode& phi : loop_.getHeader()->phis()) {
      if (!is_induction(&phi)) carried_.push_back({&phi, phi.getIncomingValueForBlock(loop_.getLoopLatch())});
    }
    for (const Access& load : accesses_) {
      const auto store = llvm::find_if(
          accesses_, [&](const Access& one) { return reads_previous(load, one, loop_, facts_); });
      if (store == accesses_.end()) continue;
      carried_.push_back(
          {load.instruction, llvm::cast<llvm::StoreInst>(store->instruction)->getValueOperand()});
      carried_through_memory_.insert({&load, &*store});
    }
    find_scans(carried_, accesses_, loop_, facts_);
  }

  // Whether the arguments alone say in which iteration the block leaves the loop.
  bool is_counted(const llvm::BasicBlock& block) const {
    if (!llvm::isa<llvm::SCEVCouldNotCompute>(facts_.evolution.getExitCount(&loop_, &block))) return true;
    const auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    const auto* test = branch ? llvm::dyn_cast<llvm::ICmpInst>(branch->getCondition()) : nullptr;
    return test && facts_.dominators.dominates(&block, loop_.getLoopLatch()) &&
           llvm::all_of(test->operands(),
                        [&](llvm::Value* side) { return loop_.isLoopInvariant(side) || is_induction(side); });
  }

  void check_exits() {
    llvm::SmallVector<llvm::BasicBlock*> exiting;
    loop_.getExitingBlocks(exiting);
    if (exiting.empty())
      note(causes::control_flow, *loop_.getHeader()->getTerminator(), "the loop never ends");
    for (const llvm::BasicBlock* block : exiting) {
      if (is_counted(*block)) continue;
      note(causes::early_exit, *block->getTerminator(),
           "whether the loop ends here depends on data, so each iteration waits for those before it");
    }
  }

  void check_memory() {
    for (const Access& write : accesses_) {
      if (!write.writes) continue;
      for (const Access& other : accesses_) {
        if (other.writes && &other < &write) continue;  // that pair has had its turn
        if (!are_apart(write, other)) describe_conflict(write, other);
      }
    }
  }

  bool are_apart(const Access& write, const Access& other) {
    if (!may_conflict(write, other, facts_) || carried_through_memory_.contains({&other, &write}) ||
        apart_by_induction(write, other, loop_, facts_) ||
        apart_throughout(write, other, loop_.getParentLoop(), facts_)) {
      return true;
    }
    for (const Carried& value : carried_) {
      auto* phi = llvm::dyn_cast<llvm::PHINode>(value.previous);
      if (!phi || !value.scan || value.scan->combine != Operator::sum || phi->getType()->isVectorTy())
        continue;
      if (apart_by_position(write, other, {phi, value.scan->never_wraps}, loop_, facts_)) {
        positions_.insert(phi);
        return true;
      }
    }
    return false;
  }

  void describe_conflict(const Access& write, const Access& other) {
    const unsigned line = line_of(*write.instruction, facts_);
    if (!share_a_base(write, other, facts_)) {
      note(causes::aliasing, *other.instruction,
           llvm::formatv(
               "this {0} may overlap the write on line {1}; if the buffers are separate, pass them as "
               "restrict parameters",
               other.writes ? "write" : "read", line));
    } else if (other.writes) {
      note(causes::same_place, *other.instruction,
           llvm::formatv("this may write the same place as line {0} does in another iteration", line));
    } else {
      note(causes::back_reference, *other.instruction,
           llvm::formatv("this may read what line {0} writes in another iteration", line));
    }
  }

  void describe(const Carried& value) {
    const auto* update = llvm::dyn_cast<llvm::Instruction>(value.next);
    const llvm::Instruction& place = update && loop_.contains(update) ? *update : *value.previous;
    if (positions_.contains(value.previous)) {
      note(causes::position, place, "the output position advances by a count that depends on the input");
    } else if (value.scan) {
      note(causes::scan, place,
           llvm::formatv("a running {0} is carried to the next iteration", name_of(value.scan->combine)));
    } else if (value.next->getType()->isFPOrFPVectorTy()) {
      note(causes::floating_point, place,
           "a floating-point value is carried to the next iteration, and another order could round "
           "differently");
    } else {
      note(causes::recurrence, place,
           "a value is carried to the next iteration, and is not a plain sum, xor, minimum or maximum");
    }
  }

  // What the code after the loop takes from it.
  void check_results() {
    for (llvm::BasicBlock* block : loop_.blocks()) {
      for (llvm::Instruction& result : *block) {
        if (llvm::all_of(result.users(),
                         [&](const llvm::User* user) {
                           return loop_.contains(llvm::cast<llvm::Instruction>(user));
                         }) ||
            is_induction(&result)) {
          continue;
        }
        if (llvm::none_of(carried_, [&](const Carried& one) {
              return one.previous == &result || one.next == &result;
            })) {
          note(causes::last_value, result, "only the last iteration's value is kept");
        } else if (precedes_another_loop()) {
          note(causes::several_loops, result, "a later loop may have to wait for this value");
        }
      }
    }
  }

  bool precedes_another_loop() const {
    return llvm::any_of(facts_.loops, [&](const llvm::Loop* other) {
      return other != &loop_ && llvm::isPotentiallyReachable(loop_.getHeader(), other->getHeader());
    });
  }

  const llvm::Loop& loop_;
  const Facts& facts_;
  std::vector<Finding>& findings_;
  const std::vector<Access> accesses_;
  std::vector<Carried> carried_;
  llvm::DenseSet<std::pair<const Access*, const Access*>> carried_through_memory_;  // a load and its store
  llvm::SmallPtrSet<const llvm::Instruction*, 2> positions_;
};

// The later of two sibling loops must not wait for the earlier, and neither must the code between them.
void check_order(const llvm::Loop& earlier, const llvm::Loop& later, const Facts& facts,
                 std::vector<Finding>& findings) {
  const llvm::Loop* parent = earlier.getParentLoop();
  llvm::BasicBlock* top = parent ? parent->getHeader() : &earlier.getHeader()->getParent()->front();
  const auto before_later = blocks_between(top, later.getHeader());
  if (&earlier == &later || !before_later.contains(earlier.getHeader())) return;

  std::vector<llvm::BasicBlock*> blocks = later.getBlocks();
  for (llvm::BasicBlock& block : *top->getParent()) {
    if (facts.loops.getLoopFor(&block) == parent && before_later.contains(&block) &&
        blocks_between(top, &block).contains(earlier.getHeader())) {
      blocks.push_back(&block);
    }
  }
  const std::vector<Access> later_accesses = accesses_of(blocks, facts);
  for (const Access& first : accesses_of(earlier.getBlocks(), facts)) {
    for (const Access& second : later_accesses) {
      if (!may_conflict(first, second, facts) || apart_throughout(first, second, parent, facts)) continue;
      findings.push_back(
          {causes::several_loops, line_of(*second.instruction, facts),
           llvm::formatv("this must wait for the loop on line {0}, which may use the same memory",
                         line_of(earlier, facts))});
    }
  }
}

}  // namespace

std::vector<Finding> find_dependences(const Facts& facts) {
  std::vector<Finding> findings;
  for (const llvm::Loop* loop : facts.loops.getLoopsInPreorder()) {
    LoopCheck(*loop, facts, findings).run();
    const llvm::Loop* parent = loop->getParentLoop();
    for (const llvm::Loop* sibling : parent ? parent->getSubLoops() : facts.loops.getTopLevelLoops()) {
      check_order(*loop, *sibling, facts, findings);
    }
  }
  return findings;
}

std::vector<Carried> carried_by(const llvm::Loop& loop, const Facts& facts) {
  std::vector<Finding> none;
  return LoopCheck(loop, facts, none).carried();
}

}  // namespace zipflow::cc
