// The version, devices, the machine's report and traces.
#include "calls.hpp"

namespace zipflow::python {
namespace {

nb::tuple describe_system() {
  const SystemInfo system = without_gil(diagnose);
  nb::list gpus;
  for (const GpuInfo& gpu : system.gpus) {
    gpus.append(nb::make_tuple(Device::cuda(gpu.index), gpu.name, gpu.architecture, gpu.memory_bytes,
                               gpu.link_bytes_per_second, gpu.problem));
  }
  return nb::make_tuple(system.threads, system.simd, system.driver, system.nvrtc, system.kernel_cache,
                        system.problem, gpus);
}

}  // namespace

void bind_system(nb::module_& module) {
  module.attr("version") = std::string(version());
  module.def("parse_device", [](const std::string& name) { return Device::parse(name); });
  module.def("resolve_device", [](Device device) { return without_gil([&] { return device.resolve(); }); });
  module.def("diagnose", describe_system);

  nb::class_<SharedTrace>(module, "Trace")
      .def("json", [](const SharedTrace& self) { return without_gil([&] { return self.trace->json(); }); })
      .def("bottleneck",
           [](const SharedTrace& self) { return without_gil([&] { return self.trace->bottleneck(); }); });
  module.def("make_trace", [] { return SharedTrace(); });
}

}  // namespace zipflow::python
