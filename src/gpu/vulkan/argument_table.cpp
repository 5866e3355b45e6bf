#include "gpu/vulkan/argument_table.hpp"

#include <cstring>

namespace winesap::gpu::vulkan {
namespace {

constexpr std::uint64_t kTableSectionBytes = std::uint64_t{256} << 10U;

Owned<VkDescriptorPool> create_table_pool(const std::shared_ptr<Context>& context) {
  const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1};
  auto info = make<VkDescriptorPoolCreateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO);
  info.maxSets = 1;
  info.poolSizeCount = 1;
  info.pPoolSizes = &size;
  const DeviceFunctions& api = context->api();
  return {context, api.vkCreateDescriptorPool, api.vkDestroyDescriptorPool, info,
          "create a descriptor pool"};
}

}  // namespace

// The descriptor's range is fixed, so the buffer goes on for that long after the last offset.
ArgumentTable::ArgumentTable(const std::shared_ptr<Context>& context,
                             const PipelineCompiler& compiler)
    : api_(context->api()),
      layout_(compiler.layout()),
      ring_(kTableSectionBytes),
      buffer_(context, ring_.capacity_bytes() + kMaxArgumentBytes, Placement::Table),
      pool_(create_table_pool(context)) {
  VkDescriptorSetLayout table_layout = compiler.table_layout();
  auto info = make<VkDescriptorSetAllocateInfo>(VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO);
  info.descriptorPool = pool_.get();
  info.descriptorSetCount = 1;
  info.pSetLayouts = &table_layout;
  check(api_.vkAllocateDescriptorSets(context->device(), &info, &set_), "create a descriptor set");

  const VkDescriptorBufferInfo range{buffer_.handle(), 0, kMaxArgumentBytes};
  auto write = make<VkWriteDescriptorSet>(VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET);
  write.dstSet = set_;
  write.descriptorCount = 1;
  write.descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC;
  write.pBufferInfo = &range;
  api_.vkUpdateDescriptorSets(context->device(), 1, &write, 0, nullptr);
}

void ArgumentTable::bind(std::span<const std::byte> arguments, Queue& queue) {
  const auto offset_bytes = static_cast<std::uint32_t>(ring_.take(arguments.size(), queue));
  std::memcpy(buffer_.mapped() + offset_bytes, arguments.data(), arguments.size());
  api_.vkCmdBindDescriptorSets(queue.commands(), VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1,
                               &set_, 1, &offset_bytes);
}

}  // namespace winesap::gpu::vulkan
