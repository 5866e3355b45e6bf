/// Saves a run when that is due, and brings it back.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "train/checkpoint_file.hpp"

namespace winesap::train {

/// All that a run changes.
struct RunState {
  const nn::Module& model;
  const optim::Optimizer& optimizer;
  /// Of the step, the metrics, the random generator and the caller.
  nn::NamedVariables variables;
  Place place = {};
  /// The model at its lowest validation loss, if that is to be restored.
  nn::StateDict best_model = {};
};

class Checkpointer {
 public:
  /// The arguments must outlive it. With no path among the options, it saves nothing.
  /// Among several ranks, it throws UsageError if they disagree on the run. So it does if the
  /// path cannot be written, or holds another kind of file.
  Checkpointer(const FitOptions& options, const data::Dataset& dataset, RunState& state);

  /// Loads the state, if the options ask for that and there is a file. Says whether it did.
  /// Either way, all ranks then have the state of rank 0.
  bool resume();

  /// Counted from the start of `fit`. Infinite if there are no checkpoints.
  double due_seconds() const { return due_seconds_; }
  /// `seconds` is the present time. A file that cannot be written gives only a warning, as the run
  /// is still whole. Throws DivergenceError for state that is NaN or infinite.
  void save(double seconds);

  /// A clause for an error's message, from its semicolon on. Empty if there are no checkpoints.
  std::string describe_last() const;

 private:
  bool load();
  bool follow_rank_zero(bool resumed);
  nn::StateDict collect() const;
  void restore(const nn::StateDict& tensors) const;
  void require_same_settings(const CheckpointHeader& stored) const;
  void require_usable_path() const;
  void require_finite_state() const;
  void follow_new_rate(double stored_first_lr) const;
  void schedule(double seconds, double writing_seconds);

  const CheckpointOptions& options_;
  const data::Dataset& training_data_;
  const std::optional<data::Dataset>& validation_data_;
  RunState& state_;
  Device device_;
  bool has_peers_;
  /// Of several ranks only the first does, as the others may be on other machines.
  bool owns_file_;
  CheckpointHeader header_;
  /// The model's tensors that began with values that are not finite, as a mask does.
  std::set<std::string> masks_;
  std::optional<std::int64_t> saved_steps_;
  double due_seconds_;
};

}  // namespace winesap::train
