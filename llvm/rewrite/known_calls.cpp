#include "rewrite/known_calls.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Function.h>

#include "library_calls.hpp"

namespace zipflow::cc::rewrite {
namespace {

struct KnownFunctions {
  Role role;
  llvm::StringRef signature;
  llvm::StringRef symbols;
};

constexpr KnownFunctions known_functions[] = {
    // The members of std::allocator<char>, which have no bodies at -O0.
    {Role::does_nothing, "vp", "_ZNSaIcEC1Ev _ZNSaIcEC2Ev _ZNSaIcED1Ev _ZNSaIcED2Ev"},
    {Role::does_nothing, "vpp", "_ZNSaIcEC1ERKS_ _ZNSaIcEC2ERKS_"},
    {Role::allocates, "pl", "malloc valloc _Znwm _Znam"},
    {Role::allocates, "pll", "calloc aligned_alloc memalign _ZnwmSt11align_val_t _ZnamSt11align_val_t"},
    {Role::allocates, "plp", "_ZnwmRKSt9nothrow_t _ZnamRKSt9nothrow_t"},
    {Role::allocates_through_pointer, "ipl", "cudaMallocHost"},
    {Role::allocates_through_pointer, "ipli", "cudaHostAlloc"},
    {Role::allocates_through_pointer, "ipll", "posix_memalign"},
    {Role::allocates_on_gpu, "ipl", "cudaMalloc"},
    {Role::frees, "vp", "free _ZdlPv _ZdaPv"},
    {Role::frees, "vpl", "_ZdlPvm _ZdaPvm _ZdlPvSt11align_val_t _ZdaPvSt11align_val_t"},
    {Role::frees, "vpll", "_ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t"},
    {Role::frees, "ip", "cudaFreeHost"},
    {Role::pins, "ipli", "cudaHostRegister"},
    {Role::pins, "ip", "cudaHostUnregister"},
    {Role::pins, "ipl", "mlock munlock"},
    {Role::copies, "ippli", "cudaMemcpy cudaMemcpy_ptds"},
    {Role::copies, "ipplip", "cudaMemcpyAsync cudaMemcpyAsync_ptsz"},
    {Role::resets, "i", "cudaDeviceReset cudaThreadExit"},
    {Role::resets, "ii", "cuDevicePrimaryCtxReset cuDevicePrimaryCtxReset_v2"},
    {Role::computes, "il", "ZSTD_isError ZSTD_getErrorCode"},
    {Role::computes, "ii", "LZ4_compressBound ntohl htonl"},
    {Role::computes, "ll", "ZSTD_compressBound compressBound snappy_max_compressed_length"},
    {Role::peeks, "lpl", "ZSTD_getFrameContentSize ZSTD_getDecompressedSize ZSTD_findFrameCompressedSize"},
    {Role::peeks, "iplp", "snappy_uncompressed_length"},
    {Role::tells_time, "ipp", "gettimeofday"},
    {Role::tells_time, "iip", "clock_gettime"},
    {Role::keeps_settings, "i", "cudaDeviceSynchronize cudaGetLastError"},
    {Role::keeps_settings, "ip", "cudaEventCreate cudaStreamCreate cudaStreamSynchronize"},
    {Role::keeps_settings, "ipp", "cudaEventRecord"},
    {Role::keeps_settings, "ipil", "cudaMemset"},
    {Role::is_quiet, "ipl", "snappy_validate_compressed_buffer"},
    {Role::is_quiet, "ippl", "memcmp bcmp"},
    {Role::is_quiet, "llpi", "crc32 adler32"},
    {Role::is_quiet, "pl", "ZSTD_getErrorName"},
    {Role::is_quiet, "ip", "printf puts fflush"},
    {Role::is_quiet, "ipp", "fprintf fputs"},
    {Role::is_quiet, "iip", "__printf_chk fputc"},
    {Role::is_quiet, "ipip", "__fprintf_chk"},
    {Role::is_quiet, "ii", "putchar"},
    {Role::is_quiet, "lpllp", "fwrite"},
    {Role::is_quiet, "l", "clock _ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv"},
};

// Whether a format may have %n, with any flags.
bool may_have_n(const llvm::Value& format) {
  llvm::StringRef rest;
  if (!llvm::getConstantStringInfo(&format, rest)) return true;
  while (!rest.empty()) {
    rest = rest.split('%').second.ltrim("0123456789$.*+- #'IhlLqjzZt");
    if (rest.starts_with("n")) return true;
    rest.consume_front("%");
  }
  return false;
}

// printf writes through a pointer for %n.
bool may_write_through_more(const llvm::CallBase& call) {
  const unsigned fixed = call.getFunctionType()->getNumParams();
  if (fixed != 0 && !may_have_n(*call.getArgOperand(fixed - 1))) return false;
  return llvm::any_of(llvm::drop_begin(call.args(), fixed), [](const llvm::Use& argument) {
    const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(argument);
    return argument->getType()->isPointerTy() && !(global && global->isConstant());
  });
}

}  // namespace

Role role_of(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
  const llvm::Function* callee = call ? call->getCalledFunction() : nullptr;
  if (!callee || !callee->isDeclaration() || may_write_through_more(*call)) return Role::unknown;
  for (const KnownFunctions& known : known_functions) {
    for (const llvm::StringRef symbol : llvm::split(known.symbols, ' ')) {
      if (calls(*call, symbol, known.signature)) return known.role;
    }
  }
  return Role::unknown;
}

bool may_become_calloc(const llvm::CallBase& allocation) {
  const bool is_new = calls(allocation, "_Znwm", "pl") || calls(allocation, "_Znam", "pl");
  return calls(allocation, "malloc", "pl") || (is_new && allocation.hasFnAttr(llvm::Attribute::Builtin));
}

bool copies_per_thread(const llvm::CallBase& call) {
  return call.getCalledFunction()->getName().contains("_pt");
}

}  // namespace zipflow::cc::rewrite
