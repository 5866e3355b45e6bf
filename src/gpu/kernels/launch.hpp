/// The entry to the templates: from the groups of one launch to a kernel and its arguments.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "gpu/kernels/machine.hpp"
#include "gpu/kernels/tiling.hpp"

namespace winesap::gpu::kernels {

struct Request {
  const Machine* machine = nullptr;
  std::span<const compiler::ProgramBuffer> buffers;
  /// One matmul, one scatter, or any number of maps and reductions.
  std::span<const compiler::Group> groups;
  Tier tier = Tier::Specialized;
  /// For a matmul, in place of the tiling that is estimated to be fastest.
  std::optional<Tiling> tiling = std::nullopt;
};

struct LaunchKernel {
  ir::Kernel kernel;
  std::vector<compiler::BufferId> buffers;
  std::vector<std::uint32_t> parameters;
  std::uint32_t group_count = 0;
  /// The kernel runs this many times, one after another. If more than once, the parameter
  /// `turn_parameter` counts them.
  std::uint32_t turns = 1;
  std::size_t turn_parameter = 0;
  /// Of a matmul.
  std::optional<Tiling> tiling;
};

LaunchKernel write_kernel(const Request& request);

MatmulWork describe_work(std::span<const compiler::ProgramBuffer> buffers,
                         const compiler::Group& matmul);

/// What the compiler must know to make groups that these templates run well.
compiler::Target describe_target(const Machine& machine);

}  // namespace winesap::gpu::kernels
