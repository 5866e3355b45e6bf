/// The entry to the templates: from the groups of one launch to a kernel and its arguments.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "backend/current_sizes.hpp"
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

/// A 32-bit word that a kernel needs to know of a size.
struct SizeWord {
  enum class Part : std::uint8_t {
    Low,
    High,
    /// These two replace a division by the size, by Granlund and Montgomery's method.
    Multiplier,
    Shift,
  };

  static std::uint32_t bits(std::int64_t value, Part part);

  Size size;
  Part part = Part::Low;
  /// A place in `LaunchKernel::parameters`.
  std::size_t parameter = 0;
};

struct LaunchKernel {
  ir::Kernel kernel;
  std::vector<compiler::BufferId> buffers;
  std::vector<std::uint32_t> parameters;
  /// Of threadgroups.
  std::uint32_t group_count = 0;
  /// The kernel is dispatched this many times, one after another. The parameter
  /// `iteration_parameter`, if there is one, counts them.
  std::uint32_t iterations = 1;
  std::optional<std::size_t> iteration_parameter;
  /// Of a matmul.
  std::optional<Tiling> tiling;

  /// What `parameters`, `group_count` and `iterations` are computed from.
  std::vector<SizeWord> size_words;
  Size grid = 0;
  Size repeats = 1;

  /// Sets them for the call in progress.
  void bind(CurrentSizes& current);
};

LaunchKernel write_kernel(const Request& request);

MatmulWork describe_work(std::span<const compiler::ProgramBuffer> buffers,
                         const compiler::Group& matmul);

/// What the compiler must know to make groups that these templates run well.
compiler::Target describe_target(const Machine& machine);

}  // namespace winesap::gpu::kernels
