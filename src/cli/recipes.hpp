/// How `train` trains: one recipe for images and one for tables.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "cli/description.hpp"
#include "winesap/train.hpp"

namespace winesap::cli {

struct TrainedModel {
  Description description;
  nn::Sequential model;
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

TrainedModel train_on_images(const TrainArguments& arguments);
TrainedModel train_on_table(const TrainArguments& arguments);

}  // namespace winesap::cli
