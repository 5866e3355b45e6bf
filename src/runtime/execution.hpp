/// Running a program: finding memory for its buffers, and starting it.
/// Everything here needs the graph lock.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "backend/backend.hpp"
#include "compiler/compile.hpp"

namespace winesap {

using Buffers = std::vector<std::shared_ptr<Buffer>>;

class EarlyRead;
class ForkedPlan;
class PartitionedPlan;

/// A compiled computation. Its kernels are made when they are first needed.
class Plan {
 public:
  /// The computation has been lowered. `most_forks` bounds the depth of ForkedPlans, each of which
  /// doubles the work of compiling.
  Plan(compiler::Computation computation, Device device, Tier tier, bool fuse, int most_forks = 3);
  ~Plan();

  /// If there are cuts, this is what follows the last of them.
  const compiler::Program& program() const;
  bool overwrites(std::size_t input) const { return overwrites_[input] != 0; }
  Executable& executable();
  /// Has the device start on all the kernels that a run is sure to need, so that they compile side
  /// by side and not a program at a time.
  void prepare();

  /// Has the program recompute until it fits the budget beside `other_bytes` of other tensors.
  /// Throws MemoryError if it cannot.
  void make_room(std::uint64_t other_bytes);

  /// Has later runs take an arena that is large enough for the sizes that are bound now.
  void reserve_arena();

  /// Starts a run, and returns the buffer of each output that was given no place. It makes room if
  /// need be.
  Buffers run(Buffers inputs, std::span<const Placement> last_inputs = {},
              std::span<const Placement> first_outputs = {}, EarlyRead* early = nullptr);
  /// Starts a run that writes its outputs to the given places. It must overwrite no input.
  /// After `divide`, `on_started` is told each group as soon as its last launch has been started.
  void run_at(std::span<const Placement> inputs, std::span<const Placement> outputs,
              const std::function<void(std::size_t)>& on_started = nullptr);

  /// Takes the first outputs for groups of these sizes, and has `run_at` pause after each group.
  void divide(const std::vector<std::size_t>& group_sizes);
  std::size_t launches_until(std::size_t group) const;

  /// These count the loops too. With loops, the bytes are an upper bound.
  std::int64_t launch_count() const;
  std::uint64_t peak_bytes() const;
  /// What a run holds beside its inputs and its outputs.
  std::uint64_t scratch_bytes() const;
  std::string describe() const;

 private:
  /// Some consecutive launches of the program, on the same buffers.
  struct Part {
    std::shared_ptr<const compiler::Program> program;
    std::unique_ptr<Executable> executable = nullptr;
  };

  /// The program's sizes, for one binding of its symbols.
  struct Layout {
    std::uint64_t binding = 0;
    std::vector<std::uint64_t> offsets = {};
    std::uint64_t output_bytes = 0;
    /// The largest so far, so that the allocator can give the same memory to each run.
    std::uint64_t arena_bytes = 0;
  };

  const Layout& layout();
  /// Gives each buffer that has no place yet its own, by the last `layout`.
  void place_temporaries(std::span<Placement> placements, std::size_t input_count,
                         Buffer& arena) const;
  void require_room();
  void start(std::span<const Placement> placements);
  void start(const compiler::Program& program, Executable& ready,
             std::span<const Placement> placements);
  void start_for(EarlyRead& early, std::span<const Placement> placements);
  void run_guarded(std::span<const Placement> given);

  Backend& backend_;
  Tier tier_;
  /// For each input.
  std::vector<std::uint8_t> overwrites_;
  /// If there is one, it does all the work, and the members below are not used.
  std::unique_ptr<ForkedPlan> fork_;
  /// Null unless there are loops, branches or exchanges.
  std::unique_ptr<PartitionedPlan> stages_;
  std::shared_ptr<const compiler::Program> program_;
  std::unique_ptr<Executable> executable_;
  /// For each buffer, how many launches write it or come before one that does. Made on first use.
  std::vector<std::size_t> written_until_;
  /// Empty, or one for each group of `divide` and one for the rest.
  std::vector<Part> parts_;
  Layout layout_;
};

/// Throws TypeError if the device has no such dtype.
void require_dtype(const Backend& backend, DType dtype);

}  // namespace winesap
