/// A map that spreads each result of a matmul over a small window, as the gradient of a pooling
/// does, becomes several stores of the matmul.
#include <algorithm>
#include <optional>

#include "compiler/fuse/merging.hpp"

namespace winesap::compiler {
namespace {

/// A thread holds the loads for all the places of its windows at once.
constexpr std::int64_t kLargestWindow = 4;

/// The term `row / divisor % count * coefficient` of an index.
struct Digit {
  std::int64_t divisor = 1;
  std::int64_t count = 1;
  std::int64_t coefficient = 1;
};

std::optional<Digit> digit_of(const Term& term, const Index& row) {
  const Atom& atom = *term.atom;
  const std::int64_t count = atom.highest + 1;
  if (atom.kind == Atom::Kind::Axis) return std::nullopt;
  if (atom.numerator == row) {
    return Digit{atom.kind == Atom::Kind::Quotient ? atom.amount : Size(1), count,
                 term.coefficient};
  }
  if (atom.kind != Atom::Kind::Remainder || atom.numerator.is_constant()) return std::nullopt;
  const std::int64_t divisor = atom.numerator.terms()[0].atom->amount;
  if (!(atom.numerator == row / divisor)) return std::nullopt;
  return Digit{divisor, count, term.coefficient};
}

/// The digits of `index`, if they count through `elements` places exactly. Else none.
std::vector<Digit> counting_digits(const Index& index, const Index& row, std::int64_t elements) {
  std::vector<Digit> digits;
  for (const Term& term : index.terms()) {
    const std::optional<Digit> digit = digit_of(term, row);
    if (!digit) return {};
    digits.push_back(*digit);
  }
  std::ranges::sort(digits, {}, &Digit::coefficient);
  std::int64_t counted = 1;
  for (const Digit& digit : digits) {
    if (digit.coefficient != counted) return {};
    counted *= digit.count;
  }
  return index.constant() == 0 && counted == elements ? digits : std::vector<Digit>();
}

/// The rows, of `rows`, at which the digits spell `place`. None if the digits overlap.
std::vector<Index> rows_reading(std::vector<Digit> digits, std::int64_t rows, const Index& place) {
  std::ranges::sort(digits, {}, &Digit::divisor);
  digits.push_back({rows, 1, 1});
  std::vector<Index> found{0};
  std::int64_t covered = 1;
  for (const Digit& digit : digits) {
    if (digit.divisor % covered != 0) return {};
    const Index part = place / digit.coefficient % digit.count * digit.divisor;
    std::vector<Index> more;
    for (std::int64_t gap = 0; gap < digit.divisor; gap += covered) {
      for (const Index& row : found) more.push_back(row + part + gap);
    }
    found = std::move(more);
    covered = digit.divisor * digit.count;
  }
  return found;
}

/// The map's only load of the matmul's stores, if that is a plain one.
const Expression* only_link(const Group& matmul, const Group& map) {
  const auto is_link = [&](const Expression& load) {
    return store_behind(matmul, load) != nullptr;
  };
  if (std::ranges::count_if(map.expressions, is_link) != 1) return nullptr;
  const Expression& link = *std::ranges::find_if(map.expressions, is_link);
  return link.mask.empty() && link.operands.empty() ? &link : nullptr;
}

/// The map's rows that read the result at one point of the matmul.
std::vector<Index> window_rows(const GroupGraph& graph, const Group& matmul, const Group& map) {
  const std::int64_t results = matmul.batches * matmul.rows * matmul.columns;
  if (matmul.anchor != Anchor::Matmul || map.rows <= results || map.rows > kLargestWindow * results)
    return {};
  const Expression* link = only_link(matmul, map);
  if (link == nullptr || graph.buffers[link->buffer].elements != results) return {};
  const std::vector<Digit> digits = counting_digits(link->index, map.axis(kRow), results);
  if (digits.empty()) return {};
  return rows_reading(digits, map.rows, store_behind(matmul, *link)->index);
}

Group with_spread(Group matmul, const Group& map, const std::vector<Index>& rows) {
  std::vector<Store> added;
  for (const Index& row : rows) {
    Group placed = map;
    substitute_axes(placed, [&](int, std::int64_t) { return row; });
    const Group guest = adopt_expressions(matmul, std::move(placed), 0);
    added.insert(added.end(), guest.stores.begin(), guest.stores.end());
  }
  matmul.stores.insert(matmul.stores.end(), added.begin(), added.end());
  return matmul;
}

}  // namespace

void fold_spreads(GroupGraph& graph) {
  for (int guest = 0; guest < std::ssize(graph.groups); ++guest) {
    const Group& map = graph.groups[guest];
    if (map.anchor != Anchor::Map) continue;
    for (const int host : graph.predecessors[guest]) {
      const std::vector<Index> rows = window_rows(graph, graph.groups[host], map);
      if (rows.empty() || !can_run_next(graph, host, guest)) continue;
      Group both = with_spread(graph.groups[host], map, rows);
      if (!fit_one_kernel(both, {})) continue;
      graph.groups[host] = std::move(both);
      retire_guest(graph, host, guest);
      break;
    }
  }
}

}  // namespace winesap::compiler
