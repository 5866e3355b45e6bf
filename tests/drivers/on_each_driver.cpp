#include "drivers/on_each_driver.hpp"

#include <cctype>
#include <map>

#include "gpu/metal/survey.hpp"
#include "gpu/vulkan/survey.hpp"
#include "support/environment.hpp"
#include "support/requirements.hpp"

namespace winesap::test {
namespace {

const std::map<std::string, gpu::Adapter>& wanted_adapters() {
  static const auto adapters = [] {
    const auto wanted = environment_variable("WINESAP_TEST_DEVICES");
    std::map<std::string, gpu::Adapter> found;
    const auto add = [&](const gpu::Survey& survey, const std::string& suffix) {
      for (const gpu::Adapter& adapter : survey.adapters) {
        const std::string& id = adapter.info.id;
        if (!wanted || wanted->find(id) != std::string::npos) found[id + suffix] = adapter;
      }
    };
    add(gpu::metal::survey(), "");
    if (!wanted || wanted->find("vulkan") != std::string::npos) {
      gpu::vulkan::Options options = gpu::vulkan::default_options();
      add(gpu::vulkan::survey(options), "");
      options.always_stage = true;
      options.staging_chunk_bytes = 4096;
      add(gpu::vulkan::survey(options), " staged");
    }
    return found;
  }();
  return adapters;
}

TEST(DriverList, OneIsThereToTest) {
  if (environment_variable("WINESAP_TEST_DEVICES") == "cpu")
    GTEST_SKIP() << "only the CPU is wanted";
  WINESAP_REQUIRE(!driver_names().empty(), "a GPU driver");
}

}  // namespace

std::vector<std::string> driver_names() {
  std::vector<std::string> names;
  for (const auto& entry : wanted_adapters()) names.push_back(entry.first);
  return names;
}

std::unique_ptr<gpu::Driver> open_driver(const std::string& name) {
  return wanted_adapters().at(name).open();
}

std::string driver_label(const ::testing::TestParamInfo<std::string>& parameter) {
  std::string label = parameter.param;
  std::erase_if(label, [](unsigned char c) { return std::isalnum(c) == 0; });
  return label;
}

gpu::Driver& OnEachDriver::driver() {
  static std::map<std::string, std::unique_ptr<gpu::Driver>> drivers;
  std::unique_ptr<gpu::Driver>& known = drivers[GetParam()];
  if (!known) known = open_driver(GetParam());
  return *known;
}

}  // namespace winesap::test
