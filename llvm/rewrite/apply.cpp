#include "rewrite/apply.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/EscapeEnumerator.h>

#include "rewrite/draft.hpp"
#include "rewrite/known_calls.hpp"
#include "rewrite/runtime.hpp"
#include "rewrite/zeros.hpp"

namespace zipflow::cc::rewrite {
namespace {

constexpr std::uint64_t all_bytes = ~std::uint64_t{0};
constexpr std::uint64_t per_thread_stream = 2;  // cudaStreamPerThread

// The library calls every copy with a stream.
llvm::Function* copier_for(const llvm::CallBase& copy) {
  llvm::Function* callee = copy.getCalledFunction();
  if (copy.arg_size() > copy_stream) return callee;
  llvm::Module& module = *callee->getParent();
  const std::string name = ("zipflow." + callee->getName()).str();
  if (llvm::Function* known = module.getFunction(name)) return known;
  auto types = llvm::to_vector(copy.getFunctionType()->params());
  types.push_back(types.front());
  auto* copier = llvm::Function::Create(llvm::FunctionType::get(copy.getType(), types, false),
                                        llvm::Function::InternalLinkage, name, module);
  llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", copier));
  const llvm::SmallVector<llvm::Value*> arguments(llvm::make_pointer_range(llvm::drop_end(copier->args())));
  builder.CreateRet(builder.CreateCall(callee, arguments));
  return copier;
}

class Rewriter {
 public:
  Rewriter(const Plan& plan, llvm::Function& function)
      : plan_(plan), buffer_(plan.buffer), function_(function) {
    RuntimeBuilder builder(&function.front());
    state_ = builder.variable(builder.getPtrTy());
    builder.CreateStore(builder.null(), state_);
  }

  // It adds no block and removes nothing, so every plan is still good afterwards.
  void add_notes() {
    for (llvm::Instruction* instruction : instructions_) {
      const auto holds = [&](const ListedLoop& listed) { return listed.outer->contains(instruction); };
      const bool is_between = buffer_.is_between(*instruction);
      RuntimeBuilder builder(instruction);
      if (is_between && (buffer_.frees.contains(instruction) || role_of(*instruction) == Role::resets)) {
        note(builder, ZIPFLOW_LOOP_MAY_WRITE, builder.null(), builder.getInt64(all_bytes));
      } else if (llvm::any_of(plan_.loops, holds) || (is_between && buffer_.writes.contains(instruction))) {
        note_writes(builder, *instruction);
      }
    }
    for (const ListedLoop& listed : plan_.loops) {
      llvm::SmallVector<llvm::BasicBlock*> exits;
      listed.outer->getUniqueExitBlocks(exits);
      for (llvm::BasicBlock* exit : exits) {
        RuntimeBuilder builder(exit);
        note(builder, ZIPFLOW_LOOP_LEAVES);
      }
    }
    for (llvm::BasicBlock& block : function_) {
      const auto is_live = [&](const llvm::BasicBlock* one) { return buffer_.before_copy.contains(one); };
      if (&block == buffer_.renewal ||
          (!is_live(&block) && llvm::any_of(llvm::predecessors(&block), is_live))) {
        RuntimeBuilder builder(&block);
        end(builder);
      }
    }
  }

  void add_listings() {
    for (const ListedLoop& listed : plan_.loops) {
      RuntimeBuilder builder(listed.inner->getHeader());
      llvm::Value* wanted = builder.CreateIsNotNull(
          builder.call("step", builder.getInt32Ty(), {state_, builder.getInt32(may_start_cuda_ ? 1 : 0)}));
      builder.SetInsertPoint(llvm::SplitBlockAndInsertIfThen(wanted, builder.GetInsertPoint(), false));
      llvm::SmallVector<llvm::Value*> arguments{loop(builder)};
      llvm::append_range(arguments, listed.listing.arguments);
      builder.CreateCall(listed.listing.function, arguments);
      note(builder, ZIPFLOW_LOOP_LISTED);
    }
  }

  void replace_calls() {
    for (llvm::CallBase* call : buffer_.decoders) replace(*call, decode(*call));
    for (llvm::CallBase* call : buffer_.copies) replace(*call, copy(*call));
  }

  void end(llvm::IRBuilder<>& place) {
    RuntimeBuilder builder(&*place.GetInsertPoint());
    builder.call("end", builder.getVoidTy(), {state_});
  }

 private:
  llvm::Value* loop(RuntimeBuilder& builder) { return builder.CreateLoad(builder.getPtrTy(), state_); }

  void note(RuntimeBuilder& builder, zipflow_loop_event event, llvm::Value* address = nullptr,
            llvm::Value* bytes = nullptr) {
    builder.call("note", builder.getVoidTy(),
                 {loop(builder), builder.getInt32(event), address ? address : builder.null(),
                  bytes ? builder.CreateZExt(bytes, builder.getInt64Ty()) : builder.getInt64(0)});
  }

  void note_writes(RuntimeBuilder& builder, llvm::Instruction& instruction) {
    auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    llvm::Value* size_bytes = builder.getInt64(sizeof(std::uint64_t));
    if (writes_anywhere(instruction)) {
      note(builder, ZIPFLOW_LOOP_WRITES_ELSEWHERE);
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      note(builder, ZIPFLOW_LOOP_WRITES, store->getPointerOperand(), builder.bytes_of(*store));
    } else if (auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      note(builder, ZIPFLOW_LOOP_WRITES, fill->getRawDest(), fill->getLength());
    } else if (role_of(instruction) == Role::peeks && call->arg_size() > 2) {
      note(builder, ZIPFLOW_LOOP_MAY_WRITE, call->getArgOperand(2), size_bytes);
    } else if (role_of(instruction) == Role::tells_time) {
      for (llvm::Value* argument : call->args()) {
        if (argument->getType()->isPointerTy())
          note(builder, ZIPFLOW_LOOP_MAY_WRITE, argument, builder.getInt64(time_bytes));
      }
    } else if (const LibraryDecoder* decoder = decoder_called_by(instruction)) {
      if (decoder->takes_capacity_by_pointer())
        note(builder, ZIPFLOW_LOOP_MAY_WRITE, call->getArgOperand(decoder->capacity), size_bytes);
      if (!buffer_.decoders.contains(call))
        note(builder, ZIPFLOW_LOOP_MAY_WRITE, call->getArgOperand(decoder->output), builder.capacity(*call));
    }
  }

  llvm::Value* decode(llvm::CallBase& call) {
    const LibraryDecoder& decoder = *decoder_called_by(call);
    RuntimeBuilder builder(&call);
    llvm::Value* capacity = call.getArgOperand(decoder.capacity);
    if (!decoder.takes_capacity_by_pointer()) {
      capacity = builder.variable(builder.getInt64Ty());
      builder.CreateStore(builder.capacity(call), capacity);
    }
    llvm::CallInst* result =
        builder.call("decode", builder.getInt64Ty(),
                     {loop(builder), builder.getInt32(decoder.id), call.getCalledOperand(),
                      call.getArgOperand(decoder.input), builder.input_bytes(call),
                      call.getArgOperand(decoder.output), capacity});
    llvm::LLVMContext& context = call.getContext();
    result->setMetadata("zipflow.codec",
                        llvm::MDNode::get(context, llvm::MDString::get(context, decoder.codec)));
    return builder.CreateTrunc(result, call.getType());
  }

  llvm::Value* copy(llvm::CallBase& call) {
    RuntimeBuilder builder(&call);
    llvm::Value* stream = call.arg_size() > copy_stream ? call.getArgOperand(copy_stream) : builder.null();
    if (copies_per_thread(call)) {
      llvm::Value* own = builder.CreateIntToPtr(builder.getInt64(per_thread_stream), builder.getPtrTy());
      stream = builder.CreateSelect(builder.CreateIsNull(stream), own, stream);
    }
    return builder.call(
        "copy", builder.getInt32Ty(),
        {loop(builder), copier_for(call), call.getArgOperand(copy_target), call.getArgOperand(copy_source),
         call.getArgOperand(copy_bytes), call.getArgOperand(copy_kind), stream});
  }

  static void replace(llvm::CallBase& call, llvm::Value* result) {
    call.replaceAllUsesWith(result);
    call.eraseFromParent();
  }

  const Plan& plan_;
  const Buffer& buffer_;
  llvm::Function& function_;
  // The program's own.
  llvm::SmallVector<llvm::Instruction*> instructions_ = instructions_of(function_);
  const bool may_start_cuda_ = may_start_cuda(buffer_);
  llvm::Value* state_;
};

}  // namespace

void apply_plans(llvm::ArrayRef<Plan> plans, llvm::Function& function) {
  std::vector<Rewriter> rewriters;
  for (const Plan& plan : plans) rewriters.emplace_back(plan, function);
  for (Rewriter& rewriter : rewriters) rewriter.add_notes();
  for (Rewriter& rewriter : rewriters) rewriter.add_listings();
  for (Rewriter& rewriter : rewriters) rewriter.replace_calls();
  for (const Plan& plan : plans) take_zeros_from_calloc(plan.buffer);
  // An exception may leave from any call.
  llvm::EscapeEnumerator escapes(function);
  while (llvm::IRBuilder<>* builder = escapes.Next()) {
    for (Rewriter& rewriter : rewriters) rewriter.end(*builder);
  }
  run_passes(function, "adce,loop(loop-deletion)");  // a loop that wrote zeros is now empty
}

}  // namespace zipflow::cc::rewrite
