/// The training loop. Gathering the batch, forward, backward, the update and the metrics are one
/// compiled step, and the host waits for the device only a few times a second.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "winesap/data.hpp"
#include "winesap/error.hpp"
#include "winesap/nn/module.hpp"
#include "winesap/optim.hpp"
#include "winesap/train/step.hpp"

namespace winesap::train {

/// The mean loss of a batch, from the model's output and the targets.
using Loss = std::function<Tensor(const Tensor& output, const Tensor& targets)>;

/// Training stopped because the loss, a weight or the optimizer's state became NaN or infinite.
class DivergenceError : public Error {
 public:
  using Error::Error;
};

/// Training ended early because `FitOptions::should_stop` said so.
class Stopped : public Error {
 public:
  using Error::Error;
};

struct Metrics {
  double loss = 0;
  /// Given when the targets are integer labels for the second axis of the output.
  std::optional<double> accuracy = std::nullopt;
};

/// The state of a run within an epoch, or at its end.
struct Progress {
  std::int64_t epoch = 0;  ///< From 1.
  /// These four count from the start of the run.
  std::int64_t steps = 0;
  std::int64_t planned_steps = 0;
  std::int64_t samples = 0;
  double seconds = 0;
  /// Over this epoch's steps so far, each from before its update. The loss is their mean.
  Metrics train;
  /// Given at the end of an epoch, if there is validation data.
  std::optional<Metrics> validation = std::nullopt;
};

/// A checkpoint holds the model, the optimizer, the default random generator and the place in the
/// data. A run that goes on from one ends with the same bits as an unbroken run.
struct CheckpointOptions {
  /// The file, which is replaced in one step: on a timer, at a stop and at the end. Without
  /// `resume`, an earlier run's checkpoint is renamed to PATH.old, and any other file is refused.
  std::string path = {};
  /// Goes on from the file, if it exists. The run's length and its learning rate may be new.
  bool resume = false;
  /// By default, often at first and then ever more rarely, at a hundredth of the time at most.
  std::optional<double> every_seconds = std::nullopt;
  /// The file serves only to survive a fault, so it is written on the timer alone.
  bool temporary = false;
  /// Other variables that the steps change, such as a moving average or a generator's state.
  nn::NamedVariables extra_state = {};
  /// A resume throws UsageError if one of these has changed, as it does for the data and the seed.
  std::map<std::string, std::string> settings = {};
};

struct FitOptions {
  std::int64_t epochs = 1;
  /// If given, the run takes this many steps, however many epochs that is.
  std::optional<std::int64_t> steps = std::nullopt;
  /// The last batch of an epoch may be shorter.
  std::int64_t batch_size = 32;
  bool shuffle = true;
  /// Decides the order of the samples, on every device and platform alike.
  std::uint64_t seed = 0;
  /// Precision, clipping, accumulation and a schedule. Validation runs in float32.
  StepOptions step = {};

  /// Evaluated after each epoch.
  std::optional<data::Dataset> validation = std::nullopt;
  std::int64_t validation_batch_size = 256;
  /// Stops after this many epochs in a row without a new lowest validation loss.
  std::optional<std::int64_t> patience = std::nullopt;
  /// Ends with the model as it was at the lowest validation loss. That takes a second copy of it.
  bool restore_best = false;

  CheckpointOptions checkpoint = {};
  /// Under `mpirun`, the ranks share each batch and each validation, and rank 0 alone touches the
  /// checkpoint. All of them get the same weights, metrics and callbacks.
  bool distributed = true;

  /// Called a few times a second.
  std::function<void(const Progress&)> on_progress = nullptr;
  /// Called after each epoch. It may change the learning rate.
  std::function<void(const Progress&)> on_epoch = nullptr;
  /// Called when a checkpoint has been loaded, with the ends of its epochs and its own state.
  std::function<void(const std::vector<Progress>&, const Progress&)> on_resume = nullptr;
  /// Asked a few times a second. If it holds, the run takes a checkpoint and throws Stopped.
  std::function<bool()> should_stop = nullptr;
};

/// Trains in training mode, and returns the state at the end of each epoch.
/// Throws DivergenceError, naming the step, within a moment of a loss that is not finite.
std::vector<Progress> fit(const nn::Layer& model, const optim::Optimizer& optimizer,
                          const Loss& loss, const data::Dataset& dataset,
                          const FitOptions& options = {});

/// The metrics over all samples, in evaluation mode. Batches have at most `batch_size` samples.
Metrics evaluate(const nn::Layer& model, const Loss& loss, const data::Dataset& dataset,
                 std::int64_t batch_size = 256);

/// The model's outputs for all samples, in their order, in evaluation mode.
Tensor predict(const nn::Layer& model, const data::Dataset& dataset, std::int64_t batch_size = 256);

}  // namespace winesap::train
