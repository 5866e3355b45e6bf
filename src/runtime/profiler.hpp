/// What feeds the profilers. It needs the graph lock.
#pragma once

#include <span>

#include "backend/backend.hpp"
#include "winesap/profile.hpp"

namespace winesap {

struct ProfilerAccess {
  static bool any_running();
  /// Runs `executable`, which was made from `program`, and tells each running profiler.
  static void run_and_record(const Backend& backend, const compiler::Program& program,
                             Executable& executable, std::span<const Placement> placements);

  /// The launches in the trace of `profiler`, in their order. This takes the lock itself.
  static std::vector<KernelProfile> launches(const Profiler& profiler);
};

/// Throws UsageError unless `path` can be written, and holds nothing or an earlier trace.
void require_place_for_trace(const std::string& path);

void add_to(KernelProfile& total, const KernelProfile& more);
/// As `Profiler::table`.
std::string format_kernel_table(std::vector<KernelProfile> kernels, std::size_t rows);

}  // namespace winesap
