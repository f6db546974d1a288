#include "accesses.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include <optional>

namespace zipflow::cc {
namespace {

using llvm::SCEV;

// Bytes, counted from a base pointer.
struct Span {
  const SCEV* base;
  const SCEV* start;
  const SCEV* length;
  // A block that, whenever it runs, shows that the length is not negative. Null if there is none.
  const llvm::BasicBlock* witness;
};

bool at_most(const SCEV* small, const SCEV* large, llvm::ScalarEvolution& evolution) {
  return evolution.isKnownNonNegative(evolution.getMinusSCEV(large, small));
}

// With a factor multiplied out.
llvm::SmallVector<const SCEV*> terms_of(const SCEV* sum, llvm::ScalarEvolution& evolution) {
  llvm::SmallVector<const SCEV*> terms;
  if (llvm::isa<llvm::SCEVAddExpr>(sum)) {
    for (const SCEV* part : sum->operands()) terms.append(terms_of(part, evolution));
  } else if (llvm::isa<llvm::SCEVMulExpr>(sum) && sum->operands().size() == 2) {
    for (const SCEV* part : terms_of(sum->operands()[1], evolution))
      terms.push_back(evolution.getMulExpr(sum->operands()[0], part));
  } else {
    terms.push_back(sum);
  }
  return terms;
}

// How far `span` reaches past the start of `other`.
const SCEV* reach(const Span& span, const Span& other, llvm::ScalarEvolution& evolution) {
  return evolution.getMinusSCEV(evolution.getAddExpr(span.start, span.length), other.start);
}

// A bound on how often the block runs in one run of the loop, or null.
const SCEV* runs_of(const llvm::BasicBlock* block, const llvm::Loop& loop, llvm::Type* type,
                    const Facts& facts) {
  const SCEV* back_edges = facts.evolution.getBackedgeTakenCount(&loop);
  if (llvm::isa<llvm::SCEVCouldNotCompute>(back_edges)) return nullptr;
  if (facts.evolution.getTypeSizeInBits(back_edges->getType()) > type->getIntegerBitWidth()) return nullptr;
  back_edges = facts.evolution.getNoopOrZeroExtend(back_edges, type);
  const llvm::BasicBlock* test = loop.getExitingBlock();
  if (test && facts.dominators.properlyDominates(test, block)) return back_edges;
  return facts.evolution.getAddExpr(back_edges, facts.evolution.getOne(type));
}

// What the access covers in one iteration of `scope`, or in the whole function if that is null.
std::optional<Span> span_of(const Access& access, const llvm::Loop* scope, const Facts& facts) {
  llvm::ScalarEvolution& evolution = facts.evolution;
  const llvm::BasicBlock* block = access.instruction->getParent();
  const llvm::Loop* loop = facts.loops.getLoopFor(block);
  const SCEV* address = evolution.getSCEVAtScope(access.pointer, loop);
  Span span{evolution.getPointerBase(address), evolution.removePointerBase(address), access.bytes, block};
  llvm::Type* type = span.start->getType();
  span.length = evolution.getTruncateOrZeroExtend(span.length, type);

  for (; loop != scope; loop = loop->getParentLoop()) {
    const llvm::SCEVAddRecExpr* induction = as_induction(span.start, *loop);
    const SCEV* runs = runs_of(block, *loop, type, facts);
    if (!induction || !runs) return std::nullopt;
    if (!evolution.isLoopInvariant(span.base, loop) || !evolution.isLoopInvariant(span.length, loop)) {
      return std::nullopt;
    }
    const SCEV* step = induction->getStepRecurrence(evolution);
    if (!evolution.isKnownNonNegative(step)) return std::nullopt;
    const SCEV* last = evolution.getMulExpr(step, evolution.getMinusSCEV(runs, evolution.getOne(type)));
    span = {span.base, induction->getStart(), evolution.getAddExpr(last, span.length),
            step == span.length && llvm::isa<llvm::SCEVConstant>(step) ? loop->getHeader() : nullptr};
  }
  return span;
}

// Both spans in one iteration, if they lie in a buffer that is the same in every iteration.
std::optional<std::pair<Span, Span>> spans_in_iteration(const Access& first, const Access& second,
                                                        const llvm::Loop& loop, const Facts& facts) {
  const std::optional<Span> one = span_of(first, &loop, facts);
  const std::optional<Span> other = span_of(second, &loop, facts);
  if (!one || !other || one->base != other->base) return std::nullopt;
  return std::pair{*one, *other};
}

// Proves that a position never moves back, and that it moves past whatever an access covers.
struct Advance {
  const Position& position;
  const llvm::Loop& loop;
  const Facts& facts;
  const SCEV* scale;  // bytes for each unit of the position
  const llvm::BasicBlock* access;
  Span span;
  const SCEV* needed;

  // `next` is the position's next value on the ways through `through`, where the access `may_run`.
  bool suffices(llvm::Value* next, const llvm::BasicBlock* through, bool may_run) const {
    auto* merge = llvm::dyn_cast<llvm::PHINode>(next);
    if (merge && merge != position.phi && merge->getNumIncomingValues() > 1 &&
        facts.loops.getLoopFor(merge->getParent()) == &loop) {
      return llvm::all_of(merge->blocks(), [&](const llvm::BasicBlock* from) {
        const bool on_the_way = precedes(access, from) || precedes(merge->getParent(), access);
        return suffices(merge->getIncomingValueForBlock(from), from, may_run && on_the_way);
      });
    }
    llvm::ScalarEvolution& evolution = facts.evolution;
    const SCEV* count =
        evolution.getMinusSCEV(evolution.getSCEVAtScope(next, &loop), evolution.getSCEV(position.phi));
    if (llvm::isa<llvm::SCEVCouldNotCompute>(count)) return false;
    const SCEV* bytes = evolution.getMulExpr(scale, evolution.getNoopOrSignExtend(count, scale->getType()));
    const bool witnessed =
        bytes == span.length && span.witness && facts.dominators.dominates(span.witness, through);
    return (witnessed || evolution.isKnownNonNegative(bytes)) &&
           (!may_run || at_most(needed, bytes, evolution));
  }

  bool precedes(const llvm::BasicBlock* first, const llvm::BasicBlock* second) const {
    return blocks_between(loop.getHeader(), second).contains(first);
  }
};

// An access may lie some way past the position. Its span is then taken to cover that gap too.
Span with_gap(const Span& span, const Position& position, const llvm::Loop& loop,
              llvm::ScalarEvolution& evolution) {
  const SCEV* unit = evolution.getSCEV(position.phi);
  Span wider = span;
  for (const SCEV* term : terms_of(span.start, evolution)) {
    if (evolution.isLoopInvariant(term, &loop) || !evolution.isKnownNonNegative(term) ||
        llvm::SCEVExprContains(term, [&](const SCEV* part) { return part == unit; })) {
      continue;
    }
    wider = {span.base, evolution.getMinusSCEV(wider.start, term), evolution.getAddExpr(wider.length, term),
             nullptr};
  }
  return wider;
}

// The bytes that the span moves for each unit of the position, if nothing else moves it. Otherwise null.
const SCEV* scale_of(const Span& span, const Position& position, const llvm::Loop& loop,
                     llvm::ScalarEvolution& evolution) {
  const SCEV* unit = evolution.getSCEV(position.phi);
  llvm::Type* type = span.start->getType();
  if (span.base == unit)
    return evolution.isLoopInvariant(span.start, &loop) ? evolution.getOne(type) : nullptr;
  if (!evolution.isLoopInvariant(span.base, &loop) || !unit->getType()->isIntegerTy()) return nullptr;
  if (unit->getType() != type) {
    if (!position.never_wraps || unit->getType()->getIntegerBitWidth() > type->getIntegerBitWidth()) {
      return nullptr;
    }
    unit = evolution.getSignExtendExpr(unit, type);
  }
  for (const SCEV* term : terms_of(span.start, evolution)) {
    const SCEV* scale =
        llvm::isa<llvm::SCEVMulExpr>(term) ? term->operands().front() : evolution.getOne(type);
    const SCEV* rest = evolution.getMinusSCEV(span.start, evolution.getMulExpr(scale, unit));
    if (llvm::isa<llvm::SCEVConstant>(scale) && evolution.isLoopInvariant(rest, &loop)) return scale;
  }
  return nullptr;
}

}  // namespace

std::vector<Access> accesses_of(llvm::ArrayRef<llvm::BasicBlock*> blocks, const Facts& facts) {
  std::vector<Access> accesses;
  for (llvm::BasicBlock* block : blocks) {
    for (llvm::Instruction& instruction : *block) {
      if (llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction)) {
        llvm::Type* index = facts.evolution.getEffectiveSCEVType(pointer->getType());
        const SCEV* bytes = facts.evolution.getStoreSizeOfExpr(index, llvm::getLoadStoreType(&instruction));
        accesses.push_back({&instruction, pointer, bytes, llvm::isa<llvm::StoreInst>(instruction)});
      } else if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
        const SCEV* bytes = facts.evolution.getSCEV(fill->getLength());
        accesses.push_back({fill, fill->getRawDest(), bytes, true});
        if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(fill)) {
          accesses.push_back({copy, copy->getRawSource(), bytes, false});
        }
      }
    }
  }
  return accesses;
}

// Asks about whole objects. An answer about the pointers themselves would hold only within one iteration.
bool may_conflict(const Access& first, const Access& second, const Facts& facts) {
  if (!first.writes && !second.writes) return false;
  const auto objects_of = [&](const Access& access) {
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(access.pointer, objects, nullptr, /*MaxLookup=*/0);
    llvm::SmallVector<llvm::MemoryLocation> writable;
    for (const llvm::Value* object : objects) {
      const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(object);
      if (!global || !global->isConstant())
        writable.push_back(llvm::MemoryLocation::getBeforeOrAfter(object));
    }
    return writable;
  };
  for (const llvm::MemoryLocation& one : objects_of(first)) {
    for (const llvm::MemoryLocation& other : objects_of(second)) {
      if (!facts.aliases.isNoAlias(one, other)) return true;
    }
  }
  return false;
}

bool share_a_base(const Access& first, const Access& second, const Facts& facts) {
  const auto base_of = [&](const Access& access) {
    return facts.evolution.getPointerBase(facts.evolution.getSCEV(access.pointer));
  };
  return base_of(first) == base_of(second);
}

bool reads_previous(const Access& load, const Access& store, const llvm::Loop& loop, const Facts& facts) {
  const auto* reader = llvm::dyn_cast<llvm::LoadInst>(load.instruction);
  const auto* writer = llvm::dyn_cast<llvm::StoreInst>(store.instruction);
  if (!reader || !writer || reader->getType() != writer->getValueOperand()->getType()) return false;
  if (facts.loops.getLoopFor(writer->getParent()) != &loop ||
      !facts.dominators.dominates(writer->getParent(), loop.getLoopLatch())) {
    return false;
  }
  const llvm::SCEVAddRecExpr* read = as_induction(facts.evolution.getSCEV(load.pointer), loop);
  return read && read->getPostIncExpr(facts.evolution) == facts.evolution.getSCEV(store.pointer);
}

bool apart_throughout(const Access& first, const Access& second, const llvm::Loop* scope,
                      const Facts& facts) {
  const std::optional<Span> one = span_of(first, scope, facts);
  const std::optional<Span> other = span_of(second, scope, facts);
  return one && other && one->base == other->base &&
         (facts.evolution.isKnownNonPositive(reach(*one, *other, facts.evolution)) ||
          facts.evolution.isKnownNonPositive(reach(*other, *one, facts.evolution)));
}

bool apart_by_induction(const Access& first, const Access& second, const llvm::Loop& loop,
                        const Facts& facts) {
  llvm::ScalarEvolution& evolution = facts.evolution;
  const auto spans = spans_in_iteration(first, second, loop, facts);
  if (!spans) return false;
  const auto& [one, other] = *spans;
  const llvm::SCEVAddRecExpr* induction = as_induction(one.start, loop);
  if (!induction || !evolution.isLoopInvariant(one.base, &loop) ||
      !evolution.isLoopInvariant(evolution.getMinusSCEV(one.start, other.start), &loop)) {
    return false;
  }
  const SCEV* step = induction->getStepRecurrence(evolution);
  if (evolution.isKnownNegative(step)) step = evolution.getNegativeSCEV(step);
  return at_most(reach(one, other, evolution), step, evolution) &&
         at_most(reach(other, one, evolution), step, evolution);
}

bool apart_by_position(const Access& first, const Access& second, const Position& position,
                       const llvm::Loop& loop, const Facts& facts) {
  const auto spans = spans_in_iteration(first, second, loop, facts);
  if (!spans) return false;
  const Span one = with_gap(spans->first, position, loop, facts.evolution);
  const Span other = with_gap(spans->second, position, loop, facts.evolution);
  const SCEV* scale = scale_of(one, position, loop, facts.evolution);
  if (!scale || scale != scale_of(other, position, loop, facts.evolution)) return false;
  const auto passes = [&](const Access& access, const Span& span, const Span& later) {
    const Advance advance{position,
                          loop,
                          facts,
                          scale,
                          access.instruction->getParent(),
                          span,
                          reach(span, later, facts.evolution)};
    return advance.suffices(position.phi->getIncomingValueForBlock(loop.getLoopLatch()), loop.getLoopLatch(),
                            true);
  };
  return passes(first, one, other) && passes(second, other, one);
}

}  // namespace zipflow::cc
