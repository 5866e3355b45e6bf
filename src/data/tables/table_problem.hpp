/// A table made ready for training: its task, its seeded split, and its rows as tensors.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/tables/table_encoding.hpp"
#include "winesap/data.hpp"

namespace winesap::data {

enum class Task : std::uint8_t { Classify, Regress };

struct Target {
  std::string name;
  /// Empty for a regression.
  std::vector<std::string> classes;
  /// A regression is trained on standardized values.
  Scaling scaling;

  Task task() const { return classes.empty() ? Task::Regress : Task::Classify; }
  std::int64_t outputs() const { return classes.empty() ? 1 : std::ssize(classes); }
};

struct TableProblem {
  TableEncoding encoding;
  Target target;
  /// For all rows of the table. A target is a class number or a standardized value.
  std::vector<float> inputs;
  std::vector<double> targets;
  /// The test rows decide nothing. The validation rows decide which weights are kept.
  RowList train_rows;
  RowList validation_rows;
  RowList test_rows;

  /// Copies these rows to the default device.
  Dataset dataset(const RowList& rows) const;
  /// On the test rows: the accuracy of the commonest training class, or the mean squared error of
  /// the training mean, on the original scale.
  double baseline() const;
  /// Of a regression's test targets, on the original scale.
  double test_variance() const;
};

/// With no task given, text and a few whole numbers are classes, and other numbers are regressed.
TableProblem prepare_table(const Table& table, const std::string& target_name,
                           std::optional<Task> task, std::uint64_t seed, const Warn& warn);

}  // namespace winesap::data
