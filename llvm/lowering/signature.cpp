#include "signature.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <bit>

namespace zipflow::cc {
namespace {

constexpr unsigned most_streams = 3;
constexpr unsigned most_settings = 4;
constexpr unsigned most_values = 2048;
constexpr unsigned most_codes = 65535;

// Without typedefs and qualifiers.
const llvm::DIType* bare(const llvm::DIType* type) {
  const auto* derived = llvm::dyn_cast_or_null<llvm::DIDerivedType>(type);
  return derived && derived->getSizeInBits() == 0 ? bare(derived->getBaseType()) : type;
}

struct Parameter {
  llvm::StringRef name;
  bool is_pointer = false;
  // Of the number, or of what it points to. A reference counts as a pointer.
  unsigned bytes = 0;
  unsigned encoding = 0;

  bool is_word() const { return std::has_single_bit(bytes) && bytes <= 8; }
  bool is_float() const { return encoding == llvm::dwarf::DW_ATE_float; }
  bool is_count() const { return !is_pointer && encoding != 0 && !is_float() && (bytes == 4 || bytes == 8); }
  bool points_to(unsigned size) const { return is_pointer && bytes == size; }
};

Parameter parameter_of(const llvm::DIType* type) {
  Parameter parameter;
  type = bare(type);
  if (const auto* pointer = llvm::dyn_cast_or_null<llvm::DIDerivedType>(type)) {
    parameter.is_pointer = true;
    type = bare(pointer->getBaseType());
  }
  if (type) parameter.bytes = type->getSizeInBits() / 8;
  if (const auto* number = llvm::dyn_cast_or_null<llvm::DIBasicType>(type))
    parameter.encoding = number->getEncoding();
  return parameter;
}

struct Declaration {
  llvm::Function* function = nullptr;
  Parameter result;
  std::vector<Parameter> parameters;

  // One of no size past the last.
  Parameter operator[](size_t index) const {
    return index < parameters.size() ? parameters[index] : Parameter{};
  }

  llvm::Error refuse(const llvm::Twine& cause) const {
    const llvm::DISubprogram& source = *function->getSubprogram();
    return problem("{0}:{1}: {2} {3}", source.getFilename(), source.getLine(), source.getName(), cause.str());
  }
};

llvm::Expected<Declaration> find_function(llvm::Module& module, llvm::StringRef name) {
  Declaration found;
  for (llvm::Function& function : module) {
    const llvm::DISubprogram* source = function.getSubprogram();
    if (!source || source->getName() != name || !function.hasExternalLinkage() || function.isDeclaration())
      continue;
    if (found.function) return found.refuse("is defined more than once");
    found.function = &function;
    const llvm::DITypeRefArray types = source->getType()->getTypeArray();
    found.result = parameter_of(types[0]);
    for (unsigned index = 1; index < types.size(); ++index)
      found.parameters.push_back(parameter_of(types[index]));
    for (const llvm::DINode* node : source->getRetainedNodes()) {
      const auto* variable = llvm::dyn_cast<llvm::DILocalVariable>(node);
      if (variable && variable->isParameter() && variable->getArg() <= found.parameters.size())
        found.parameters[variable->getArg() - 1].name = variable->getName();
    }
  }
  if (found.function) return found;
  return problem("{0}: a codec needs a function '{1}' that is neither static nor inline",
                 module.getSourceFileName(), name);
}

llvm::Error read_decoder(const Declaration& decoder, Signature& signature) {
  if (decoder.result.is_pointer || decoder.result.bytes != 0) return decoder.refuse("must return void");
  if (!decoder[values_parameter].points_to(4) && !decoder[values_parameter].points_to(8))
    return decoder.refuse("must first take a pointer to values of 4 or 8 bytes");
  if (!decoder[count_parameter].is_count()) return decoder.refuse("must take the count of values second");
  signature.value_bytes = decoder[values_parameter].bytes;

  for (unsigned index = first_stream_parameter; decoder[index].is_pointer; ++index) {
    const Parameter codes = decoder[index];
    if (!codes.is_word())
      return decoder.refuse("must take codes of 1, 2, 4 or 8 bytes in '" + codes.name + "'");
    const bool is_signed =
        codes.encoding == llvm::dwarf::DW_ATE_signed || codes.encoding == llvm::dwarf::DW_ATE_signed_char;
    signature.streams.push_back({codes.name.empty() ? "codes" : codes.name.str(), codes.bytes, is_signed,
                                 codes.is_float() && codes.bytes >= 4});
  }
  if (signature.streams.empty() || signature.streams.size() > most_streams)
    return decoder.refuse("must take one to three pointers to codes after the count of values");
  if (signature.counts_codes && !decoder[signature.code_count_parameter()].is_count())
    return decoder.refuse("must take the count of codes after the codes, since encode returns it");

  signature.setting_count = decoder.parameters.size() - signature.first_setting_parameter();
  const auto settings = llvm::ArrayRef(decoder.parameters).take_back(signature.setting_count);
  if (settings.size() > most_settings || llvm::any_of(settings, [](const Parameter& setting) {
        return setting.is_pointer || setting.encoding == 0 || !setting.is_word();
      })) {
    return decoder.refuse("may end with at most four settings, each a number of up to 8 bytes");
  }
  return llvm::Error::success();
}

llvm::Error check_encoder(const Declaration& encoder, const Declaration& decoder,
                          const Signature& signature) {
  if (signature.counts_codes && !encoder.result.is_count())
    return encoder.refuse("must return void, or the count of codes");
  if (!encoder[count_parameter].is_count()) return encoder.refuse("must take the count of values second");
  size_t index = 0;
  for (size_t other = 0; other < decoder.parameters.size(); ++other) {
    if (signature.counts_codes && other == signature.code_count_parameter()) continue;
    if (index != count_parameter && !encoder[index].points_to(decoder[other].bytes)) {
      return encoder.refuse(
          llvm::formatv("must take a pointer to {0} bytes as parameter {1}, to match decode's '{2}'",
                        decoder[other].bytes, index + 1, decoder[other].name));
    }
    ++index;
  }
  return index == encoder.parameters.size() ? llvm::Error::success()
                                            : encoder.refuse("has parameters that decode lacks");
}

void add_promises(const Signature& signature) {
  const auto bound = [&](unsigned index, unsigned least, unsigned most) {
    llvm::Argument& count = *signature.decoder->getArg(index);
    const unsigned bits = count.getType()->getIntegerBitWidth();
    count.addAttr(llvm::Attribute::get(count.getContext(), llvm::Attribute::Range,
                                       llvm::ConstantRange({bits, least}, {bits, most + 1})));
  };
  bound(count_parameter, 1, most_values);
  if (signature.counts_codes) bound(signature.code_count_parameter(), 0, most_codes);
  for (llvm::Argument& parameter : signature.decoder->args()) {
    if (parameter.getType()->isPointerTy()) parameter.addAttr(llvm::Attribute::NoAlias);
  }
}

}  // namespace

llvm::Expected<Signature> read_signature(llvm::Module& module) {
  llvm::Expected<Declaration> decoder = find_function(module, "decode");
  if (!decoder) return decoder.takeError();
  llvm::Expected<Declaration> encoder = find_function(module, "encode");
  if (!encoder) return encoder.takeError();
  Signature signature{.encoder = encoder->function,
                      .decoder = decoder->function,
                      .counts_codes = !encoder->function->getReturnType()->isVoidTy()};
  if (llvm::Error error = read_decoder(*decoder, signature)) return error;
  if (llvm::Error error = check_encoder(*encoder, *decoder, signature)) return error;
  add_promises(signature);
  return signature;
}

}  // namespace zipflow::cc
