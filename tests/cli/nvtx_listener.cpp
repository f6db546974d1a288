// Stands in for a profiler. NVTX loads it from NVTX_INJECTION64_PATH, and it prints each call on standard
// error.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

namespace {

// A domain's handle is its name.
nvtxDomainHandle_t create_domain(const char* name) {
  return reinterpret_cast<nvtxDomainHandle_t>(strdup(name));
}

int print_call(nvtxDomainHandle_t domain, const char* call, const char* range) {
  return std::fprintf(stderr, "nvtx\t%s\t%d\t%s\t%s\n", reinterpret_cast<const char*>(domain), gettid(), call,
                      range);
}

int push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* range) {
  return print_call(domain, "push", range->message.ascii);
}

int pop(nvtxDomainHandle_t domain) { return print_call(domain, "pop", ""); }

}  // namespace

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable functions = nullptr;
  unsigned size = 0;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &functions, &size) == 0) return 0;
  *functions[NVTX_CBID_CORE2_DomainCreateA] = reinterpret_cast<NvtxFunctionPointer>(create_domain);
  *functions[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(push);
  *functions[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}
