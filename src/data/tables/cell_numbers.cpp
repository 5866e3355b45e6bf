#include "data/tables/cell_numbers.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>

#include "support/numbers.hpp"
#include "support/strings.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool is_one_of(std::string_view cell, std::initializer_list<std::string_view> marks) {
  return cell.size() <= 8 && std::ranges::count(marks, std::string_view(lowercase(cell))) > 0;
}

/// Among numbers, some words that could otherwise be categories also mean that there is no value.
bool is_missing_number(std::string_view cell) {
  return is_missing(cell) ||
         is_one_of(cell, {"none", "nil", "missing", "-", "--", ".", "\u2013", "\u2014"});
}

bool take_minus(std::string_view& cell) {
  return remove_prefix(cell, "-") || remove_prefix(cell, "\u2212");
}

/// Drops the marks between groups of three digits. Gives nothing if the groups are irregular.
std::optional<std::string> ungroup(std::string_view cell, char decimal_mark) {
  const auto leading_digits = [&] {
    return static_cast<std::size_t>(std::ranges::find_if_not(cell, is_digit) - cell.begin());
  };
  const std::size_t first_digits = leading_digits();
  std::string plain(cell.substr(0, first_digits));
  const bool may_group = first_digits >= 1 && first_digits <= 3 && cell.front() != '0';
  cell.remove_prefix(first_digits);
  for (const std::string_view mark :
       {decimal_mark == '.' ? "," : ".", " ", "'", "\u2019", "\u00A0", "\u202F"}) {
    if (!may_group || !cell.starts_with(mark)) continue;
    while (remove_prefix(cell, mark)) {
      if (leading_digits() != 3) return std::nullopt;
      plain += cell.substr(0, 3);
      cell.remove_prefix(3);
    }
    break;
  }
  return plain.append(cell);
}

std::optional<double> parse_formatted(std::string_view cell, char decimal_mark) {
  bool negative = cell.starts_with('(') && remove_suffix(cell, ")") && remove_prefix(cell, "(");
  negative = negative || take_minus(cell);
  for (const std::string_view currency : {"$", "\u20AC", "\u00A3", "\u00A5"}) {
    if (remove_prefix(cell, currency) || remove_suffix(cell, currency)) break;
  }
  const bool percent = remove_suffix(cell, "%");
  cell = trim(cell);
  negative = negative || take_minus(cell);
  if (cell.empty() || !(is_digit(cell.front()) || cell.front() == decimal_mark))
    return std::nullopt;

  const std::optional<std::string> plain = ungroup(cell, decimal_mark);
  const std::optional<double> value = plain ? parse_number(*plain, decimal_mark) : std::nullopt;
  if (!value) return std::nullopt;
  return (negative ? -*value : *value) / (percent ? 100 : 1);
}

/// What the cells of a column say about its decimal mark.
struct MarkEvidence {
  std::size_t only_point = 0;
  std::size_t only_comma = 0;
  /// A row that has another value under each mark.
  std::optional<std::size_t> ambiguous_row;
};

MarkEvidence weigh_marks(const Column& column) {
  MarkEvidence evidence;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (std::ranges::none_of(column[row],
                             [](char letter) { return letter == '.' || letter == ','; }))
      continue;
    const std::optional<double> with_point = parse_cell(column[row], '.');
    const std::optional<double> with_comma = parse_cell(column[row], ',');
    if (with_point && !with_comma) ++evidence.only_point;
    if (with_comma && !with_point) ++evidence.only_comma;
    if (with_point && with_comma && !evidence.ambiguous_row) evidence.ambiguous_row = row;
  }
  return evidence;
}

}  // namespace

bool is_missing(std::string_view cell) {
  if (cell.empty()) return true;
  return !is_digit(cell.front()) &&
         is_one_of(cell, {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n", "?"});
}

std::optional<double> parse_cell(std::string_view cell, char decimal_mark) {
  std::optional<double> value = parse_number(cell, decimal_mark);
  if (!value) value = parse_formatted(cell, decimal_mark);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

NumberReader::NumberReader(const Table& table, std::optional<char> usual_mark)
    : table_(table), mark_(usual_mark) {
  bool points = false;
  bool commas = false;
  for (const Column& column : table.columns) {
    const MarkEvidence evidence = weigh_marks(column);
    points = points || evidence.only_point > evidence.only_comma;
    commas = commas || evidence.only_comma > evidence.only_point;
  }
  if (points != commas) mark_ = points ? '.' : ',';
}

char NumberReader::choose_mark(const Column& column) const {
  const MarkEvidence evidence = weigh_marks(column);
  if (evidence.only_comma > evidence.only_point) return ',';
  if (evidence.only_point > 0 || !evidence.ambiguous_row) return '.';
  if (mark_) return *mark_;
  const std::string_view cell = column[*evidence.ambiguous_row];
  // Where commas are decimal marks, files are separated by semicolons.
  if (!contains(cell, ",") && table_.separator != ';') return '.';
  throw DataError(
      text("{}: \"{}\" may have a decimal mark or a thousands mark, and no other cell tells which; "
           "save the numbers without thousands marks, or with another count of decimals",
           table_.place(column, *evidence.ambiguous_row), cell));
}

ColumnNumbers NumberReader::read(const Column& column) const {
  const char mark = choose_mark(column);
  ColumnNumbers numbers;
  numbers.values.assign(column.size(), std::numeric_limits<double>::quiet_NaN());
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (const std::optional<double> value = parse_cell(column[row], mark)) {
      numbers.values[row] = *value;
      ++numbers.number_count;
    } else if (!is_missing_number(column[row])) {
      numbers.text_rows.push_back(row);
    }
  }
  return numbers;
}

}  // namespace winesap::data
