#include "plugin_source.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/xxhash.h>

#include "plain_copy.hpp"
#include "printer.hpp"
#include "texts.hpp"

namespace zipflow::cc {
namespace {

// Any bytes, as a C++ literal.
std::string quoted(llvm::StringRef bytes) {
  std::string text = "\"";
  for (const unsigned char byte : bytes) {
    if (byte == '\n') {
      text += "\\n\"\n\"";
    } else if (llvm::isPrint(byte) && byte != '"' && byte != '\\') {
      text += byte;
    } else {
      text += {'\\', llvm::hexdigit(byte / 64), llvm::hexdigit(byte / 8 % 8), llvm::hexdigit(byte % 8)};
    }
  }
  return text + '"';
}

std::string fold_of(const ScanPart& scan) {
  if (scan.combine == Operator::sum) return llvm::formatv("Sum<{0}>", scan.bits);
  if (scan.combine == Operator::exclusive_or) return llvm::formatv("Xor<{0}>", scan.bits);
  llvm::APInt flip(scan.bits, 0);
  if (scan.combine == Operator::signed_min || scan.combine == Operator::signed_max) flip.setSignBit();
  if (scan.combine == Operator::signed_max || scan.combine == Operator::unsigned_max) flip.flipAllBits();
  return llvm::formatv("Least<{0}, {1}ULL>", scan.bits, flip.getZExtValue());
}

// What the library needs to know beside the parts. A run's note holds an iteration plus one in 16 bits.
std::string constants_of(const Signature& signature, const Parts& parts) {
  unsigned wide_streams = 0;
  for (const auto& [slot, stream] : llvm::enumerate(signature.streams))
    wide_streams |= (stream.bytes == 8) << slot;
  return llvm::formatv(R"(  using Value = u{0};
  static constexpr u32 wide_streams = {1};
  static constexpr bool counts_codes = {2};
  static constexpr u32 setting_count = {3};
  static constexpr u32 state_size = {4};
  static constexpr u32 most_iterations = {5};
  static constexpr bool writes_before = {6};
  static constexpr bool writes_after = {7};
  static constexpr bool writes_whole_values = {8};
  static constexpr bool repeats = {9};
)",
                       8 * signature.value_bytes, wide_streams, signature.counts_codes,
                       signature.setting_count, std::max<size_t>(parts.scans.size(), 1),
                       parts.form == Form::runs ? 65535 : 1 << 20, parts.named.contains("before"),
                       parts.named.contains("after"), parts.writes_whole_values, parts.repeats);
}

llvm::Expected<std::string> device_source(const Signature& signature, const Parts& parts,
                                          llvm::FunctionAnalysisManager& analyses) {
  Printer printer(signature, analyses);
  std::string members = constants_of(signature, parts);
  for (const auto& [name, part] : parts.named) {
    llvm::Expected<std::string> text = printer.function(name, *part);
    if (!text) return text.takeError();
    members += "\n" + *text;
  }
  std::string visits;
  for (const auto& [slot, scan] : llvm::enumerate(parts.scans)) {
    llvm::Expected<std::string> text = printer.function("term", *scan.term);
    if (!text) return text.takeError();
    members += llvm::formatv("\n  struct Scan{0} : {1} {{\n{2}  };\n", slot, fold_of(scan), *text);
    visits += llvm::formatv("    visit(Scan{0}(), {0});\n", slot);
  }
  return printer.tables() + "struct Codec {\n" + members +
         "\n  template <class Visit>\n  ZF_INLINE static void each_scan(const Visit& visit) {\n" + visits +
         "  }\n};\n";
}

// Gives the user's encoder the one signature that the library calls.
std::string encoder_adapter(const Signature& signature) {
  const auto name_of_type = [](const llvm::Type* type) {
    return type->isVoidTy() ? "void" : type->isIntegerTy(32) ? "u32" : "u64";
  };
  const llvm::Function& encoder = *signature.encoder;
  std::string types = std::string("const void*, ") + name_of_type(encoder.getArg(count_parameter)->getType());
  std::string arguments = "values, count";
  for (unsigned index = 0; index < signature.streams.size() + signature.setting_count; ++index) {
    types += ", void*";
    arguments += index < signature.streams.size()
                     ? llvm::formatv(", codes[{0}]", index).str()
                     : llvm::formatv(", settings + {0}", index - signature.streams.size()).str();
  }
  return llvm::formatv(R"(
{0} users_encoder({1}) asm({2});

static u64 encode_chunk(const void* values, u32 count, void* const* codes, u64* settings) {{
  return users_encoder({3}){4};
}
)",
                       name_of_type(encoder.getReturnType()), types, quoted(encoder.getName()), arguments,
                       signature.counts_codes ? "" : ", count");
}

std::string description(const Signature& signature, llvm::StringRef name, const Lowered& lowered,
                        const std::string& device) {
  std::string streams;
  for (const Stream& stream : signature.streams)
    streams += llvm::formatv("{{{0}, {1}, {2}, {3}}, ", quoted(stream.name), stream.bytes, stream.is_signed,
                             stream.is_float);
  return llvm::formatv(R"(
extern "C" __attribute__((visibility("default"))) const zipflow::plugin::Description zipflow_plugin{{
    zipflow::plugin::interface_version, {0}, {1}ULL, zipflow::plugin::Form::{2}, Codec::writes_whole_values, {3}, {4}, {5}, {6}, {{{7}},
    {8},
    encode_chunk, decode_{2}<Codec>, decode_chunks<Codec>};
)",
                       quoted(name), lowered.fingerprint, name_of(lowered.form), signature.value_bytes,
                       signature.counts_codes, signature.setting_count, signature.streams.size(), streams,
                       quoted(device));
}

llvm::Error require_it_runs_on_a_gpu(const Report& report) {
  llvm::Error all = llvm::Error::success();
  for (const Finding& finding : report.findings) {
    if (!finding.cause.runs_on_gpu)
      all = joinErrors(std::move(all), problem("{0}:{1}: {2}", report.file, finding.line, finding.message));
  }
  return all;
}

}  // namespace

llvm::Expected<Lowered> lower(llvm::Module& module, llvm::StringRef name,
                              std::optional<uint64_t> fingerprint) {
  llvm::Expected<Signature> signature = read_signature(module);
  if (!signature) return signature.takeError();
  PlainCopy copy(module);
  llvm::Function& decoder = copy.simplified(signature->decoder->getName());
  const Report report = analyse(decoder, facts_of(decoder, copy.analyses()));
  if (llvm::Error error = require_it_runs_on_a_gpu(report)) return error;

  Parts parts = extract(decoder, report.pattern(), *signature, copy.analyses());
  // This much does not depend on what the analysis can prove.
  const Parts whole{.named = {{"whole", parts.named.at("whole")}}};
  llvm::Expected<std::string> serial = device_source(*signature, whole, copy.analyses());
  if (!serial) return serial.takeError();
  llvm::Expected<std::string> codec = device_source(*signature, parts, copy.analyses());
  if (!codec) {
    parts = {.why_not_better = toString(codec.takeError())};
    codec = *serial;
  }

  Lowered lowered{report, parts.form, parts.why_not_better, fingerprint.value_or(llvm::xxh3_64bits(*serial))};
  const std::string device = std::string(texts::operations) + texts::buffers + *codec;
  lowered.source = std::string(texts::prelude) + texts::interface + device + texts::host +
                   encoder_adapter(*signature) + description(*signature, name, lowered, device);
  return lowered;
}

}  // namespace zipflow::cc
