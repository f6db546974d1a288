#include "rewrite/buffer.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "library_calls.hpp"
#include "rewrite/known_calls.hpp"

namespace zipflow::cc::rewrite {
namespace {

using llvm::dyn_cast;
using llvm::isa;

// Of cudaMemcpyKind.
constexpr unsigned host_to_device = 1;
constexpr unsigned device_to_host = 2;
constexpr unsigned inferred_kind = 4;

// In a draft, the result of one that allocates through a pointer is loaded at once, from a variable of its
// own.
bool is_allocation(const llvm::Value& value) {
  if (isa<llvm::AllocaInst>(value) || role_of(value) == Role::allocates) return true;
  const auto* load = dyn_cast<llvm::LoadInst>(&value);
  const auto* variable = load ? dyn_cast<llvm::AllocaInst>(load->getPointerOperand()) : nullptr;
  return variable && llvm::all_of(variable->users(), [&](const llvm::User* user) {
           const auto* store = dyn_cast<llvm::StoreInst>(user);
           if (store) return isa<llvm::ConstantPointerNull>(store->getValueOperand());
           return user == load || (role_of(*user) == Role::allocates_through_pointer &&
                                   llvm::cast<llvm::Instruction>(user)->getParent() == load->getParent() &&
                                   llvm::cast<llvm::Instruction>(user)->comesBefore(load));
         });
}

llvm::SmallVector<const llvm::Value*> objects_behind(const llvm::Value* pointer) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  llvm::erase_if(objects, llvm::IsaPred<llvm::ConstantPointerNull, llvm::UndefValue>);
  return objects;
}

llvm::SmallVector<const llvm::Value*> objects_written_by(const llvm::CallBase& decoder) {
  return objects_behind(decoder.getArgOperand(decoder_called_by(decoder)->output));
}

std::string origin_of(const llvm::Value& object) {
  if (isa<llvm::Argument>(object)) return "belongs to a caller";
  if (isa<llvm::Constant>(object)) return "is a global";
  const auto& instruction = llvm::cast<llvm::Instruction>(object);
  if (isa<llvm::LoadInst>(object))
    return "is reached through memory that other code can see" + on_line(instruction);
  return "comes from " + describe(instruction);
}

// Follows every pointer into the buffer.
class Uses {
 public:
  explicit Uses(Buffer& buffer) : buffer_(buffer) {
    llvm::SmallVector<const llvm::Value*> left(buffer.allocations.begin(), buffer.allocations.end());
    while (!left.empty()) {
      const llvm::Value* value = left.pop_back_val();
      const bool is_pointer = value->getType()->isPointerTy();
      if (!(is_pointer ? pointers_ : addresses_).insert(value)) continue;
      for (const llvm::User* user : value->users()) {
        const bool moves = is_pointer && isa<llvm::GetElementPtrInst, llvm::PtrToIntInst>(user) &&
                           !user->getType()->isVectorTy();
        if (moves || isa<llvm::PHINode, llvm::SelectInst, llvm::FreezeInst>(user)) left.push_back(user);
      }
    }
    for (const llvm::Value* value : llvm::concat<const llvm::Value* const>(pointers_, addresses_)) {
      for (const llvm::Use& use : value->uses()) {
        if (!pointers_.contains(use.getUser()) && !addresses_.contains(use.getUser())) add(use);
      }
    }
  }

  bool is_carried_by(const llvm::BasicBlock& header) const {
    return llvm::any_of(header.phis(), [&](const llvm::PHINode& phi) { return pointers_.contains(&phi); });
  }

  llvm::SmallVector<const llvm::Instruction*> reads;
  llvm::SmallVector<llvm::Instruction*> stores;
  llvm::SmallVector<llvm::Instruction*> copies_back;  // from a GPU
  llvm::SmallVector<const llvm::Instruction*> escapes;

 private:
  void add(const llvm::Use& use) {
    auto& user = *llvm::cast<llvm::Instruction>(use.getUser());
    if (addresses_.contains(use)) return add_as_integer(user);
    if (auto* call = dyn_cast<llvm::CallBase>(&user)) return add_call(*call, use.getOperandNo());
    if (isa<llvm::LoadInst>(user)) return reads.push_back(&user);
    if (isa<llvm::StoreInst>(user) && use.getOperandNo() == llvm::StoreInst::getPointerOperandIndex())
      return stores.push_back(&user);
    if (!isa<llvm::ICmpInst>(user)) escapes.push_back(&user);
  }

  void add_call(llvm::CallBase& call, unsigned place) {
    const Role role = role_of(call);
    const auto* intrinsic = dyn_cast<llvm::IntrinsicInst>(&call);
    const bool is_hint = intrinsic && intrinsic->isAssumeLikeIntrinsic() && !call.getType()->isPointerTy();
    if (const LibraryDecoder* decoder = decoder_called_by(call); decoder && place == decoder->output) {
      const auto is_ours = [&](const llvm::Value* object) {
        return llvm::is_contained(buffer_.allocations, object);
      };
      if (!llvm::all_of(objects_written_by(call), is_ours)) return stores.push_back(&call);
      buffer_.decoders.insert(&call);
    } else if (role == Role::copies && place == copy_source && may_go_to_gpu(call)) {
      buffer_.copies.insert(&call);
    } else if (isa<llvm::MemIntrinsic>(call) && place == 0 && !call.isVolatile()) {
      buffer_.writes.insert(&call);
    } else if (role == Role::frees || call.isLifetimeStartOrEnd()) {
      buffer_.frees.insert(&call);
    } else if (role == Role::copies && place == copy_target) {
      (comes_from_gpu(call) ? copies_back : stores).push_back(&call);
    } else if (decoder || llvm::is_contained({Role::copies, Role::peeks, Role::is_quiet}, role) ||
               isa<llvm::MemIntrinsic>(call)) {
      reads.push_back(&call);
    } else if (role != Role::pins && !is_hint) {
      escapes.push_back(&call);
    }
  }

  static bool may_go_to_gpu(const llvm::CallBase& copy) {
    const auto* kind = dyn_cast<llvm::ConstantInt>(copy.getArgOperand(copy_kind));
    return !kind || kind->equalsInt(host_to_device) || kind->equalsInt(inferred_kind);
  }

  static bool comes_from_gpu(const llvm::CallBase& copy) {
    const auto* kind = dyn_cast<llvm::ConstantInt>(copy.getArgOperand(copy_kind));
    return kind && kind->equalsInt(device_to_host);
  }

  // An address may be compared with another or taken from it, as when a vector finds its size.
  void add_as_integer(const llvm::Instruction& user) {
    const auto is_address = [&](const llvm::Value* value) { return addresses_.contains(value); };
    const bool measures = isa<llvm::SubOperator>(user) && llvm::all_of(user.operands(), is_address);
    if (!measures && !isa<llvm::ICmpInst>(user) && !only_sizes_a_fill(&user)) escapes.push_back(&user);
  }

  // The memset that a draft makes of a loop has a formula of the loop's two ends for its length.
  static bool only_sizes_a_fill(const llvm::User* user) {
    return isa<llvm::MemSetInst>(user) || (isa<llvm::BinaryOperator, llvm::MinMaxIntrinsic>(user) &&
                                           llvm::all_of(user->users(), only_sizes_a_fill));
  }

  Buffer& buffer_;
  llvm::SmallSetVector<const llvm::Value*, 16> pointers_;
  llvm::SmallSetVector<const llvm::Value*, 16> addresses_;  // the same, as integers
};

llvm::BasicBlock* find_renewal(const Buffer& buffer, const Uses& uses, const llvm::LoopInfo& loops) {
  const llvm::Loop* loop = loops.getLoopFor(buffer.allocations.front()->getParent());
  for (const llvm::Instruction* allocation : buffer.allocations) {
    while (loop && !loop->contains(allocation)) loop = loop->getParentLoop();
  }
  for (const llvm::Loop* outer = loop; outer; outer = outer->getParentLoop()) {
    if (uses.is_carried_by(*outer->getHeader())) return nullptr;
  }
  return loop ? loop->getHeader() : nullptr;
}

void add_earlier(const llvm::BasicBlock* last, Buffer& buffer) {
  for (llvm::SmallVector<const llvm::BasicBlock*> blocks{last}; !blocks.empty();) {
    const llvm::BasicBlock* block = blocks.pop_back_val();
    if (buffer.before_copy.insert(block).second && block != buffer.renewal)
      llvm::append_range(blocks, llvm::predecessors(block));
  }
}

// What may follow a decoder, with none of `ends` on the way.
Blocks after_decoders(const Buffer& buffer, llvm::ArrayRef<llvm::Instruction*> ends) {
  Blocks later;
  llvm::SmallVector<const llvm::BasicBlock*> blocks;
  for (const llvm::CallBase* call : buffer.decoders)
    llvm::append_range(blocks, llvm::successors(call->getParent()));
  while (!blocks.empty()) {
    const llvm::BasicBlock* block = blocks.pop_back_val();
    const auto is_here = [&](const llvm::Instruction* end) { return end->getParent() == block; };
    if (block != buffer.renewal && later.insert(block).second && llvm::none_of(ends, is_here))
      llvm::append_range(blocks, llvm::successors(block));
  }
  return later;
}

llvm::SmallVector<llvm::Instruction*> find_first_zeros(const Buffer& buffer, const Uses& uses,
                                                       const llvm::LoopInfo& loops) {
  const auto* allocation = dyn_cast<llvm::CallBase>(buffer.allocations.front());
  if (buffer.allocations.size() != 1 || !allocation || !may_become_calloc(*allocation)) return {};
  if (loops.getLoopFor(allocation->getParent()) && !buffer.renewal) return {};
  if (!llvm::all_of(buffer.frees, [](llvm::Instruction* freeing) { return freeing->use_empty(); })) return {};
  llvm::SmallVector<llvm::Instruction*> zeros;
  for (llvm::Instruction* write :
       llvm::concat<llvm::Instruction* const>(uses.stores, uses.copies_back, buffer.writes)) {
    if (!buffer.before_copy.contains(write->getParent()) || buffer.after_decoder.contains(write->getParent()))
      continue;
    const auto* value = dyn_cast<llvm::Constant>(write->getOperand(isa<llvm::MemSetInst>(write) ? 1 : 0));
    const bool clears = isa<llvm::StoreInst, llvm::MemSetInst>(write) && !write->isVolatile() &&
                        !write->isAtomic() && value && value->isNullValue();
    const bool is_ours = objects_behind(write->getOperand(isa<llvm::StoreInst>(write) ? 1 : 0)).size() == 1;
    if (!clears || !is_ours) return {};
    zeros.push_back(write);
  }
  return zeros;
}

std::string describe_escape(const llvm::Instruction& escape) {
  if (isa<llvm::CallBase>(escape)) return describe(escape) + " may read the host buffer, or keep its address";
  const char* how = isa<llvm::StoreInst>(escape)      ? "is stored in memory"
                    : escape.getType()->isIntegerTy() ? "becomes an integer"
                                                      : "leaves the function";
  return "the host buffer's address " + (how + on_line(escape)) + ", so other code may read it";
}

}  // namespace

Refusal find_buffer(llvm::CallBase& decoder, const llvm::LoopInfo& loops, Buffer& buffer) {
  for (const llvm::Value* object : objects_written_by(decoder)) {
    if (!is_allocation(*object))
      return "the host buffer " + origin_of(*object) + ", so other code may read it";
    buffer.allocations.insert(llvm::cast<llvm::Instruction>(const_cast<llvm::Value*>(object)));
  }
  if (buffer.allocations.empty()) return "it has no buffer to write to";
  const Uses uses(buffer);
  if (!uses.escapes.empty()) return describe_escape(*uses.escapes.back());

  buffer.renewal = find_renewal(buffer, uses, loops);
  for (const llvm::CallBase* copy : buffer.copies) add_earlier(copy->getParent(), buffer);
  if (!buffer.before_copy.contains(decoder.getParent()))
    return "no cudaMemcpy takes the host buffer to a GPU afterwards";
  buffer.upload = buffer.copies.back();
  for (llvm::Instruction* copy : uses.copies_back) {
    buffer.copies.insert(llvm::cast<llvm::CallBase>(copy));
    add_earlier(copy->getParent(), buffer);
  }
  buffer.decoders.remove_if(
      [&](const llvm::CallBase* call) { return !buffer.before_copy.contains(call->getParent()); });
  buffer.after_decoder = after_decoders(buffer, {});

  // After a copy back, the library leaves the buffer as the original has it.
  const Blocks stale = after_decoders(buffer, uses.copies_back);
  for (const llvm::Instruction* read : uses.reads) {
    if (stale.contains(read->getParent())) return describe(*read) + " reads the host buffer";
  }
  for (const llvm::Instruction* store : uses.stores) {
    if (stale.contains(store->getParent()) && buffer.is_between(*store))
      return describe(*store) + " changes the host buffer before the copy";
  }
  buffer.first_zeros = find_first_zeros(buffer, uses, loops);
  return {};
}

}  // namespace zipflow::cc::rewrite
