/// Runs one group outside any program, on memory of its own, to check it or to time it.
#pragma once

#include "gpu/engine.hpp"

namespace winesap::gpu {

class Trial {
 public:
  /// The group's buffers start as zeros. Throws MemoryError if there is no room for them.
  Trial(Engine& engine, std::vector<compiler::ProgramBuffer> buffers, compiler::Group group);

  kernels::Request request(std::optional<kernels::Tiling> tiling = std::nullopt) const;

  void write(compiler::BufferId id, std::span<const std::byte> bytes);
  void read(compiler::BufferId id, std::span<std::byte> bytes);
  void run(ReadyKernel& kernel);
  /// The least seconds of a few runs.
  double time(const ReadyKernel& kernel);
  /// For each tiling of a matmul. One that does not compile takes for ever.
  std::vector<double> time(const std::vector<kernels::Tiling>& tilings);

 private:
  struct GiveBack {
    SlabAllocator* allocator;
    void operator()(const SlabAllocator::Block* block) const;
  };
  using OwnedBlock = std::unique_ptr<const SlabAllocator::Block, GiveBack>;

  void warm_up(const ReadyKernel& kernel);
  void add_zeros(compiler::BufferId id, std::uint64_t size_bytes);
  std::vector<Region> regions_of(const ReadyKernel& kernel) const;

  Engine& engine_;
  std::vector<compiler::ProgramBuffer> buffers_;
  compiler::Group group_;
  std::map<compiler::BufferId, OwnedBlock> blocks_;
};

}  // namespace winesap::gpu
