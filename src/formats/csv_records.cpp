#include "formats/csv_records.hpp"

#include <algorithm>

#include "support/strings.hpp"

namespace winesap::data {

std::size_t Record::filled_cells() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); }));
}

bool RecordReader::next(Record& record) {
  while (!rest_.empty()) {
    read_record(record);
    if (!record.fault.empty() || record.filled_cells() > 0) return true;
  }
  return false;
}

void RecordReader::read_record(Record& record) {
  constexpr std::size_t kMostCells = 1'000'000;
  record.line = line_;
  record.fault = {};
  std::size_t count = 0;
  do {
    if (count == kMostCells) {
      record.fault = "it has more than 1000000 cells, the limit for a row";
      rest_ = {};
      break;
    }
    if (count == record.cells.size()) record.cells.emplace_back();
    std::string& cell = record.cells[count++];
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (rest_.starts_with('"')) {
      take_quoted(cell, record);
    } else {
      cell = trim(take_plain());
    }
  } while (remove_prefix(rest_, {&separator_, 1}));
  record.cells.resize(count);
  remove_prefix(rest_, "\r");
  remove_prefix(rest_, "\n");
  ++line_;
}

std::string_view RecordReader::take_plain() {
  std::size_t length = 0;
  while (length < rest_.size() && rest_[length] != separator_ && rest_[length] != '\n' &&
         rest_[length] != '\r')
    ++length;
  const std::string_view cell = rest_.substr(0, length);
  rest_.remove_prefix(length);
  return cell;
}

void RecordReader::take_quoted(std::string& cell, Record& record) {
  std::string unquoted;
  rest_.remove_prefix(1);
  while (true) {
    if (rest_.empty()) {
      record.fault = "a quote opens and never closes; is the file cut off?";
      return;
    }
    if (remove_prefix(rest_, "\r\n") || remove_prefix(rest_, "\r") || remove_prefix(rest_, "\n")) {
      unquoted += '\n';
      ++line_;
    } else if (remove_prefix(rest_, "\"\"")) {
      unquoted += '"';
    } else if (remove_prefix(rest_, "\"")) {
      break;
    } else {
      unquoted += rest_.front();
      rest_.remove_prefix(1);
    }
  }
  if (!trim(take_plain()).empty())
    record.fault = "text follows a closing quote; write a quote within a cell as two";
  cell = trim(unquoted);
}

}  // namespace winesap::data
