#include "rewrite/rewrite.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

#include "library_calls.hpp"
#include "rewrite/apply.hpp"
#include "rewrite/draft.hpp"

namespace zipflow::cc::rewrite {
namespace {

// An attribute that follows a call into the drafts that inline it.
constexpr const char* site_tag = "zipflow-site";

struct Verdict {
  const llvm::Function* function;
  bool is_rewritten;
  std::string message;
};

// A call of a decoder in the source.
struct Site {
  const llvm::Function* function;
  llvm::DebugLoc place;
  llvm::StringRef symbol;
  std::vector<Verdict> verdicts;
};

llvm::SmallVector<llvm::CallBase*> decoders_in(llvm::Function& function) {
  llvm::SmallVector<llvm::CallBase*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    if (decoder_called_by(instruction)) calls.push_back(llvm::cast<llvm::CallBase>(&instruction));
  }
  return calls;
}

// Whether control may come back to a place by a way that its loops do not show.
bool jumps_freely(llvm::Function& function, const llvm::LoopInfo& loops) {
  llvm::ReversePostOrderTraversal<llvm::Function*> order(&function);
  return function.callsFunctionThatReturnsTwice() ||
         llvm::containsIrreducibleCFG<llvm::BasicBlock*>(order, loops) ||
         llvm::any_of(function, [](const llvm::BasicBlock& block) {
           return llvm::isa<llvm::CallBrInst>(block.back());
         });
}

bool can_be_drafted(const llvm::Function& function) {
  return !function.isPresplitCoroutine() &&
         llvm::none_of(function, std::mem_fn(&llvm::BasicBlock::hasAddressTaken));
}

std::string describe_success(const llvm::CallBase& decoder, const Plan& plan) {
  std::string message = "its chunks are decoded on the GPU, for " + describe(*plan.buffer.upload);
  for (const ListedLoop& listed : plan.loops) {
    if (listed.interruption && listed.inner->contains(&decoder))
      return message + "; the CPU takes over if " + describe(*listed.interruption) + " runs";
  }
  return message;
}

class ModuleRewriter {
 public:
  explicit ModuleRewriter(llvm::Module& module) : module_(module) {}

  bool run() {
    for (llvm::Function& function : module_) {
      for (llvm::CallBase* call : decoders_in(function)) add_site(*call);
    }
    if (sites_.empty()) return false;
    for (llvm::Function* function : llvm::to_vector(llvm::make_pointer_range(module_))) visit(*function);
    for (llvm::Function& function : module_) {
      for (llvm::CallBase* call : decoders_in(function)) call->removeFnAttr(site_tag);
    }
    return has_changed_;
  }

  void explain(const char* pass_name) const {
    for (const Site& site : sites_) {
      const Verdict unseen{site.function, false,
                           "no cudaMemcpy is in sight, here or in a caller in this file"};
      for (const Verdict& verdict : site.verdicts.empty() ? std::vector{unseen} : site.verdicts) {
        const auto say = [&](auto remark, const char* outcome) {
          remark << "'" << site.symbol << "' in " << quoted_name(*verdict.function) << outcome
                 << verdict.message;
          module_.getContext().diagnose(remark);
        };
        const llvm::BasicBlock* region = &site.function->front();
        if (verdict.is_rewritten) {
          say(llvm::OptimizationRemark(pass_name, "rewritten", site.place, region), " is rewritten: ");
        } else {
          say(llvm::OptimizationRemarkMissed(pass_name, "kept", site.place, region), " is not rewritten: ");
        }
      }
    }
  }

 private:
  void add_site(llvm::CallBase& call) {
    call.addFnAttr(llvm::Attribute::get(call.getContext(), site_tag, std::to_string(sites_.size())));
    sites_.push_back({call.getFunction(), call.getDebugLoc(), decoder_called_by(call)->symbol});
  }

  // Helpers come first, so a loop is rewritten in the smallest function that shows its whole buffer.
  void visit(llvm::Function& function) {
    if (!visited_.insert(&function).second) return;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (llvm::Function* helper = helper_called_by(instruction)) visit(*helper);
    }
    const Extent extent = extents_.of(function);
    if (!extent.decodes || !extent.copies) return;
    if (can_be_drafted(function)) return try_draft(function);
    for (const llvm::CallBase* call : decoders_in(function))
      add_verdict(*call, {&function, false, "the function is a coroutine, or has a computed goto"}, nullptr);
  }

  void try_draft(llvm::Function& original) {
    Draft draft(original, extents_);
    const llvm::DominatorTree dominators(draft.function());
    const llvm::LoopInfo loops(dominators);
    const bool is_tangled = jumps_freely(draft.function(), loops);
    std::vector<Plan> plans;
    for (llvm::CallBase* call : decoders_in(draft.function())) {
      Plan* plan = nullptr;
      Refusal refusal = is_tangled ? "the function calls setjmp, or jumps into a loop"
                                   : find_plan(*call, loops, plans, plan);
      if (!refusal) refusal = add_loop_of(*call, loops, dominators, *plan);
      add_verdict(*call, {&original, !refusal, refusal ? *refusal : describe_success(*call, *plan)}, &draft);
    }
    std::erase_if(plans, [](const Plan& plan) { return plan.loops.empty(); });
    if (plans.empty()) return;
    apply_plans(plans, draft.function());
    draft.replace_original();
    extents_ = {};
    has_changed_ = true;
  }

  static Refusal find_plan(llvm::CallBase& decoder, const llvm::LoopInfo& loops, std::vector<Plan>& plans,
                           Plan*& found) {
    for (Plan& plan : plans) {
      found = &plan;
      if (plan.buffer.decoders.contains(&decoder)) return {};
    }
    Buffer buffer;
    if (Refusal refusal = find_buffer(decoder, loops, buffer)) return refusal;
    for (const Plan& plan : plans) {
      for (llvm::CallBase* copy : buffer.copies) {
        if (plan.buffer.copies.contains(copy))
          return describe(*copy) + " may also read another loop's buffer";
      }
    }
    found = &plans.emplace_back(Plan{std::move(buffer)});
    return {};
  }

  // A caller knows more than its helper did.
  void add_verdict(const llvm::CallBase& call, Verdict verdict, const Draft* draft) {
    std::size_t number = 0;
    if (!llvm::to_integer(call.getFnAttr(site_tag).getValueAsString(), number))
      return;  // it was an indirect call
    Site& site = sites_[number];
    std::erase_if(site.verdicts, [&](const Verdict& earlier) {
      const bool is_same = earlier.function == verdict.function && earlier.message == verdict.message;
      return is_same || (!earlier.is_rewritten && draft && draft->has_inlined(earlier.function));
    });
    site.verdicts.push_back(std::move(verdict));
  }

  llvm::Module& module_;
  std::vector<Site> sites_;
  llvm::SmallPtrSet<const llvm::Function*, 32> visited_;
  Extents extents_;
  bool has_changed_ = false;
};

}  // namespace
}  // namespace zipflow::cc::rewrite

bool zipflow::cc::rewrite_loops(llvm::Module& module, const char* pass_name) {
  rewrite::ModuleRewriter rewriter(module);
  const bool has_changed = rewriter.run();
  rewriter.explain(pass_name);
  return has_changed;
}
