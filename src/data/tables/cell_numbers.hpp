/// The numbers in a table's cells: with a decimal point or comma, grouped digits, a currency or a
/// percent sign. A cell that could be read in two ways is never guessed at in silence.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/csv.hpp"

namespace winesap::data {

/// Whether the cell is empty or a mark such as "NA", "null" or "?".
bool is_missing(std::string_view cell);

/// The cell's finite value if `decimal_mark`, '.' or ',', is the one in use.
std::optional<double> parse_cell(std::string_view cell, char decimal_mark);

struct ColumnNumbers {
  /// NaN for a cell that is missing or is text.
  std::vector<double> values;
  std::size_t number_count = 0;
  /// The rows whose cells are text.
  std::vector<std::size_t> text_rows;
};

class NumberReader {
 public:
  /// Learns the decimal mark from the cells that allow only one. `usual_mark` decides if none do.
  explicit NumberReader(const Table& table, std::optional<char> usual_mark = std::nullopt);

  /// The mark that the table uses, if that is known.
  std::optional<char> decimal_mark() const { return mark_; }
  /// Throws DataError if nothing tells whether a cell such as "1,234" has a decimal comma.
  ColumnNumbers read(const Column& column) const;

 private:
  char choose_mark(const Column& column) const;

  const Table& table_;
  std::optional<char> mark_;
};

}  // namespace winesap::data
