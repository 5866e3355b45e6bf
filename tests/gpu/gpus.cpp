#include "gpu/gpus.hpp"

#include <stdexcept>

#include "gpu/metal/survey.hpp"
#include "gpu/vulkan/survey.hpp"

namespace winesap::test {

std::vector<std::string> gpu_ids() {
  std::vector<std::string> ids = device_ids();
  std::erase(ids, "cpu");
  return ids;
}

gpu::Adapter OnEachGpu::adapter() {
  gpu::Survey survey =
      GetParam().starts_with("metal") ? gpu::metal::survey() : gpu::vulkan::survey();
  for (gpu::Adapter& found : survey.adapters) {
    if (found.info.id == GetParam()) return std::move(found);
  }
  throw std::runtime_error("there is no GPU " + GetParam());
}

}  // namespace winesap::test
