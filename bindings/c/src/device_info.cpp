/// The handles and the descriptions of devices, which last as long as the process.
#include <map>

#include "glue.hpp"

namespace winesap::c {
namespace {

const std::vector<DeviceInfo>& known_devices() {
  // Before the static's own lock, which a thread that holds the graph lock may also wait for.
  const GraphLock lock;
  static const auto* const all = new std::vector(devices());
  return *all;
}

void describe(winesap_device_info* result, const DeviceInfo& info) {
  *result = {info.id.c_str(), info.name.c_str(), info.driver.c_str(), info.memory_bytes, 0};
  give(&result->kind, info.kind);
}

}  // namespace

void give(winesap_device** result, const Device& device) {
  const GraphLock lock;
  static auto* const handles = new std::map<std::string, winesap_device>;
  *result = &handles->try_emplace(device.id(), winesap_device{device}).first->second;
}

}  // namespace winesap::c

using namespace winesap::c;

winesap_status winesap_device_count(size_t* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    *result = known_devices().size();
  });
}

winesap_status winesap_device_info_at(size_t position, winesap_device_info* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    if (position >= known_devices().size()) refuse("position", "is not below the count of devices");
    describe(result, known_devices()[position]);
  });
}

winesap_status winesap_device_info_of(winesap_device* device, winesap_device_info* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    const GraphLock lock;
    // A copy, as a device that is opened anew after a fault may replace its own.
    static auto* const copies = new std::map<std::string, winesap::DeviceInfo>;
    const winesap::DeviceInfo& info = required(device, "device").info();
    describe(result, copies->try_emplace(info.id, info).first->second);
  });
}
