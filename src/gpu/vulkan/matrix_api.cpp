#include "gpu/vulkan/matrix_api.hpp"

#include <algorithm>

#include "gpu/vulkan/physical_device.hpp"

namespace winesap::gpu::vulkan {
namespace {

constexpr std::uint32_t kHalfComponent = 0;
constexpr std::uint32_t kFloatComponent = 1;
constexpr std::uint32_t kBfloatComponent = 1000141000;
constexpr std::uint32_t kSubgroupScope = 3;

struct MatrixProperties {
  std::uint32_t sType = 1000506001;
  void* pNext = nullptr;
  ir::TileShape shape;
  std::uint32_t left = 0;
  std::uint32_t right = 0;
  std::uint32_t addend = 0;
  std::uint32_t result = 0;
  VkBool32 saturates = VK_FALSE;
  std::uint32_t scope = 0;
};

using ListMatrices = VkResult(VKAPI_PTR*)(VkPhysicalDevice, std::uint32_t*, MatrixProperties*);

}  // namespace

void find_matrix_tiles(const InstanceFunctions& api, VkPhysicalDevice handle,
                       const std::vector<VkExtensionProperties>& extensions,
                       Capabilities& capabilities) {
  if (!has_extension(extensions, kMatrixExtension) || api.list_matrices == nullptr) return;
  Features features;
  chain(features.core, features.matrices);
  if (has_extension(extensions, kBfloatExtension)) chain(features.core, features.bfloat);
  api.vkGetPhysicalDeviceFeatures2(handle, &features.core);
  if (features.matrices.cooperativeMatrix == VK_FALSE ||
      features.core.features.shaderInt16 == VK_FALSE ||
      features.vulkan12.shaderFloat16 == VK_FALSE ||
      features.vulkan12.vulkanMemoryModel == VK_FALSE) {
    return;
  }

  const auto offered =
      enumerate<MatrixProperties>(reinterpret_cast<ListMatrices>(api.list_matrices), handle);
  const auto offers = [&](const ir::TileShape& shape, std::uint32_t component) {
    return std::any_of(offered.begin(), offered.end(), [&](const MatrixProperties& matrix) {
      return matrix.shape == shape && matrix.left == component && matrix.right == component &&
             matrix.addend == kFloatComponent && matrix.result == kFloatComponent &&
             matrix.scope == kSubgroupScope;
    });
  };
  for (const std::uint32_t side : {16, 8}) {
    const ir::TileShape shape{side, side, side};
    if (!offers(shape, kHalfComponent)) continue;
    capabilities.tile_shape = shape;
    capabilities.tile_elements = {ir::Element::F16};
    if (features.bfloat.shaderBFloat16CooperativeMatrix != VK_FALSE &&
        offers(shape, kBfloatComponent)) {
      capabilities.tile_elements.push_back(ir::Element::BF16);
    }
    return;
  }
}

}  // namespace winesap::gpu::vulkan
