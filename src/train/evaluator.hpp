/// Evaluation that is compiled once and run after every epoch.
#pragma once

#include "data/sweep.hpp"
#include "train/tally.hpp"
#include "winesap/train.hpp"

namespace winesap::train {

void require_targets(const data::Batch& batch);
/// Puts a model in a mode while the scope lives.
class ModeScope {
 public:
  ModeScope(const nn::Module& model, bool training) : model_(model), previous_(model.training()) {
    if (training != previous_) model.train(training);
  }
  ~ModeScope() {
    if (model_.training() != previous_) model_.train(previous_);
  }
  ModeScope(const ModeScope&) = delete;
  ModeScope& operator=(const ModeScope&) = delete;

 private:
  const nn::Module& model_;
  bool previous_;
};

/// Applies `loss`. Throws UsageError if the batch has no targets, or the result is not one value.
Tensor batch_loss(const Loss& loss, const Tensor& output, const data::Batch& batch);

class Evaluator {
 public:
  /// The model and the loss must outlive it. If `sharded`, each rank takes a part of the samples.
  Evaluator(const nn::Layer& model, const Loss& loss, const data::Dataset& dataset,
            std::int64_t batch_size, bool sharded = false);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;

  /// Takes smaller batches from then on if these do not fit the memory budget.
  Metrics run();

 private:
  void use_batches_of(std::int64_t batch_size);
  Metrics run_own_part();

  data::Dataset dataset_;
  bool sharded_;
  data::Stretch own_;
  data::Sweep::Body body_;
  std::optional<data::Sweep> sweep_;
  std::optional<Tally> tally_;
};

}  // namespace winesap::train
