/// Devices cross as their ids, so that Python can list them without opening any.
#include <list>

#include "backend/backend.hpp"
#include "binding.hpp"
#include "gpu/calibration_report.hpp"
#include "graph/node.hpp"
#include "platform/memory.hpp"
#include "winesap/limits.hpp"
#include "winesap/recovery.hpp"

namespace winesap::python {
namespace {

/// A local thread_local is made only in the threads that pass its declaration, so all must.
std::list<DeviceScope>& entered_devices() {
  thread_local std::list<DeviceScope> scopes;
  return scopes;
}

}  // namespace

void bind_devices(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("id", &DeviceInfo::id)
      .def_ro("name", &DeviceInfo::name)
      .def_ro("memory_bytes", &DeviceInfo::memory_bytes)
      .def_ro("driver", &DeviceInfo::driver)
      .def_prop_ro("kind",
                   [](const DeviceInfo& info) { return std::string(to_string(info.kind)); });

  define_waiting(module, "devices", devices);
  define_waiting(module, "open_device",
                 [](const std::string& name) { return Device(name).info(); });
  define_waiting(module, "default_device", [] { return default_device().info(); });
  define_waiting(module, "set_default_device",
                 [](const std::string& id) { set_default_device(Device(id)); });
  define_waiting(module, "supports", [](const std::string& id, DType dtype) {
    return DeviceAccess::backend(Device(id)).supports(dtype);
  });

  define_waiting(module, "enter_device",
                 [](const std::string& id) { entered_devices().emplace_back(Device(id)); });
  module.def("leave_device", [] {
    if (!entered_devices().empty()) entered_devices().pop_back();
  });

  define_waiting(module, "to_device",
                 [](const Tensor& x, const std::string& id) { return x.to(Device(id)); });
  define_waiting(module, "evaluate", evaluate);
  define_waiting(module, "synchronize", [](const std::string& id) { synchronize(Device(id)); });
  define_waiting(module, "memory_stats", [](const std::string& id) {
    const MemoryStats stats = memory_stats(Device(id));
    return std::pair(stats.current_bytes, stats.peak_bytes);
  });
  define_waiting(module, "reset_peak_memory",
                 [](const std::string& id) { reset_peak_memory(Device(id)); });
  define_waiting(module, "reserved_memory", [](const std::string& id) {
    return DeviceAccess::backend(Device(id)).reserved_bytes();
  });
  define_waiting(module, "empty_cache", [](const std::string& id) {
    Backend& backend = DeviceAccess::backend(Device(id));
    const std::scoped_lock lock(graph_mutex());
    backend.empty_cache();
  });
  define_waiting(module, "compute_units", [](const std::string& id) {
    const std::optional<gpu::CalibrationReport> report = gpu::describe_calibration(Device(id));
    return report ? std::optional(report->compute_units) : std::nullopt;
  });
  define_waiting(module, "memory_budget",
                 [](const std::string& id) { return memory_budget(Device(id)); });
  module.def("set_memory_limit", [](const std::string& size) {
    set_memory_limit(size.empty() ? kNoMemoryLimit : parse_size_bytes(size, "set_memory_limit"));
  });
  module.def("set_gentle", set_gentle);
  define_waiting(module, "reopen_failed_devices", reopen_failed_devices);
}

}  // namespace winesap::python
