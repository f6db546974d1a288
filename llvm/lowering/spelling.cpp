#include "spelling.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Local.h>

namespace zipflow::cc {
namespace {

// The result, or whether it overflowed. Null if it is of something else.
llvm::Value* spell_checked(llvm::ExtractValueInst& field, llvm::IRBuilder<>& builder) {
  auto* checked = llvm::dyn_cast<llvm::WithOverflowInst>(field.getAggregateOperand());
  if (!checked) return nullptr;
  llvm::Value* result = builder.CreateBinOp(checked->getBinaryOp(), checked->getLHS(), checked->getRHS());
  if (field.getIndices().front() == 0) return result;
  const auto widened = [&](llvm::Value* value) {
    return builder.CreateIntCast(value, value->getType()->getExtendedType(), checked->isSigned());
  };
  llvm::Value* left = widened(checked->getLHS());
  llvm::Value* right = widened(checked->getRHS());
  llvm::Value* exact = builder.CreateBinOp(checked->getBinaryOp(), left, right);
  return builder.CreateICmpNE(exact, widened(result));
}

// Each class of float is a range of bits.
llvm::Value* spell_class_test(llvm::IntrinsicInst& test, llvm::IRBuilder<>& builder) {
  using llvm::APFloat;
  llvm::Value* real = test.getArgOperand(0);
  if (!real->getType()->isFloatTy() && !real->getType()->isDoubleTy()) return nullptr;
  const llvm::fltSemantics& format = real->getType()->getFltSemantics();
  const llvm::APInt normal = APFloat::getSmallestNormalized(format).bitcastToAPInt();
  const llvm::APInt infinity = APFloat::getInf(format).bitcastToAPInt();
  const llvm::APInt zero = llvm::APInt::getZero(normal.getBitWidth());
  const llvm::APInt sign = llvm::APInt::getSignMask(normal.getBitWidth());
  const llvm::APInt starts[] = {
      zero, zero + 1, normal, infinity, infinity + 1, APFloat::getQNaN(format).bitcastToAPInt(), sign};
  constexpr llvm::FPClassTest classes[] = {llvm::fcPosZero, llvm::fcPosSubnormal, llvm::fcPosNormal,
                                           llvm::fcPosInf,  llvm::fcSNan,         llvm::fcQNan};

  const uint64_t wanted = llvm::cast<llvm::ConstantInt>(test.getArgOperand(1))->getZExtValue();
  llvm::Value* bits = builder.CreateBitCast(real, builder.getIntNTy(sign.getBitWidth()));
  llvm::Value* result = builder.getFalse();
  for (const auto [index, positive] : llvm::enumerate(classes)) {
    for (const bool is_negative : {false, true}) {
      if ((wanted & (is_negative ? llvm::fneg(positive) : positive)) == 0) continue;
      llvm::Value* past =
          builder.CreateSub(bits, builder.getInt(starts[index] | (is_negative ? sign : zero)));
      result = builder.CreateOr(
          builder.CreateICmpULT(past, builder.getInt(starts[index + 1] - starts[index])), result);
    }
  }
  return result;
}

llvm::Value* spelling_of(llvm::Instruction& instruction) {
  llvm::IRBuilder<> builder(&instruction);
  if (auto* field = llvm::dyn_cast<llvm::ExtractValueInst>(&instruction))
    return spell_checked(*field, builder);
  auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  const bool tests_class = intrinsic && intrinsic->getIntrinsicID() == llvm::Intrinsic::is_fpclass;
  return tests_class ? spell_class_test(*intrinsic, builder) : nullptr;
}

}  // namespace

void spell_out(llvm::Function& part) {
  llvm::SmallVector<llvm::WeakTrackingVH> replaced;
  for (llvm::Instruction& instruction : llvm::instructions(part)) {
    llvm::Value* plain = spelling_of(instruction);
    if (!plain) continue;
    instruction.replaceAllUsesWith(plain);
    replaced.emplace_back(&instruction);
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructions(replaced);
}

}  // namespace zipflow::cc
