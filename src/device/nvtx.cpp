#include "device/nvtx.hpp"

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

namespace zipflow::detail {
namespace {

nvtxDomainHandle_t nvtx_domain() {
  static const nvtxDomainHandle_t domain = nvtxDomainCreateA("ZipFlow");
  return domain;
}

}  // namespace

NvtxRange::NvtxRange(const char* name) noexcept {
  const nvtxEventAttributes_t range{.version = NVTX_VERSION,
                                    .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                    .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                    .message = {.ascii = name}};
  nvtxDomainRangePushEx(nvtx_domain(), &range);
}

NvtxRange::~NvtxRange() { nvtxDomainRangePop(nvtx_domain()); }

}  // namespace zipflow::detail

#else

zipflow::detail::NvtxRange::NvtxRange(const char*) noexcept {}
zipflow::detail::NvtxRange::~NvtxRange() = default;

#endif
