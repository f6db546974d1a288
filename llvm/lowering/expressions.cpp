#include "expressions.hpp"

#include <llvm/ADT/StringExtras.h>

#include "slice.hpp"

namespace zipflow::cc {
namespace {

constexpr unsigned widest_integer = 128;

// Those that source/operations.cuh has, and how many of their operands it takes.
const llvm::DenseMap<llvm::Intrinsic::ID, unsigned> intrinsic_operands{
    {llvm::Intrinsic::umin, 2},     {llvm::Intrinsic::umax, 2},     {llvm::Intrinsic::smin, 2},
    {llvm::Intrinsic::smax, 2},     {llvm::Intrinsic::abs, 1},      {llvm::Intrinsic::uadd_sat, 2},
    {llvm::Intrinsic::usub_sat, 2}, {llvm::Intrinsic::sadd_sat, 2}, {llvm::Intrinsic::ssub_sat, 2},
    {llvm::Intrinsic::fshl, 3},     {llvm::Intrinsic::fshr, 3},     {llvm::Intrinsic::ctpop, 1},
    {llvm::Intrinsic::ctlz, 1},     {llvm::Intrinsic::cttz, 1},     {llvm::Intrinsic::bitreverse, 1},
    {llvm::Intrinsic::bswap, 1},    {llvm::Intrinsic::fabs, 1},     {llvm::Intrinsic::copysign, 2}};

std::string literal(const llvm::APInt& number) {
  const auto word = [&](unsigned first) {
    return std::to_string(number.zext(widest_integer).extractBitsAsZExtValue(64, first));
  };
  if (number.getBitWidth() > 64) return "(u128{" + word(64) + "ULL} << 64 | " + word(0) + "ULL)";
  return word(0) + (number.getBitWidth() > 32 ? "ULL" : "U");
}

}  // namespace

unsigned Expressions::width(const llvm::Type* type) {
  if (type->isPointerTy()) return 64;
  if (type->isFloatTy() || type->isDoubleTy() ||
      (type->isIntegerTy() && type->getIntegerBitWidth() <= widest_integer))
    return type->getScalarSizeInBits();
  std::string name;
  llvm::raw_string_ostream(name) << *type;
  memory_.refuse("a value of LLVM's type " + name);
  return 64;
}

std::string Expressions::bits(const llvm::Value* typed) {
  return "Bits<" + std::to_string(width(typed->getType())) + ">::";
}

std::string Expressions::call(const llvm::Twine& name, llvm::ArrayRef<const llvm::Value*> operands) {
  llvm::SmallVector<std::string> texts;
  for (const llvm::Value* operand : operands) texts.push_back(value(operand));
  return bits(operands[0]) + name.str() + "(" + llvm::join(texts, ", ") + ")";
}

std::string Expressions::parameter(const llvm::Argument& argument) {
  const Signature& signature = memory_.signature();
  const unsigned index = argument.getArgNo();
  if (index >= signature.parameter_count())
    return index - signature.parameter_count() == Slice::outer_iteration ? "k" : "j";
  if (index >= signature.first_setting_parameter())
    return llvm::formatv("{0}of(chunk.settings[{1}])", bits(&argument),
                         index - signature.first_setting_parameter());
  return bits(&argument) + (index == count_parameter ? "of(chunk.count)" : "of(chunk.code_count)");
}

std::string Expressions::value(const llvm::Value* operand) {
  if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(operand);
      number && width(number->getType()) == number->getBitWidth())
    return literal(number->getValue());
  if (const auto* real = llvm::dyn_cast<llvm::ConstantFP>(operand); real && width(real->getType()) <= 64)
    return literal(real->getValueAPF().bitcastToAPInt());
  if (llvm::isa<llvm::UndefValue, llvm::ConstantPointerNull>(operand)) return bits(operand) + "of(0)";
  if (const auto* folded = llvm::dyn_cast<llvm::ConstantExpr>(operand))
    return bits(folded) + "of(" + operation(*llvm::cast<llvm::Operator>(folded)) + ")";
  if (operand->getType()->isPointerTy() &&
      llvm::isa<llvm::Argument, llvm::AllocaInst, llvm::GlobalValue>(operand))
    return memory_.buffer(*operand) + ".base";
  if (const auto* argument = llvm::dyn_cast<llvm::Argument>(operand)) return parameter(*argument);

  const auto [entry, is_new] = numbers_.try_emplace(operand, numbers_.size());
  std::string name = "v" + std::to_string(entry->second);
  if (is_new) {
    const std::string next = llvm::isa<llvm::PHINode>(operand) ? ", next_" + name + " = 0" : "";
    declarations_ += "    " + bits(operand) + "Word " + name + " = 0" + next + ";\n";
  }
  return name;
}

std::string Expressions::address(const llvm::GEPOperator& offset) {
  llvm::MapVector<llvm::Value*, llvm::APInt> terms;
  llvm::APInt constant(64, 0);
  if (!offset.collectOffset(*layout_, 64, terms, constant)) return memory_.refuse("this address");
  std::string text = value(offset.getPointerOperand());
  for (const auto& [index, scale] : terms) text += " + " + literal(scale) + " * " + call("sext", {index});
  return constant.isZero() ? text : text + " + " + literal(constant);
}

std::string Expressions::access(const llvm::Instruction& instruction) {
  const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
  const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
  const unsigned bytes =
      llvm::divideCeil(width(store ? store->getValueOperand()->getType() : load->getType()), 8);
  std::string text = memory_.buffers_behind(*pointer, store);
  text += llvm::formatv(".template {0}<{1}, {2}>({3}", store ? "write" : "read", bytes,
                        (store ? store->getAlign() : load->getAlign()).value(), value(pointer));
  return text + (store ? ", " + value(store->getValueOperand()) : "") + ")";
}

std::string Expressions::intrinsic(const llvm::IntrinsicInst& instruction) {
  if (const auto* bytes = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
    const auto* move = llvm::dyn_cast<llvm::MemTransferInst>(bytes);
    std::string text =
        (move ? "move_bytes(" : "fill_bytes(") + memory_.buffers_behind(*bytes->getRawDest(), true);
    if (move)
      text += ", " + value(bytes->getRawDest()) + ", " + memory_.buffers_behind(*move->getRawSource(), false);
    for (unsigned index = move ? 1 : 0; index < 3; ++index) text += ", " + value(bytes->getArgOperand(index));
    return text + ", chunk.failed)";
  }
  std::string name =
      llvm::Intrinsic::getBaseName(instruction.getIntrinsicID()).drop_front(strlen("llvm.")).str();
  const unsigned count = intrinsic_operands.lookup(instruction.getIntrinsicID());
  const bool counts_bits = llvm::is_contained(
      {llvm::Intrinsic::ctpop, llvm::Intrinsic::ctlz, llvm::Intrinsic::cttz, llvm::Intrinsic::bitreverse},
      instruction.getIntrinsicID());
  if (count == 0 || (counts_bits && width(instruction.getType()) > 64))
    return memory_.refuse("the operation '" + name + "'");
  std::ranges::replace(name, '.', '_');
  return call(
      name, llvm::SmallVector<const llvm::Value*>(instruction.arg_begin(), instruction.arg_begin() + count));
}

std::string Expressions::operation(const llvm::Operator& operation) {
  using Code = llvm::Instruction;
  const llvm::SmallVector<const llvm::Value*> operands(operation.operand_values());
  const unsigned code = operation.getOpcode();
  const char* name = Code::getOpcodeName(code);
  const bool is_narrow =
      llvm::all_of(operands,
                   [](const llvm::Value* one) { return one->getType()->getScalarSizeInBits() <= 64; }) &&
      operation.getType()->getScalarSizeInBits() <= 64;
  switch (code) {
    case Code::ZExt:
    case Code::Trunc:
    case Code::BitCast:
    case Code::PtrToInt:
    case Code::IntToPtr:
    case Code::Freeze:
      return value(operands[0]);
    case Code::SExt:
    case Code::FNeg:
      return call(name, operands);
    case Code::FPToSI:
    case Code::FPToUI:
      if (!is_narrow) break;
      return call(name, operands);
    case Code::FPExt:
    case Code::FPTrunc:
      return bits(&operation) + "rounded(" + call("real", operands) + ")";
    case Code::SIToFP:
    case Code::UIToFP:
      if (!is_narrow) break;
      return bits(&operation) + "rounded(" + call(code == Code::SIToFP ? "sext" : "of", operands) + ")";
    case Code::Select:
      return call("of", {operands[0]}) + " ? " + call("of", {operands[1]}) + " : " +
             call("of", {operands[2]});
    case Code::GetElementPtr:
      return address(llvm::cast<llvm::GEPOperator>(operation));
    case Code::Load:
    case Code::Store:
      return access(llvm::cast<Code>(operation));
    case Code::ICmp: {
      const auto predicate = llvm::cast<llvm::CmpInst>(operation).getPredicate();
      if (!llvm::ICmpInst::isGT(predicate) && !llvm::ICmpInst::isGE(predicate))
        return call(llvm::CmpInst::getPredicateName(predicate), operands);
      return call(llvm::CmpInst::getPredicateName(llvm::CmpInst::getSwappedPredicate(predicate)),
                  {operands[1], operands[0]});
    }
    case Code::FCmp:
      return call("fcmp", {operands[0], operands[1],
                           llvm::ConstantInt::get(llvm::Type::getInt32Ty(operation.getContext()),
                                                  llvm::cast<llvm::CmpInst>(operation).getPredicate())});
    default:
      if (const auto* instruction = llvm::dyn_cast<llvm::IntrinsicInst>(&operation))
        return intrinsic(*instruction);
      if (Code::isBinaryOp(code) && code != Code::FRem)
        return call(llvm::Twine(Code::isBitwiseLogicOp(code) ? "bit_" : "") + name, operands);
  }
  return memory_.refuse(llvm::Twine("the operation '") + name + "'");
}

std::string Expressions::statement(const llvm::Instruction& instruction) {
  layout_ = &instruction.getDataLayout();
  const auto* hint = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
  if (llvm::isa<llvm::AllocaInst>(instruction) ||
      (hint && hint->use_empty() &&
       (hint->isAssumeLikeIntrinsic() || hint->getIntrinsicID() == llvm::Intrinsic::prefetch))) {
    return {};
  }
  if (llvm::isa<llvm::PHINode>(instruction)) return value(&instruction) + " = next_" + value(&instruction);
  const auto& computed = llvm::cast<llvm::Operator>(instruction);
  if (instruction.getType()->isVoidTy()) return operation(computed);
  const std::string result = value(&instruction) + " = " + bits(&instruction);
  return result + "of(" + operation(computed) + ")";
}

}  // namespace zipflow::cc
