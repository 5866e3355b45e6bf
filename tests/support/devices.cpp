#include "support/devices.hpp"

#include <algorithm>
#include <sstream>

#include "support/environment.hpp"
#include "support/requirements.hpp"

namespace winesap::test {
namespace {

#ifdef __APPLE__
constexpr bool kCiProvidesVulkan = false;
#else
constexpr bool kCiProvidesVulkan = true;
#endif

}  // namespace

std::vector<std::string> device_ids() {
  std::vector<std::string> ids;
  if (const auto chosen = environment_variable("WINESAP_TEST_DEVICES")) {
    std::istringstream list(*chosen);
    for (std::string id; std::getline(list, id, ',');) ids.push_back(id);
    return ids;
  }
  for (const DeviceInfo& info : devices()) ids.push_back(info.id);
  const bool has_vulkan = std::any_of(
      ids.begin(), ids.end(), [](const std::string& id) { return id.starts_with("vulkan"); });
  if (in_ci() && kCiProvidesVulkan && !has_vulkan) ids.emplace_back("vulkan:0");
  return ids;
}

std::string device_label(const ::testing::TestParamInfo<std::string>& parameter) {
  std::string label = parameter.param;
  std::erase(label, ':');
  return label;
}

}  // namespace winesap::test
