/// The work that PyTorch has asked for and that has not started.
///
/// An op only appends a few numbers here. The graph is built when the tape is flushed, and not even
/// then if a tape with the same structure has come before, as it does in a training loop.
#pragma once

#include "recent_tapes.hpp"
#include "recipes.hpp"
#include "runner.hpp"
#include "setup_work.hpp"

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

/// Where the keys of random ops come from.
struct RandomState {
  std::uint64_t seed = 0;
  /// How many ops have drawn since the seed was set.
  std::uint64_t draws = 0;
};

class Tape {
 public:
  struct Hooks {
    /// Gives the id of the device behind PyTorch's.
    nb::object home;
    /// Builds the graph of a tape. See winesap/torch/_device/replay.py.
    nb::object replay;
    nb::object is_grad_enabled;
    /// Gives the parameters that optimizers train.
    nb::object weights;
  };

  explicit Tape(Hooks hooks) : hooks_(std::move(hooks)) {}

  /// Needs the graph lock. `fresh` has a new cell for each result that is a tensor.
  void record(const std::shared_ptr<const Instruction>& instruction, const Operands& operands,
              std::span<const std::shared_ptr<Cell>> fresh);
  /// How many times that has been called.
  std::uint64_t recorded() const { return recorded_; }

  /// The others take the lock, and most must not be called with it, since they may call back.
  void cut_if_long() {
    // `pending_` changes only with the GIL, so it may be read here without the lock.
    if (pending_.weight() > kLongestWeight || pending_.earlier_backward_end.weight > long_weight)
      cut_long_tape();
  }
  /// The writes from here to the next flush are skipped together, or not at all. `conclude` is then
  /// told whether they were, and whether the optimizer had finished.
  void begin_update(const nb::list& gradients, nb::object conclude);
  /// The tape keeps its inputs alive, so it may not wait while they pile up.
  void note_upload(std::uint64_t size_bytes);
  /// Starts the work whose results are still wanted, and does not wait for it.
  void flush(bool ends_update = false) { flush_for(nullptr, ends_update); }
  /// As `flush`, and the last op runs even if nobody wants its result, since it is being timed.
  void flush_with_last();
  /// The present array of the cell. Its work is started.
  Tensor contents(const Cell& cell);
  /// The two halves of `contents`, for a read between them. The first also says whether it has left
  /// other work on the tape. The second starts that, unless it belongs to a step in progress.
  std::pair<Tensor, bool> start_work_for(const Cell& cell);
  void start_finished_work();

  /// All that decides how later steps are cut and compiled, and so how they round.
  using History =
      std::tuple<Jit::Saved, std::int64_t, bool, std::string, RecentTapes::Saved, Integers>;
  History save_history();
  void load_history(const History& history);
  /// Forgets the device, and all that was learnt about it.
  void reset();

  /// Between these two, all ops of this thread are the parts of one. Pairs may nest.
  void enter_composite();
  static void leave_composite();

  Runner& runner();
  Device home() { return runner().device(); }
  /// Changes with each `reset`.
  std::int64_t generation() const { return generation_; }

  /// Has this thread draw from `state`, or from `random` if that is null. Gives the earlier choice.
  static RandomState* draw_from(RandomState* state);
  std::uint64_t next_random_key();

  RandomState random;
  /// Whether a backward pass has come since the last report of a bad index.
  bool has_differentiated = false;
  /// How many steps the optimizer that steps next has taken, counted up to `kUsualStep`.
  std::int64_t steps = 0;
  /// From the loading of its history to the end of its next step.
  bool is_resuming = false;
  /// Whether there has been training, here or in a run whose history was loaded.
  bool has_history = false;
  /// A tape this long is cut at the end of a backward pass if another follows with no update
  /// between, so that the cuts of a loop repeat even with no optimizer.
  std::int64_t long_weight = 2000;

 private:
  static constexpr std::int64_t kLongestWeight = 20000;
  static constexpr std::int64_t kUsualStep = 2;

  void cut_long_tape();
  void cut_at(std::size_t index);
  void flush_for(const Cell* read, bool ends_update);
  /// These need the lock. Those with a result give whether an update was skipped, if it may have
  /// been.
  Tensor run_all(const Cell* read);
  void run_all_but_step(std::optional<Slot> read, bool trains, const Weights& trained,
                        bool repeats);
  bool note_early_tape();
  void run_extra_work();
  Tensor run_first_step(Purpose purpose, const Weights& trained);
  /// As `run_pending`, but large results may be left as recipes.
  Tensor run_step(Purpose purpose);
  void run_first(const Selection& part, Purpose purpose);
  Tensor run_pending(Purpose purpose);
  void run_data_set(const Cell& cell);
  void add_result(Cell& cell);
  bool is_inferring();
  Weights weights() const;
  Jit::Phase phase() const;

  Hooks hooks_;
  Pending pending_;
  /// An empty tape with the room that an earlier one had.
  Pending spare_;
  Recipes recipes_;
  std::uint64_t uploaded_bytes_ = 0;
  std::unique_ptr<Runner> runner_;
  std::uint64_t recorded_ = 0;
  std::int64_t generation_ = 0;
  /// Whether nothing of the next step has run since the last one ended.
  bool follows_update_ = true;
  RecentTapes recent_;
  /// The sizes of the tensors that the first step has made and read in part. Later steps copy their
  /// batches from those apart from the tape, so a step that makes them again must do so too.
  Integers data_sizes_;
  /// How often a tape of each weight has come during the first step of a run or of a process.
  std::map<std::int64_t, std::int64_t> early_tapes_;
  Maker last_composite_ = kBlank;
};

}  // namespace winesap::python::pytorch
