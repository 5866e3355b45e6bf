/// The training loop: epochs, progress, validation and early stopping around one compiled step.
#include <cmath>
#include <limits>

#include "nn/evaluator.hpp"
#include "platform/power.hpp"
#include "platform/stopwatch.hpp"
#include "platform/text.hpp"
#include "winesap/train.hpp"

namespace winesap::train {
namespace {

/// Each read drains the device's queue, so reads are rare.
constexpr double kSecondsBetweenReads = 0.25;

void check_options(const FitOptions& options, const optim::Optimizer& optimizer,
                   const data::Dataset& dataset) {
  if (options.epochs < 1 || options.steps.value_or(1) < 1 || options.patience.value_or(1) < 1) {
    throw UsageError("fit: epochs, steps and patience must each be 1 or more");
  }
  if ((options.patience || options.restore_best) && !options.validation) {
    throw UsageError("fit: patience and restore_best need validation data");
  }
  if (optimizer.lr().device() != dataset.device()) {
    throw UsageError(text("fit: the model is on {} and the data on {}; make both on one device",
                          optimizer.lr().device().id(), dataset.device().id()));
  }
}

class Trainer {
 public:
  Trainer(const nn::Layer& model, const optim::Optimizer& optimizer, const Loss& loss,
          const data::Dataset& dataset, const FitOptions& options)
      : options_(options),
        step_(optimizer, options.step),
        sweep_(dataset,
               {.batch_size = options.batch_size, .shuffled = options.shuffle, .augmented = true},
               [this, &model, &loss](const data::Batch& batch) {
                 const ModeScope mode(model, true);
                 Tensor output;
                 const Tensor value = step_([&] {
                   output = model(batch.inputs);
                   return batch_loss(loss, output, batch);
                 });
                 tally_.add(value, output, batch.targets);
                 return Tensors{};
               }),
        tally_(sweep_.batch_size(), dataset.device()) {
    if (options.validation)
      evaluator_.emplace(model, loss, *options.validation, options.validation_batch_size);
    const std::int64_t most_epochs = std::numeric_limits<std::int64_t>::max() / sweep_.step_count();
    state_.planned_steps =
        options.steps.value_or(std::min(options.epochs, most_epochs) * sweep_.step_count());
  }

  bool finished() const { return state_.steps == state_.planned_steps; }

  Progress run_epoch() {
    const Progress start = state_;
    ++state_.epoch;
    sweep_.restart(options_.seed, static_cast<std::uint64_t>(state_.epoch));
    tally_.reset();
    while (!sweep_.finished() && !finished()) {
      sweep_.next();
      ++state_.steps;
      if (stopwatch_.seconds() < next_read_seconds_) continue;
      read_metrics(start);
      if (options_.on_progress) options_.on_progress(state_);
      next_read_seconds_ = stopwatch_.seconds() + kSecondsBetweenReads;
    }
    read_metrics(start);

    Progress end = state_;
    if (evaluator_) end.validation = evaluator_->run();
    if (end.validation && !std::isfinite(end.validation->loss))
      diverge("the validation loss", end.validation->loss, end.steps);
    end.seconds = stopwatch_.seconds();
    return end;
  }

 private:
  void read_metrics(const Progress& epoch_start) {
    state_.train =
        tally_.read(static_cast<double>(state_.steps - epoch_start.steps), sweep_.samples_done());
    state_.samples = epoch_start.samples + sweep_.samples_done();
    state_.seconds = stopwatch_.seconds();
    if (!std::isfinite(state_.train.loss)) {
      diverge("the loss", state_.train.loss, epoch_start.steps + tally_.finite_batches() + 1);
    }
  }

  [[noreturn]] void diverge(std::string_view what, double loss, std::int64_t step) const {
    throw DivergenceError(
        text("{} became {} at step {}, in epoch {}; lower the learning rate, or look for NaN and "
             "huge values in the data",
             what, std::isnan(loss) ? "NaN" : "infinite", step, state_.epoch));
  }

  const FitOptions& options_;
  Step step_;
  data::Sweep sweep_;
  Tally tally_;
  std::optional<Evaluator> evaluator_;
  Progress state_;
  Stopwatch stopwatch_;
  double next_read_seconds_ = kSecondsBetweenReads;
};

}  // namespace

std::vector<Progress> fit(const nn::Layer& model, const optim::Optimizer& optimizer,
                          const Loss& loss, const data::Dataset& dataset,
                          const FitOptions& options) {
  check_options(options, optimizer, dataset);
  const KeepAwake awake("Training a model with Winesap");
  Trainer trainer(model, optimizer, loss, dataset, options);
  std::vector<Progress> history;
  std::size_t best = 0;
  nn::StateDict best_state;
  while (!trainer.finished()) {
    history.push_back(trainer.run_epoch());
    const Progress& latest = history.back();
    if (latest.validation &&
        (history.size() == 1 || latest.validation->loss < history[best].validation->loss)) {
      best = history.size() - 1;
      if (options.restore_best) best_state = model.state_dict();
    }
    if (options.on_epoch) options.on_epoch(latest);
    if (options.patience && latest.epoch - history[best].epoch >= *options.patience) break;
  }
  if (options.restore_best) model.load_state_dict(best_state);
  return history;
}

}  // namespace winesap::train
