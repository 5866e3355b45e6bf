/// Running a program: finding memory for its buffers, starting it, and reporting its errors.
/// Everything here needs the graph lock.
#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "compiler/compile.hpp"

namespace winesap {

using Buffers = std::vector<std::shared_ptr<Buffer>>;

/// A compiled computation. Its kernels are made when they are first needed.
class Plan {
 public:
  Plan(const compiler::Computation& computation, Device device, Tier tier, bool fuse);

  const compiler::Program& program() const { return *program_; }
  Executable& executable();

  /// Starts a run, and returns the buffer of each output.
  Buffers run(Buffers inputs);

 private:
  void start(std::span<const Placement> placements);
  void run_guarded(const Buffers& buffers);

  Backend& backend_;
  Tier tier_;
  std::shared_ptr<const compiler::Program> program_;
  std::unique_ptr<Executable> executable_;
};

/// Throws TypeError if the device has no such dtype.
void require_dtype(const Backend& backend, DType dtype);

/// Waits for the device, and throws IndexError if work since the last call met a bad index.
void throw_index_errors(Backend& backend);

}  // namespace winesap
