/// The work that PyTorch has asked for and that has not started.
///
/// An op only appends a few numbers here. The graph is built when the tape is flushed, and not even
/// then if a tape with the same structure has come before, as it does in a training loop.
#pragma once

#include "instructions.hpp"
#include "jit.hpp"

namespace winesap::python::pytorch {

/// A tensor among the arguments of an op.
struct Access {
  Cell* cell;
  /// Whether it has each element of the cell once.
  bool covers;
};

/// What an instruction is given at one use.
struct Operands {
  std::span<const Access> tensors;
  std::span<const std::int64_t> integers;
  std::span<const double> numbers;
};

class Tape {
 public:
  struct Hooks {
    /// Gives the id of the device behind PyTorch's.
    nb::object home;
    /// Builds the graph of a tape. See winesap/torch/_device/replay.py.
    nb::object replay;
    /// Has the tape flushed when the present backward pass ends.
    nb::object flush_after_backward;
  };

  explicit Tape(Hooks hooks) : hooks_(std::move(hooks)) {}

  /// Needs the graph lock. `fresh` has a new cell for each result that is a tensor.
  void record(const std::shared_ptr<const Instruction>& instruction, const Operands& operands,
              std::span<const std::shared_ptr<Cell>> fresh);
  /// How many times that has been called.
  std::uint64_t recorded() const { return recorded_; }

  /// The others take the lock, and most must not be called with it, since they may call back.
  void cut_if_long();
  /// The writes from here to the next flush are skipped together, or not at all. `conclude` is then
  /// told whether they were, and whether the optimizer had finished.
  void begin_update(const nb::list& gradients, nb::object conclude);
  /// The tape keeps its inputs alive, so it may not wait while they pile up.
  void note_upload(std::uint64_t size_bytes);
  /// Starts the work whose results are still wanted, and does not wait for it.
  void flush(bool ends_update = false);
  /// The present array of the cell. Its work is started.
  Tensor contents(const Cell& cell);
  /// Forgets the device, and all that was learnt about it.
  void reset();

  /// Between these two, all ops of this thread are the parts of one. Pairs may nest.
  void enter_composite();
  static void leave_composite();

  Device home();
  /// Changes with each `reset`.
  std::int64_t generation() const { return generation_; }

  std::uint64_t seed = 0;
  /// How many ops have drawn since the seed was set.
  std::uint64_t draws = 0;
  /// Whether a backward pass has come since the last report of a bad index.
  bool has_differentiated = false;
  /// A tape this long is cut at the end of a backward pass, so that the cuts of a loop repeat even
  /// with no optimizer.
  std::int64_t long_weight = 2000;

 private:
  struct Pending {
    std::vector<Record> records;
    Tensors inputs;
    /// The cell of each input, and the cells that the work makes.
    std::vector<std::weak_ptr<Cell>> sources;
    std::vector<std::weak_ptr<Cell>> made;
    std::int64_t slot_count = 0;
    std::int64_t weight = 0;
    std::uint64_t uploaded_bytes = 0;
    bool is_cut_due = false;
    bool has_backward = false;
    nb::object conclude;
    std::size_t update_start = 0;
  };

  void take_input(Cell& cell);
  void append(const std::shared_ptr<const Instruction>& instruction, const Operands& operands,
              bool builds_result);
  std::int64_t new_slot();
  /// Gives whether an update was skipped, if it may have been.
  Tensor finish(Pending& work);
  Tensors run(LiveCode& code, const Integers& outputs, const std::vector<std::size_t>& donated,
              Jit::Compile compile);
  Jit::Compile when_to_compile(std::int64_t weight, const Pending& work);

  Hooks hooks_;
  Pending pending_;
  std::optional<Device> home_;
  std::unique_ptr<Jit> jit_;
  std::uint64_t recorded_ = 0;
  std::int64_t generation_ = 0;
  /// How many more tapes count as parts of a training step, unless another update comes.
  std::int64_t training_tapes_ = 0;
  Maker last_composite_ = kBlank;
};

}  // namespace winesap::python::pytorch
