/// How a table's columns become a model's inputs. `train` learns it, and `predict` applies it
/// again.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "data/tables/cell_numbers.hpp"
#include "formats/csv.hpp"

namespace winesap::data {

using RowList = std::vector<std::size_t>;
using Warn = std::function<void(const std::string&)>;

/// Maps numbers to a mean of 0 and a deviation of 1.
struct Scaling {
  double mean = 0;
  double deviation = 1;

  /// Over the given rows, passing over NaN. A constant keeps the deviation 1.
  static Scaling of(const std::vector<double>& values, const RowList& rows);
  double standardize(double value) const { return (value - mean) / deviation; }
  double restore(double standardized) const { return standardized * deviation + mean; }
};

/// A column of numbers is one standardized input, and a missing number counts as the mean.
/// A column of text is an input for each category, and any other text sets none of them.
struct Feature {
  std::string name;
  Scaling scaling;
  /// Empty for numbers. The category "" stands for a missing value.
  std::vector<std::string> categories;

  std::int64_t width() const { return categories.empty() ? 1 : std::ssize(categories); }
};

struct TableEncoding {
  std::vector<Feature> features;
  /// That of the training file, for cells that a later file leaves ambiguous.
  std::optional<char> decimal_mark;

  std::int64_t width() const;
};

/// Chooses the features among the columns other than `target`, and learns their statistics from
/// `rows` alone. Warns of each column that it leaves out, such as IDs.
TableEncoding learn_encoding(const Table& table, const NumberReader& reader, const Column& target,
                             const RowList& rows, const Warn& warn);

/// The inputs of all rows, row by row. Columns are found by name, and others are ignored.
std::vector<float> encode(const Table& table, const TableEncoding& encoding, const Warn& warn);

/// Throws DataError, naming the line and the cell, if the column holds text.
void require_numbers(const Table& table, const Column& column, const ColumnNumbers& numbers,
                     std::string_view fix);

}  // namespace winesap::data
