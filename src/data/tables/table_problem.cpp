#include "data/tables/table_problem.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "support/shuffle.hpp"
#include "support/strings.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

constexpr std::size_t kFewestRows = 5;
constexpr std::size_t kMostGuessedClasses = 20;
constexpr std::size_t kMostClasses = 1000;

Task guess_task(const ColumnNumbers& numbers) {
  if (numbers.text_rows.size() * 4 > numbers.number_count) return Task::Classify;
  std::set<double> distinct;
  for (const double value : numbers.values) {
    if (std::isnan(value)) continue;
    distinct.insert(value);
    if (value != std::floor(value) || distinct.size() > kMostGuessedClasses) return Task::Regress;
  }
  return distinct.size() * 2 <= numbers.number_count ? Task::Classify : Task::Regress;
}

RowList rows_with_target(const Table& table, const Column& column, const ColumnNumbers& numbers,
                         const Warn& warn) {
  RowList rows;
  RowList left_out;
  for (std::size_t row = 0; row < table.size(); ++row) {
    const bool missing =
        numbers.text_rows.empty() ? std::isnan(numbers.values[row]) : is_missing(column[row]);
    (missing ? left_out : rows).push_back(row);
  }
  if (rows.size() < kFewestRows) {
    throw DataError(text("{} has {} rows with a value of \"{}\", and training needs at least {}",
                         table.path, rows.size(), column.name(), kFewestRows));
  }
  if (!left_out.empty()) {
    warn(text("{}: a row without a target is left out (rows like it: {})",
              table.place(column, left_out.front()), left_out.size()));
  }
  return rows;
}

/// A fifth is for the test, and a tenth of the rest for validation.
void split_rows(const RowList& rows, std::uint64_t seed, TableProblem& problem) {
  const std::size_t test_count = rows.size() / 5;
  const std::size_t validation_count = std::max<std::size_t>((rows.size() - test_count) / 10, 1);
  // Epochs shuffle with the streams from 1 up.
  const std::vector<std::int32_t> order = shuffled_indices(std::ssize(rows), seed, 0);
  for (std::size_t i = 0; i < order.size(); ++i) {
    RowList* part = &problem.train_rows;
    if (i < test_count + validation_count)
      part = i < test_count ? &problem.test_rows : &problem.validation_rows;
    part->push_back(rows[static_cast<std::size_t>(order[i])]);
  }
}

void check_classes(const Table& table, const Target& target, const Warn& warn) {
  if (target.classes.size() == 1) {
    throw DataError(text("{}: \"{}\" is \"{}\" in every row, so there is nothing to learn",
                         table.path, target.name, target.classes.front()));
  }
  if (target.classes.size() > kMostClasses) {
    throw DataError(
        text("{}: \"{}\" has {} different values, and there may be {} classes; is it the right "
             "--target, and is the task to regress?",
             table.path, target.name, target.classes.size(), kMostClasses));
  }
  std::map<std::string, std::string> spellings;
  for (const std::string& name : target.classes) {
    const auto [first, is_new] = spellings.emplace(lowercase(name), name);
    if (!is_new)
      warn(text("\"{}\" and \"{}\" differ only in letter case, and are two classes", first->second,
                name));
  }
}

/// Numbers are sorted and compared by value, so that "1" and "1.0" are one class.
void number_classes(const Column& column, const ColumnNumbers& numbers, const RowList& rows,
                    TableProblem& problem) {
  using Key = std::pair<double, std::string_view>;
  const bool numeric = numbers.text_rows.empty();
  const auto key_of = [&](std::size_t row) {
    return numeric ? Key(numbers.values[row], {}) : Key(0, column[row]);
  };
  std::map<Key, double> labels;
  for (const std::size_t row : rows) labels.emplace(key_of(row), 0);
  for (auto& [key, label] : labels) {
    label = static_cast<double>(problem.target.classes.size());
    problem.target.classes.push_back(numeric ? text("{}", key.first) : std::string(key.second));
  }
  for (const std::size_t row : rows) problem.targets[row] = labels.at(key_of(row));
}

}  // namespace

Dataset TableProblem::dataset(const RowList& rows) const {
  const std::int64_t width = encoding.width();
  std::vector<float> chosen_inputs;
  chosen_inputs.reserve(rows.size() * static_cast<std::size_t>(width));
  std::vector<float> values;
  std::vector<std::int32_t> labels;
  for (const std::size_t row : rows) {
    const auto first = inputs.begin() + static_cast<std::int64_t>(row) * width;
    chosen_inputs.insert(chosen_inputs.end(), first, first + width);
    if (target.task() == Task::Regress) {
      values.push_back(static_cast<float>(targets[row]));
    } else {
      labels.push_back(static_cast<std::int32_t>(targets[row]));
    }
  }
  return Dataset(
      Tensor::from(chosen_inputs, {std::ssize(rows), width}),
      labels.empty() ? Tensor::from(values, {std::ssize(rows), 1}) : Tensor::from(labels));
}

double TableProblem::baseline() const {
  double total = 0;
  if (target.task() == Task::Regress) {
    for (const std::size_t row : test_rows)
      total += std::pow(targets[row] * target.scaling.deviation, 2);
  } else {
    std::vector<std::size_t> counts(target.classes.size());
    for (const std::size_t row : train_rows) ++counts[static_cast<std::size_t>(targets[row])];
    const auto commonest = static_cast<double>(std::ranges::max_element(counts) - counts.begin());
    for (const std::size_t row : test_rows) total += targets[row] == commonest ? 1 : 0;
  }
  return total / static_cast<double>(test_rows.size());
}

double TableProblem::test_variance() const {
  const double mean = Scaling::of(targets, test_rows).mean;
  double total = 0;
  for (const std::size_t row : test_rows)
    total += std::pow((targets[row] - mean) * target.scaling.deviation, 2);
  return total / static_cast<double>(test_rows.size());
}

TableProblem prepare_table(const Table& table, const std::string& target_name,
                           std::optional<Task> task, std::uint64_t seed, const Warn& warn) {
  const Column& column = table.column(target_name);
  const NumberReader reader(table);
  const ColumnNumbers numbers = reader.read(column);
  const bool regress = task.value_or(guess_task(numbers)) == Task::Regress;
  if (regress) require_numbers(table, column, numbers, "correct the cell, or use --task classify");
  if (!task && numbers.text_rows.size() == 1 && numbers.number_count >= kFewestRows) {
    require_numbers(table, column, numbers,
                    "correct the cell, or use --task classify if it is a class");
  }

  TableProblem problem;
  problem.target.name = column.name();
  problem.targets.resize(table.size());
  const RowList rows = rows_with_target(table, column, numbers, warn);
  split_rows(rows, seed, problem);
  if (regress) {
    problem.target.scaling = Scaling::of(numbers.values, problem.train_rows);
    for (const std::size_t row : rows)
      problem.targets[row] = problem.target.scaling.standardize(numbers.values[row]);
  } else {
    number_classes(column, numbers, rows, problem);
    check_classes(table, problem.target, warn);
  }

  problem.encoding = learn_encoding(table, reader, column, problem.train_rows, warn);
  problem.inputs = encode(table, problem.encoding, warn);
  return problem;
}

}  // namespace winesap::data
