#include "extraction.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>

#include "slice.hpp"

namespace zipflow::cc {
namespace {

bool writes_memory(const llvm::Function& part) {
  return llvm::any_of(llvm::instructions(part), [](const llvm::Instruction& one) {
    return llvm::isa<llvm::StoreInst, llvm::MemIntrinsic>(one);
  });
}

// How many low bits of a slot of the state the part needs.
unsigned bits_needed(llvm::Function& part, unsigned slot, llvm::FunctionAnalysisManager& analyses) {
  unsigned bits = 0;
  for (llvm::Instruction& instruction : llvm::instructions(part)) {
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    int64_t offset = 0;
    if (!load ||
        llvm::GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, part.getDataLayout()) !=
            Slice::parameter_of(part, Slice::state) ||
        offset != 8 * slot) {
      continue;
    }
    bits = std::max(
        bits,
        analyses.getResult<llvm::DemandedBitsAnalysis>(part).getDemandedBits(&instruction).getActiveBits());
  }
  return bits;
}

class Extractor {
 public:
  Extractor(llvm::Function& decoder, const Signature& signature, llvm::FunctionAnalysisManager& analyses,
            Parts& parts)
      : decoder_(decoder),
        signature_(signature),
        analyses_(analyses),
        facts_(facts_of(decoder, analyses)),
        parts_(parts) {}

  // Returns why it cannot, or null.
  const char* run() {
    if (const char* why_not = find_writes()) return why_not;
    const llvm::Loop* loop = longest_writing_loop();
    if (!loop) return "no loop writes values";
    for (const Access& access : accesses_of(loop->getBlocks(), facts_)) {
      if (access.writes && !llvm::is_contained(writes_, access.instruction))
        return "its loop writes a local array";
    }
    // An inner loop goes first, since describing it may give the outer one an induction variable.
    const std::optional<Run> run = find_run(*loop);
    const std::optional<CountedLoop> counted = count(*loop, writes_, facts_);
    if (!counted)
      return "the count of its loop's iterations has no formula, or the loop has more than four scans";
    outer_ = *counted;
    parts_.writes_whole_values =
        llvm::all_of(writes_, [&](const llvm::Instruction* write) { return stores_a_whole_value(write); });
    if (try_elements()) return nullptr;
    if (!run || !try_runs(*run)) make_steps();
    for (unsigned slot = 0; slot < outer_.scans.size(); ++slot) add_scan(slot);
    for (unsigned slot = 0; slot < outer_.scans.size(); ++slot) narrow_scan(slot);
    return nullptr;
  }

 private:
  // An inner loop that writes adjacent values, and is all that writes.
  struct Run {
    CountedLoop counted;
    llvm::Value* offset;  // of its first value, in bytes
  };

  const char* find_writes() {
    llvm::SmallVector<llvm::BasicBlock*> blocks(llvm::make_pointer_range(decoder_));
    for (const Access& access : accesses_of(blocks, facts_)) {
      llvm::SmallVector<const llvm::Value*> objects;
      llvm::getUnderlyingObjects(access.pointer, objects, nullptr, /*MaxLookup=*/0);
      if (!llvm::is_contained(objects, decoder_.getArg(values_parameter))) continue;
      if (!access.writes) return "it reads values that it has written";
      if (objects.size() > 1) return "it writes values and a local array through one pointer";
      writes_.push_back(access.instruction);
    }
    return nullptr;
  }

  std::vector<llvm::Instruction*> writes_where(
      llvm::function_ref<bool(const llvm::Instruction*)> holds) const {
    std::vector<llvm::Instruction*> chosen;
    llvm::copy_if(writes_, std::back_inserter(chosen), holds);
    return chosen;
  }

  const llvm::Loop* longest_writing_loop() const {
    const llvm::Loop* longest = nullptr;
    const auto turns = [&](const llvm::Loop* loop) {
      return facts_.evolution.getSmallConstantMaxTripCount(loop) - 1;
    };
    for (const llvm::Loop* loop : facts_.loops.getLoopsInPreorder()) {
      const bool writes =
          llvm::any_of(writes_, [&](const llvm::Instruction* write) { return loop->contains(write); });
      if (loop->isOutermost() && writes && (!longest || turns(loop) > turns(longest))) longest = loop;
    }
    return longest;
  }

  const llvm::SCEV* first_value() const {
    return facts_.evolution.getSCEV(decoder_.getArg(values_parameter));
  }

  bool stores_a_whole_value(const llvm::Instruction* write) const {
    const auto* store = llvm::dyn_cast<llvm::StoreInst>(write);
    return store && store->getAlign() >= signature_.value_bytes &&
           store->getDataLayout().getTypeSizeInBits(store->getValueOperand()->getType()) ==
               8 * signature_.value_bytes;
  }

  // Where the first value goes, if the write stores a whole one to the next place in each iteration.
  const llvm::SCEV* first_address(llvm::Instruction* write, const llvm::Loop& loop) const {
    if (!stores_a_whole_value(write) || facts_.loops.getLoopFor(write->getParent()) != &loop) return nullptr;
    const llvm::SCEVAddRecExpr* address =
        as_induction(facts_.evolution.getSCEV(llvm::getPointerOperand(write)), loop);
    const auto* step = address ? llvm::dyn_cast<llvm::SCEVConstant>(address->getOperand(1)) : nullptr;
    return step && step->getAPInt() == signature_.value_bytes ? address->getStart() : nullptr;
  }

  std::optional<Run> find_run(const llvm::Loop& outer) const {
    const llvm::Loop* inner = facts_.loops.getLoopFor(writes_.front()->getParent());
    if (!inner || inner->getParentLoop() != &outer || !inner->getExitingBlock()) return std::nullopt;
    const llvm::SCEV* first = first_address(writes_.front(), *inner);
    if (!first || llvm::any_of(writes_, [&](llvm::Instruction* write) {
          return first_address(write, *inner) != first;
        }))
      return std::nullopt;
    const auto number = [&](const llvm::SCEV* pointer) {
      return facts_.evolution.getLosslessPtrToIntExpr(pointer);
    };
    llvm::Value* offset = expand(facts_.evolution.getMinusSCEV(number(first), number(first_value())),
                                 inner->getLoopPreheader()->getTerminator(), facts_);
    const std::optional<CountedLoop> counted = count(*inner, writes_, facts_);
    return offset && counted && counted->scans.empty() ? std::optional(Run{*counted, offset}) : std::nullopt;
  }

  // Its result is how many of the loop's turns write.
  void set_turns(const Slice& slice, const CountedLoop& counted, bool with_last) const {
    llvm::IRBuilder<> builder = slice.at_end_of(counted.loop->getLoopPreheader());
    slice.set_result(builder, builder.CreateAdd(slice[counted.back_edges],
                                                builder.getInt64(with_last && !counted.tests_first)));
  }

  llvm::Function& make_start(bool with_last) {
    Slice slice(decoder_);
    slice.erase(writes_);
    set_turns(slice, outer_, with_last);
    slice.stop_before(outer_, true);
    return slice.finish(analyses_);
  }

  void isolate(const Slice& slice, const CountedLoop& counted, Slice::Extra iteration, bool with_last) const {
    slice.stop_at_exits(counted, !with_last || counted.tests_first);
    slice.stop_unless_entered(counted, true);
    slice.enter(counted, iteration);
  }

  llvm::Function& make_element(const Run* run) {
    Slice slice(decoder_);
    for (const llvm::Instruction* write : writes_) {
      llvm::IRBuilder<> builder(slice[write]);
      slice.set_result(builder, slice[write]->getOperand(0));
    }
    slice.erase(writes_);
    isolate(slice, outer_, Slice::outer_iteration, true);
    if (run) isolate(slice, run->counted, Slice::inner_iteration, true);
    return slice.finish(analyses_);
  }

  bool try_elements() {
    if (!outer_.scans.empty() || llvm::any_of(writes_, [&](llvm::Instruction* write) {
          return first_address(write, *outer_.loop) != first_value();
        })) {
      return false;
    }
    // It must have an iteration for each value.
    llvm::Function& start = make_start(true);
    const auto* result = llvm::dyn_cast<llvm::ReturnInst>(start.front().getTerminator());
    const llvm::Value* turns = result ? result->getReturnValue() : nullptr;
    if (llvm::isa_and_nonnull<llvm::ZExtInst, llvm::SExtInst>(turns))
      turns = llvm::cast<llvm::User>(turns)->getOperand(0);
    if (turns != start.getArg(count_parameter)) return false;
    parts_.form = Form::elements;
    parts_.named["element"] = &make_element(nullptr);
    return true;
  }

  bool try_runs(const Run& run) {
    llvm::Function& element = make_element(&run);
    parts_.repeats = Slice::parameter_of(element, Slice::inner_iteration)->use_empty();
    if (!parts_.repeats && !Slice::parameter_of(element, Slice::state)->use_empty()) return false;
    parts_.form = Form::runs;
    parts_.named.insert({{"start", &make_start(true)}, {"element", &element}});
    for (const bool is_length : {false, true}) {
      Slice slice(decoder_);
      slice.erase(writes_);
      if (is_length) {
        set_turns(slice, run.counted, true);
      } else {
        llvm::IRBuilder<> builder = slice.at_end_of(run.counted.loop->getLoopPreheader());
        // In 32 bits, so that a scan of the position needs no more.
        slice.set_result(builder,
                         builder.CreateUDiv(builder.CreateTrunc(slice[run.offset], builder.getInt32Ty()),
                                            builder.getInt32(signature_.value_bytes)));
      }
      slice.stop_before(run.counted, false);
      isolate(slice, outer_, Slice::outer_iteration, true);
      parts_.named[is_length ? "run_length" : "run_start"] = &slice.finish(analyses_);
    }
    return true;
  }

  void make_steps() {
    parts_.form = Form::steps;
    parts_.named["start"] = &make_start(false);
    const auto add_if_it_writes = [&](const char* name, Slice& slice) {
      if (llvm::Function& part = slice.finish(analyses_); writes_memory(part)) parts_.named[name] = &part;
    };
    Slice before(decoder_);
    before.stop_before(outer_, false);
    add_if_it_writes("before", before);

    const auto ahead = blocks_between(&decoder_.front(), outer_.loop->getLoopPreheader());
    const auto early_writes =
        writes_where([&](const llvm::Instruction* write) { return ahead.contains(write->getParent()); });
    Slice step(decoder_);
    step.erase(early_writes);
    isolate(step, outer_, Slice::outer_iteration, false);
    parts_.named["step"] = &step.finish(analyses_);

    Slice after(decoder_);
    after.erase(early_writes);
    if (outer_.tests_first)
      after.erase(writes_where([&](const llvm::Instruction* write) { return outer_.loop->contains(write); }));
    after.stop_unless_entered(outer_, false);
    after.enter(outer_, Slice::outer_iteration);
    add_if_it_writes("after", after);
  }

  void add_scan(unsigned slot) {
    Slice slice(decoder_);
    slice.erase(writes_);
    isolate(slice, outer_, Slice::outer_iteration, parts_.form == Form::runs);
    llvm::IRBuilder<> builder = slice.at_end_of(outer_.loop->getLoopLatch());
    slice.set_result(builder, slice.next_state(builder, outer_, slot));
    const Carried& scan = outer_.scans[slot];
    const unsigned bits =
        scan.next->getType()->isPointerTy() ? 32 : scan.next->getType()->getIntegerBitWidth();
    parts_.scans.push_back({scan.scan->combine, bits, &slice.finish(analyses_)});
  }

  // A position is a size_t, and half of a sum of those costs half as much.
  void narrow_scan(unsigned slot) {
    ScanPart& scan = parts_.scans[slot];
    const auto is_content = [&](llvm::Function* part) {
      return part == scan.term || bits_needed(*part, slot, analyses_) <= 32;
    };
    if (scan.combine == Operator::sum && llvm::all_of(llvm::make_second_range(parts_.named), is_content) &&
        llvm::all_of(parts_.scans, [&](const ScanPart& other) { return is_content(other.term); })) {
      scan.bits = std::min(scan.bits, 32U);
    }
  }

  llvm::Function& decoder_;
  const Signature& signature_;
  llvm::FunctionAnalysisManager& analyses_;
  const Facts facts_;
  Parts& parts_;
  std::vector<llvm::Instruction*> writes_;  // of values
  CountedLoop outer_{};
};

}  // namespace

Parts extract(llvm::Function& decoder, Pattern pattern, const Signature& signature,
              llvm::FunctionAnalysisManager& analyses) {
  Parts parts;
  parts.named["whole"] = &Slice(decoder).finish(analyses);
  if (pattern == Pattern::serial) return parts;

  untangle_loops(decoder, analyses);
  if (const char* why_not = Extractor(decoder, signature, analyses, parts).run())
    parts.why_not_better = why_not;
  return parts;
}

}  // namespace zipflow::cc
