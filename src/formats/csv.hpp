/// CSV files as people and spreadsheets save them, read into columns of text.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace winesap::data {

class Column {
 public:
  explicit Column(std::string name) : name_(std::move(name)) {}

  /// Empty if the header has no name here.
  const std::string& name() const { return name_; }
  std::size_t size() const { return bounds_.size() - 1; }
  /// Unquoted, and without blanks at its ends.
  std::string_view operator[](std::size_t row) const {
    return {cells_.data() + bounds_[row], bounds_[row + 1] - bounds_[row]};
  }

  void append(std::string_view cell) {
    cells_ += cell;
    bounds_.push_back(static_cast<std::uint32_t>(cells_.size()));
  }

 private:
  std::string name_;
  std::string cells_;
  std::vector<std::uint32_t> bounds_{0};
};

struct Table {
  std::string path;
  char separator = ',';
  std::vector<Column> columns;
  /// The line of the file on which each row starts, from 1.
  std::vector<std::int64_t> lines;
  /// The position of each column, under its name in lower case.
  std::multimap<std::string, std::size_t> positions;

  std::size_t size() const { return lines.size(); }
  /// The column of this name, or failing that of this name in another letter case.
  /// Throws DataError, listing the names, unless there is exactly one.
  const Column& column(const std::string& name) const;
  /// The names for a message: quoted, and cut short in the middle if there are many.
  std::string list_names() const;
  /// Such as `sales.csv, line 7, column "price"`.
  std::string place(const Column& column, std::size_t row) const;
};

/// Finds the separator and the header, and passes over titles and empty rows. A line that holds
/// `known_name` is taken for the header. Throws DataError, with the line, for what is malformed.
Table parse_csv(std::string_view content, const std::string& path,
                const std::string& known_name = {});
/// The file may be compressed with gzip.
Table read_csv(const std::string& path, const std::string& known_name = {});

/// A cell as it must be written in a comma-separated file. One that a spreadsheet would run as a
/// formula gets an apostrophe before it.
std::string quote_csv(std::string_view cell);

}  // namespace winesap::data
