/// Small groups whose results the host knows, one for each kind of kernel.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "compiler/ir/program.hpp"
#include "compiler/target.hpp"

namespace winesap::gpu {

/// Buffers 0 and 1 are loaded, and buffer 2 is stored, as float32. The inputs are whole.
struct Probe {
  std::vector<compiler::ProgramBuffer> buffers;
  compiler::Group group;
  /// Finds the right results, which takes far longer than making the probe.
  std::function<std::vector<float>(const Probe&)> expect = nullptr;
  /// By what share a result may be off. Only attention rounds.
  float tolerance = 0;
};

std::vector<std::byte> probe_input(const Probe& probe, compiler::BufferId id);

Probe map_probe(std::int64_t count);
Probe reduce_probe(std::int64_t rows, std::int64_t columns, bool transposed);
Probe scatter_probe();
/// Quotients that are exact, with divisors up to the largest. Multiplying by reciprocals fails it.
Probe division_probe();
/// With `transposed`, both operands are. It has no `expect`.
Probe unchecked_matmul(const compiler::MatmulSize& size, bool transposed);
Probe matmul_probe(const compiler::MatmulSize& size, bool transposed);
/// The forward pass, or that of the keys' gradients. Going forward with fewer rows than the inner
/// axis has, it is the kernel for few rows.
Probe attention_probe(const compiler::MatmulSize& size, bool is_forward);

}  // namespace winesap::gpu
