// The buffers of one printed function: the values, the codes, the state, local arrays and constant tables.
#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

#include "signature.hpp"

namespace zipflow::cc {

class Memory {
 public:
  Memory(const Signature& signature, llvm::SetVector<const llvm::GlobalVariable*>& tables)
      : signature_(signature), tables_(tables) {}

  const Signature& signature() const { return signature_; }

  // The name of the buffer that is this parameter, array or table.
  std::string buffer(const llvm::Value& object);
  // An expression for all the buffers that the pointer may be into.
  std::string buffers_behind(const llvm::Value& pointer, bool writes);
  std::string declarations() const { return declarations_; }

  // Keeps the first thing that cannot run on a GPU. The result stands in for whatever was to be printed.
  std::string refuse(const llvm::Twine& what) {
    if (refusal.empty()) refusal = what.str();
    return {};
  }

  std::string refusal;

 private:
  void declare(const llvm::Value& object, unsigned number);
  bool is_writable(const llvm::Value& object) const;

  const Signature& signature_;
  llvm::SetVector<const llvm::GlobalVariable*>& tables_;  // of all functions
  llvm::MapVector<const llvm::Value*, unsigned> numbers_;
  std::string declarations_;
  uint64_t local_bytes_ = 0;
};

// A function that returns its words.
std::string define_table(const llvm::GlobalVariable& table, size_t number);

}  // namespace zipflow::cc
