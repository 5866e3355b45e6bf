/// How `train` trains: a recipe each for images, tables and text, and what they share.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/run_keeper.hpp"
#include "models/description.hpp"
#include "winesap/train.hpp"

namespace winesap::cli {

/// The arguments that have a default for each model, with those defaults filled in.
struct Settings {
  std::int64_t batch = 0;
  double learning_rate = 0;
  double weight_decay = 0;
  std::vector<std::string> augmentation = {};
};

struct TrainedModel {
  nn::Description description;
  nn::Sequential model;
  Settings settings;
  /// Of the run that gave the model.
  std::vector<train::Progress> history;
  /// What was evaluated after each epoch: "test" or "validation".
  std::string held_out;

  /// A regression's loss is the mean squared error on the original scale.
  train::Metrics test;
  /// For a table: the test accuracy of the commonest class, or the squared error of the mean.
  std::optional<double> baseline;
  std::optional<double> r_squared;
};

TrainedModel train_on_images(const TrainArguments& arguments, RunKeeper& keeper);
TrainedModel train_on_table(const TrainArguments& arguments, RunKeeper& keeper);
TrainedModel train_on_text(const TrainArguments& arguments, RunKeeper& keeper);

Settings choose_settings(const TrainArguments& arguments, std::int64_t samples);
nn::Architecture choose_architecture(const TrainArguments& arguments, Shape input_shape,
                                     std::int64_t outputs);
/// It must come before any data is put on a device.
Device open_training_device(const TrainArguments& arguments, const nn::Architecture& architecture,
                            std::int64_t samples);
train::Loss choose_loss(const nn::Description& description);
/// The seed's first weights, with nothing trained yet.
TrainedModel new_model(const TrainArguments& arguments, const nn::Description& description,
                       std::int64_t samples);
/// `options` holds the recipe's own length of run, which the arguments override.
void fit_model(const TrainArguments& arguments, const data::Dataset& samples,
               train::FitOptions options, TrainedModel& trained, RunKeeper& keeper);

}  // namespace winesap::cli
