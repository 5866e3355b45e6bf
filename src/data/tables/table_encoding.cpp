#include "data/tables/table_encoding.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include "support/strings.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

constexpr std::size_t kMostCategories = 256;
/// With no more values than this, a column is taken for a list of codes.
constexpr std::size_t kFewValues = 20;
constexpr std::string_view kFixTheCell = "correct the cell, or leave it empty";

std::string_view category_of(std::string_view cell) {
  return is_missing(cell) ? std::string_view() : cell;
}

std::size_t count_distinct(const Column& column) {
  std::unordered_set<std::string_view> seen;
  for (std::size_t row = 0; row < column.size(); ++row) seen.insert(category_of(column[row]));
  return seen.size();
}

bool is_named_like_id(const std::string& name) {
  const std::string lowered = lowercase(name);
  for (const std::string_view word :
       {"id", "index", "idx", "row", "key", "no", "no.", "nr", "number", "#", "unnamed: 0"}) {
    if (lowered == word) return true;
    for (const char* joint : {"_", " ", "-", "."}) {
      if (lowered.ends_with(joint + std::string(word))) return true;
    }
  }
  return name.ends_with("Id") || name.ends_with("ID") || lowered.starts_with("id_");
}

/// The sorted values, if each row has a whole number of its own, and otherwise none.
std::vector<double> unique_whole_numbers(const ColumnNumbers& numbers) {
  const auto is_whole = [](double value) { return value == std::floor(value); };
  if (!std::ranges::all_of(numbers.values, is_whole)) return {};
  std::vector<double> sorted = numbers.values;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end()) return {};
  return sorted;
}

std::optional<Feature> learn_numbers(const Column& column, const ColumnNumbers& numbers,
                                     const RowList& rows, const Warn& warn) {
  const std::vector<double> unique = unique_whole_numbers(numbers);
  if (!unique.empty() && is_named_like_id(column.name())) {
    warn(
        text("the column \"{}\" looks like an ID, with another number in each row, and is left out",
             column.name()));
    return std::nullopt;
  }
  if (!unique.empty() && unique.back() - unique.front() + 1 == static_cast<double>(unique.size())) {
    warn(text("the column \"{}\" counts up like an ID; it is used, so remove it if it is one",
              column.name()));
  }
  return Feature{column.name(), Scaling::of(numbers.values, rows), {}};
}

std::optional<Feature> learn_categories(const Column& column, const RowList& rows,
                                        const Warn& warn) {
  const std::size_t distinct = count_distinct(column);
  if (distinct == column.size() || (distinct > kFewValues && distinct * 2 > column.size())) {
    warn(
        text("the column \"{}\" looks like an ID or free text, with {} values in {} rows, and is "
             "left out",
             column.name(), distinct, column.size()));
    return std::nullopt;
  }

  // The order is that of frequency and then of first sight, so that spelling cannot change a run.
  std::map<std::string_view, std::size_t> counts;
  std::vector<std::string_view> seen;
  for (const std::size_t row : rows) {
    if (++counts[category_of(column[row])] == 1) seen.push_back(category_of(column[row]));
  }
  std::ranges::stable_sort(
      seen, [&](std::string_view a, std::string_view b) { return counts[a] > counts[b]; });
  if (seen.size() > kMostCategories) {
    warn(text("the column \"{}\" has {} categories, and only the commonest {} are told apart",
              column.name(), seen.size(), kMostCategories));
    seen.resize(kMostCategories);
  }
  return Feature{column.name(), {}, {seen.begin(), seen.end()}};
}

std::optional<Feature> learn_feature(const Table& table, const Column& column,
                                     const ColumnNumbers& numbers, const RowList& rows,
                                     const Warn& warn) {
  const std::size_t text_count = numbers.text_rows.size();
  if (numbers.number_count + text_count == 0) {
    if (!column.name().empty())
      warn(text("the column \"{}\" is empty, and is left out", column.name()));
    return std::nullopt;
  }
  if (column.name().empty()) {
    warn(text("column {} has no name, as a row ID often has none, and is left out",
              &column - table.columns.data() + 1));
    return std::nullopt;
  }
  if (text_count == 0) return learn_numbers(column, numbers, rows, warn);

  // A stray word among measurements is a slip. Among a few codes, as in 1, 2, 3+, it is a code.
  const bool mostly_numbers = numbers.number_count >= 4 * text_count;
  if (mostly_numbers && !is_named_like_id(column.name()) &&
      (text_count == 1 || count_distinct(column) > kFewValues)) {
    require_numbers(table, column, numbers, kFixTheCell);
  }
  if (numbers.number_count >= text_count) {
    const std::size_t row = numbers.text_rows.front();
    warn(text("{}: \"{:.60}\" is not a number, so the whole column is read as text",
              table.place(column, row), column[row]));
  }
  return learn_categories(column, rows, warn);
}

/// One feature's place in the inputs of each row.
struct Slots {
  float* first;
  std::size_t stride;
  float* operator[](std::size_t row) const { return first + row * stride; }
};

/// Returns how many cells were missing.
std::size_t encode_numbers(const Table& table, const Column& column, const ColumnNumbers& numbers,
                           const Scaling& scaling, Slots slots) {
  require_numbers(table, column, numbers, kFixTheCell);
  constexpr double kMostDeviations = 1e30;
  for (std::size_t row = 0; row < column.size(); ++row) {
    if (std::isnan(numbers.values[row])) continue;
    const double value = scaling.standardize(numbers.values[row]);
    if (std::isnan(value) || std::abs(value) > kMostDeviations) {
      throw DataError(text("{}: {} is too large to compute with; {}", table.place(column, row),
                           column[row], kFixTheCell));
    }
    *slots[row] = static_cast<float>(value);
  }
  return column.size() - numbers.number_count;
}

void encode_categories(const Table& table, const Column& column, const Feature& feature,
                       Slots slots, const Warn& warn) {
  std::map<std::string_view, std::size_t> positions;
  for (std::size_t i = 0; i < feature.categories.size(); ++i)
    positions.emplace(feature.categories[i], i);
  RowList unknown;
  for (std::size_t row = 0; row < column.size(); ++row) {
    const auto found = positions.find(category_of(column[row]));
    if (found == positions.end()) {
      unknown.push_back(row);
    } else {
      slots[row][found->second] = 1;
    }
  }
  if (unknown.empty()) return;
  warn(text(
      "{}: \"{:.60}\" is no category that the model knows, and counts as none (rows like it: {})",
      table.place(column, unknown.front()), column[unknown.front()], unknown.size()));
}

}  // namespace

Scaling Scaling::of(const std::vector<double>& values, const RowList& rows) {
  // Welford's sums, which give a constant column a deviation of exactly 0.
  double count = 0;
  double average = 0;
  double squares = 0;
  for (const std::size_t row : rows) {
    if (std::isnan(values[row])) continue;
    const double step = values[row] - average;
    average += step / ++count;
    squares += step * (values[row] - average);
  }
  return {average, squares > 0 ? std::sqrt(squares / count) : 1};
}

std::int64_t TableEncoding::width() const {
  std::int64_t total = 0;
  for (const Feature& feature : features) total += feature.width();
  return total;
}

void require_numbers(const Table& table, const Column& column, const ColumnNumbers& numbers,
                     std::string_view fix) {
  if (numbers.text_rows.empty()) return;
  const std::size_t row = numbers.text_rows.front();
  throw DataError(text("{}: \"{:.60}\" is not a finite number; {}", table.place(column, row),
                       column[row], fix));
}

TableEncoding learn_encoding(const Table& table, const NumberReader& reader, const Column& target,
                             const RowList& rows, const Warn& warn) {
  TableEncoding encoding{{}, reader.decimal_mark()};
  for (const Column& column : table.columns) {
    if (&column == &target) continue;
    std::optional<Feature> feature = learn_feature(table, column, reader.read(column), rows, warn);
    if (feature) encoding.features.push_back(std::move(*feature));
  }
  if (encoding.features.empty()) {
    throw DataError(text("{} has no column to predict \"{}\" from", table.path, target.name()));
  }
  return encoding;
}

std::vector<float> encode(const Table& table, const TableEncoding& encoding, const Warn& warn) {
  const NumberReader reader(table, encoding.decimal_mark);
  const auto width = static_cast<std::size_t>(encoding.width());
  std::vector<float> inputs(table.size() * width);
  Slots slots{inputs.data(), width};
  std::size_t missing = 0;
  for (const Feature& feature : encoding.features) {
    const Column& column = table.column(feature.name);
    if (feature.categories.empty()) {
      missing += encode_numbers(table, column, reader.read(column), feature.scaling, slots);
    } else {
      encode_categories(table, column, feature, slots, warn);
    }
    slots.first += feature.width();
  }
  if (missing > 0)
    warn(text("each missing number counts as its column's mean (cells like that: {})", missing));
  return inputs;
}

}  // namespace winesap::data
