/// Running a program: finding memory for its buffers, starting it, and reporting its errors.
/// Everything here needs the graph lock.
#pragma once

#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "compiler/compile.hpp"

namespace winesap {

using Buffers = std::vector<std::shared_ptr<Buffer>>;

class Prelude;

/// A compiled computation. Its kernels are made when they are first needed.
class Plan {
 public:
  Plan(compiler::Computation computation, Device device, Tier tier, bool fuse);
  ~Plan();

  /// If there are loops, this is what follows the last of them.
  const compiler::Program& program() const { return *program_; }
  Executable& executable();

  /// Has the program recompute until it fits the budget beside `other_bytes` of other tensors.
  /// Throws MemoryError if it cannot.
  void make_room(std::uint64_t other_bytes);

  /// Starts a run, and returns the buffer of each output. It makes room if need be.
  Buffers run(Buffers inputs);
  /// Starts a run that writes its outputs to the given places. It must overwrite no input.
  void run_at(std::span<const Placement> inputs, std::span<const Placement> outputs);

  /// These count the loops too. With loops, the bytes are an upper bound.
  std::int64_t launch_count() const;
  std::uint64_t peak_bytes() const;
  /// What a run holds beside its inputs and its outputs.
  std::uint64_t scratch_bytes() const;
  std::string describe() const;

 private:
  void start(std::span<const Placement> placements);
  void run_guarded(const Buffers& buffers);

  Backend& backend_;
  Tier tier_;
  /// Null unless there are loops.
  std::unique_ptr<Prelude> prelude_;
  std::shared_ptr<const compiler::Program> program_;
  std::unique_ptr<Executable> executable_;
  std::uint64_t output_bytes_ = 0;
};

/// Throws TypeError if the device has no such dtype.
void require_dtype(const Backend& backend, DType dtype);

/// Waits for the device, and throws IndexError if work since the last call met a bad index.
void throw_index_errors(Backend& backend);

}  // namespace winesap
