#include "formats/csv.hpp"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>

#include "formats/csv_records.hpp"
#include "formats/input_file.hpp"
#include "support/strings.hpp"
#include "support/text.hpp"
#include "support/unicode.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

/// The separator and the header are found within this many records.
constexpr std::size_t kSampleRecords = 100;
constexpr std::size_t kSniffedBytes = 4096;
constexpr std::uint64_t kLargestCsvBytes = std::numeric_limits<std::uint32_t>::max();

std::vector<Record> sample_records(std::string_view content, char separator) {
  RecordReader reader(content, separator);
  std::vector<Record> sample;
  for (Record record; sample.size() < kSampleRecords && reader.next(record);)
    sample.push_back(record);
  return sample;
}

struct CommonWidth {
  std::size_t cells = 1;
  std::size_t records = 0;
};

/// The commonest count of cells above one.
CommonWidth common_width(const std::vector<Record>& sample) {
  std::map<std::size_t, std::size_t> counts;
  for (const Record& record : sample) {
    if (record.fault.empty() && record.cells.size() > 1) ++counts[record.cells.size()];
  }
  CommonWidth common;
  for (const auto& [cells, records] : counts) {
    if (records >= common.records) common = {cells, records};
  }
  return common;
}

/// How many cells the middle record fills, when they are sorted by that.
std::size_t usual_filling(const std::vector<Record>& sample) {
  std::vector<std::size_t> counts{0};
  for (const Record& record : sample) counts.push_back(record.filled_cells());
  std::ranges::sort(counts);
  return counts[counts.size() / 2];
}

/// The first record that names the column and is as full as a row, or else the fullest that names
/// it. The others are titles, such as "Price, by region".
const Record* find_record_naming(const std::vector<Record>& sample, const std::string& name) {
  if (name.empty()) return nullptr;
  // A letter takes at most three times the bytes of its lower case.
  const auto matches = [wanted = fold_case(trim(name))](const std::string& cell) {
    return cell.size() <= 3 * wanted.size() && fold_case(cell) == wanted;
  };
  // A row ID often has no name.
  const std::size_t usual = usual_filling(sample);
  const auto is_full = [&](const Record& record) {
    return record.filled_cells() > 1 &&
           record.filled_cells() + (record.cells.front().empty() ? 1 : 0) >= usual;
  };
  const Record* fullest = nullptr;
  for (const Record& record : sample) {
    if (!record.fault.empty() || std::ranges::none_of(record.cells, matches)) continue;
    if (is_full(record)) return &record;
    if (fullest == nullptr || record.filled_cells() > fullest->filled_cells()) fullest = &record;
  }
  return fullest;
}

/// The one under which the known name is a cell, and then the most records are equally wide.
/// The comma loses ties, since it also occurs in numbers and in names.
char detect_separator(std::string_view content, const std::string& known_name) {
  char best = ';';
  std::pair<bool, std::size_t> best_score;
  for (const char separator : {';', '\t', '|', ','}) {
    const std::vector<Record> sample = sample_records(content, separator);
    const Record* header = find_record_naming(sample, known_name);
    const CommonWidth width = common_width(sample);
    // A lone name above split records is one column whose cells hold this mark.
    const bool splits_lone_column =
        header != nullptr && header->cells.size() == 1 && width.records > 0;
    const std::pair score(header != nullptr && !splits_lone_column, width.records);
    if (score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

/// Titles and notes above the header fill at most half of the columns.
Record find_header(const std::vector<Record>& sample, const std::string& known_name) {
  if (const Record* named = find_record_naming(sample, known_name)) return *named;
  std::size_t fullest = 0;
  for (const Record& record : sample) fullest = std::max(fullest, record.filled_cells());
  return *std::ranges::find_if(sample, [&](const Record& record) {
    return record.filled_cells() * 2 > fullest || fullest == 0;
  });
}

void require_text(std::string_view content, const std::string& path) {
  const std::string_view start = content.substr(0, kSniffedBytes);
  if (start.starts_with("PK\3\4")) {
    throw DataError(text("{} is a workbook or a zip archive; export the sheet as CSV", path));
  }
  if (start.find('\0') != std::string_view::npos) {
    throw DataError(
        text("{} is not UTF-8 text: it is UTF-16 or binary; save a table as \"CSV UTF-8\", and for "
             "images name their folder",
             path));
  }
}

void require_well_formed(const Record& record, const std::string& path) {
  if (!record.fault.empty())
    throw DataError(text("{}, line {}: {}", path, record.line, record.fault));
  for (const std::string& cell : record.cells) {
    const bool ascii = std::ranges::all_of(
        cell, [](char byte) { return static_cast<unsigned char>(byte) < 0x80; });
    if (!ascii && !is_utf8(cell)) {
      throw DataError(text("{}, line {}: the text is not UTF-8; save the file as \"CSV UTF-8\"",
                           path, record.line));
    }
  }
}

/// Separators at the end of a line are harmless, so empty cells there do not count.
void require_width(const Record& record, const Table& table, std::int64_t header_line) {
  const std::size_t width = table.columns.size();
  const auto is_empty = [](const std::string& cell) { return cell.empty(); };
  const bool too_short = record.cells.size() < width;
  if (!too_short &&
      std::all_of(record.cells.begin() + std::ssize(table.columns), record.cells.end(), is_empty))
    return;
  throw DataError(text("{}, line {}: {} cells where the header on line {} has {}; {}", table.path,
                       record.line, record.cells.size(), header_line, width,
                       too_short ? "is the file cut off, or is this line a note?"
                                 : "put a cell that holds the separator in quotes"));
}

/// Labels such as "-1", "+" and "-ve" can call nothing, and must stay as they are.
bool looks_like_formula(std::string_view cell) {
  if (cell.size() < 2) return false;
  if (cell.starts_with('=') || cell.starts_with('@')) return true;
  return (cell.starts_with('+') || cell.starts_with('-')) &&
         cell.find_first_of("(|!") != std::string_view::npos;
}

}  // namespace

const Column& Table::column(const std::string& name) const {
  std::vector<const Column*> found;
  const auto [first, last] = positions.equal_range(fold_case(trim(name)));
  for (auto entry = first; entry != last; ++entry) found.push_back(&columns[entry->second]);
  const auto exact = [&](const Column* candidate) { return candidate->name() == name; };
  if (std::ranges::any_of(found, exact)) std::erase_if(found, std::not_fn(exact));
  if (found.size() == 1) return *found.front();
  if (!found.empty())
    throw DataError(
        text("{} has {} columns named \"{}\"; rename all but one", path, found.size(), name));
  throw DataError(text("{} has no column \"{}\"; its header has {}", path, name, list_names()));
}

std::string Table::list_names() const {
  constexpr std::size_t kShownAtEachEnd = 6;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (i < kShownAtEachEnd || i + kShownAtEachEnd >= columns.size()) {
      names.push_back(text("\"{:.60}\"", columns[i].name()));
    } else if (i == kShownAtEachEnd) {
      names.emplace_back("...");
    }
  }
  return join(names);
}

std::string Table::place(const Column& column, std::size_t row) const {
  return text("{}, line {}, column \"{}\"", path, lines[row], column.name());
}

Table parse_csv(std::string_view content, const std::string& path, const std::string& known_name) {
  require_text(content, path);
  remove_prefix(content, "\uFEFF");
  Table table{path, detect_separator(content, known_name), {}, {}, {}};
  const std::vector<Record> sample = sample_records(content, table.separator);
  if (sample.empty()) throw DataError(text("{} is empty", path));

  Record header = find_header(sample, known_name);
  require_well_formed(header, path);
  while (header.cells.back().empty()) header.cells.pop_back();
  for (const std::string& name : header.cells) {
    table.positions.emplace(fold_case(name), table.columns.size());
    table.columns.emplace_back(name);
  }

  RecordReader reader(content, table.separator);
  for (Record record; reader.next(record);) {
    if (record.line <= header.line) continue;
    require_well_formed(record, path);
    require_width(record, table, header.line);
    // Files that were joined end to end repeat their header.
    if (std::equal(header.cells.begin(), header.cells.end(), record.cells.begin())) continue;
    for (std::size_t i = 0; i < table.columns.size(); ++i) table.columns[i].append(record.cells[i]);
    table.lines.push_back(record.line);
  }
  if (table.size() == 0)
    throw DataError(text("{} has a header on line {} and no rows below it", path, header.line));
  return table;
}

Table read_csv(const std::string& path, const std::string& known_name) {
  // A pipe can be read only once.
  if (std::error_code ignored; std::filesystem::is_regular_file(path, ignored))
    require_text(InputFile(path).read(kSniffedBytes), path);
  return parse_csv(read_file(path, kLargestCsvBytes), path, known_name);
}

std::string quote_csv(std::string_view cell) {
  const bool is_formula = looks_like_formula(trim(cell));
  // A spreadsheet may split at a semicolon or a tab too.
  if (!is_formula && cell.find_first_of(",;\t\"\r\n") == std::string_view::npos)
    return std::string(cell);
  std::string quoted = is_formula ? "\"'" : "\"";
  for (const char letter : cell) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

}  // namespace winesap::data
