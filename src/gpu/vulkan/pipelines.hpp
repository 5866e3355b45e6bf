/// Compiles kernels into pipelines, through the disk cache. All of them share one layout.
#pragma once

#include <memory>
#include <string>

#include "gpu/driver.hpp"
#include "gpu/vulkan/arguments.hpp"
#include "gpu/vulkan/context.hpp"
#include "support/disk_cache.hpp"

namespace winesap::gpu::vulkan {

struct ComputePipeline final : Pipeline {
  ComputePipeline(const std::shared_ptr<Context>& context, const VkComputePipelineCreateInfo& info,
                  VkPipelineCache cache, const ir::Kernel& kernel);

  Owned<VkPipeline> object;
  ArgumentLayout arguments;
};

class PipelineCompiler {
 public:
  PipelineCompiler(std::shared_ptr<Context> context, const std::string& cache_directory);

  /// Several threads may call this at once.
  std::unique_ptr<Pipeline> compile(const ir::Kernel& kernel);

  VkDescriptorSetLayout table_layout() const { return table_layout_.get(); }
  VkPipelineLayout layout() const { return layout_.get(); }

 private:
  std::string read_back(VkPipelineCache cache) const;

  std::shared_ptr<Context> context_;
  Owned<VkDescriptorSetLayout> table_layout_;
  Owned<VkPipelineLayout> layout_;
  DiskCache disk_cache_;
};

}  // namespace winesap::gpu::vulkan
