/// Splits CSV text into records of cells, as RFC 4180 does, with any separator and line ending.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace winesap::data {

struct Record {
  std::int64_t line = 0;
  std::vector<std::string> cells;
  /// Why the record is malformed, or nothing. A wrong guess at the separator gives such records.
  std::string_view fault;

  std::size_t filled_cells() const;
};

class RecordReader {
 public:
  RecordReader(std::string_view content, char separator) : rest_(content), separator_(separator) {}

  /// Reads the next record that has something in it, reusing the memory of `record`.
  bool next(Record& record);

 private:
  void read_record(Record& record);
  std::string_view take_plain();
  void take_quoted(std::string& cell, Record& record);

  std::string_view rest_;
  char separator_;
  std::int64_t line_ = 1;
};

}  // namespace winesap::data
