#include "memory.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Instructions.h>

namespace zipflow::cc {
namespace {

// A GPU sets so much aside for each of the 270,000 threads that it can hold.
constexpr uint64_t most_local_bytes = 2048;
constexpr uint64_t most_table_bytes = 1 << 20;

struct Words {
  uint64_t bytes;
  uint64_t count;
};

// The widest words, no wider than the alignment, that an object is made of.
Words words_of(uint64_t size, llvm::Align alignment) {
  const uint64_t bytes = std::min<uint64_t>(llvm::commonAlignment(alignment, size).value(), 8);
  return {bytes, size / bytes};
}

Words words_of(const llvm::GlobalVariable& table) {
  const llvm::DataLayout& layout = table.getDataLayout();
  return words_of(layout.getTypeAllocSize(table.getValueType()),
                  layout.getABITypeAlign(table.getValueType()));
}

bool is_table(const llvm::GlobalVariable& table) {
  return table.isConstant() && table.hasDefinitiveInitializer() &&
         !table.getInitializer()->needsRelocation() && words_of(table).count > 0 &&
         words_of(table).count * words_of(table).bytes <= most_table_bytes;
}

}  // namespace

std::string Memory::buffer(const llvm::Value& object) {
  const auto [entry, is_new] = numbers_.insert({&object, numbers_.size() + 1});
  if (is_new) declare(object, entry->second);
  return "buffer" + std::to_string(entry->second);
}

void Memory::declare(const llvm::Value& object, unsigned number) {
  const auto add = [&](uint64_t bytes, const llvm::Twine& count, const llvm::Twine& word) {
    declarations_ += llvm::formatv(
        "    const auto buffer{0} = buffer<u{1}>({0}, {2}, chunk.failed, [&](u32 i) -> decltype(auto) {{ "
        "return {3}; });\n",
        number, 8 * bytes, count.str(), word.str());
  };
  const auto* table = llvm::dyn_cast<llvm::GlobalVariable>(&object);
  if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(&object)) {
    const unsigned stream = parameter->getArgNo() - first_stream_parameter;
    if (parameter->getArgNo() == values_parameter) {
      add(signature_.value_bytes, "chunk.count", "chunk.value(i)");
    } else if (stream < signature_.streams.size()) {
      add(signature_.streams[stream].bytes, signature_.counts_codes ? "chunk.code_count" : "chunk.count",
          "chunk.template code<" + llvm::Twine(stream) + ">(i)");
    } else {
      add(sizeof(uint64_t), "state_size", "state[i]");
    }
  } else if (const auto* array = llvm::dyn_cast<llvm::AllocaInst>(&object)) {
    const llvm::DataLayout& layout = array->getDataLayout();
    const uint64_t size = std::max<uint64_t>(array->getAllocationSize(layout)->getFixedValue(), 1);
    const Words words = words_of(size, layout.getABITypeAlign(array->getAllocatedType()));
    local_bytes_ += size;
    if (local_bytes_ > most_local_bytes) refuse("a decoder with more than 2 KiB of local arrays");
    declarations_ += llvm::formatv("    u{0} array{1}[{2}] = {{};\n", 8 * words.bytes, number, words.count);
    add(words.bytes, llvm::Twine(words.count), "array" + llvm::Twine(number) + "[i]");
  } else if (table && is_table(*table)) {
    tables_.insert(table);
    add(words_of(*table).bytes, llvm::Twine(words_of(*table).count),
        "table" + llvm::Twine(llvm::find(tables_, table) - tables_.begin()) + "()[i]");
  } else if (llvm::isa<llvm::GlobalValue>(object)) {
    refuse("'" + llvm::demangle(object.getName()) +
           "', which is not a const table of up to 1 MiB of numbers in this file,");
  } else {
    refuse("a pointer that was kept in memory or made from a number");
  }
}

bool Memory::is_writable(const llvm::Value& object) const {
  const auto* parameter = llvm::dyn_cast<llvm::Argument>(&object);
  if (!parameter) return !llvm::isa<llvm::GlobalValue>(object);
  return parameter->getArgNo() == values_parameter || parameter->getArgNo() >= signature_.parameter_count();
}

std::string Memory::buffers_behind(const llvm::Value& pointer, bool writes) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(&pointer, objects, nullptr, /*MaxLookup=*/0);
  std::string text;
  for (const llvm::Value* object : objects) {
    if (objects.size() > 1 && llvm::isa<llvm::UndefValue, llvm::ConstantPointerNull>(object)) continue;
    text = text.empty() ? buffer(*object) : llvm::formatv("either({0}, {1})", text, buffer(*object)).str();
    if (writes && !is_writable(*object)) refuse("a write to the codes or to a table");
  }
  return text.empty() ? refuse("a null pointer") : text;
}

std::string define_table(const llvm::GlobalVariable& table, size_t number) {
  const Words words = words_of(table);
  llvm::Type* type = llvm::Type::getIntNTy(table.getContext(), 8 * words.bytes);
  std::string text = llvm::formatv("ZF_INLINE const u{0}* table{1}() {{\n  static const u{0} words[] = {{",
                                   8 * words.bytes, number);
  for (uint64_t index = 0; index < words.count; ++index) {
    const auto* word = llvm::dyn_cast_or_null<llvm::ConstantInt>(
        llvm::ConstantFoldLoadFromConst(const_cast<llvm::Constant*>(table.getInitializer()), type,
                                        {64, index * words.bytes}, table.getDataLayout()));
    text += llvm::formatv("{0}{1}U,", index % 8 == 0 ? "\n      " : " ",
                          word ? word->getZExtValue() : 0);  // or padding
  }
  return text + "};\n  return words;\n}\n";
}

}  // namespace zipflow::cc
