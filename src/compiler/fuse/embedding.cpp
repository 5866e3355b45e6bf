#include "compiler/fuse/embedding.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "compiler/fuse/fusion_cost.hpp"

namespace winesap::compiler {
namespace {

using Embeddings = std::vector<Embedding>;

/// The group with its rows and columns at these indices of another nest.
Group placed_at(Group group, const Index& row, const Index& column) {
  substitute_axes(group, [&](int axis_id, Size) { return axis_id == kRow ? row : column; });
  return group;
}

// Same nest: maps, or reductions, of equal extents. The sums in a norm's gradient are the common
// case. Small ones gain nothing, as they share a launch anyway.

bool is_large_sweep(const Group& group, const Target& target) {
  // Merged reductions may add in another order, so the choice would take a guard on the sizes.
  const bool may_merge = group.anchor == Anchor::Reduce && !target.rounds_as_if_fixed;
  return (group.anchor == Anchor::Map || may_merge) && !is_cached(target.costs, point_count(group));
}

Embeddings in_same_nest(const Group& producer, const Group& consumer, const Target& /*target*/) {
  const bool is_same_nest = producer.anchor == consumer.anchor &&
                            is_same(producer.rows, consumer.rows) &&
                            is_same(producer.columns, consumer.columns);
  return is_same_nest ? Embeddings{{{consumer}}} : Embeddings();
}

// Epilogue broadcast: a map that repeats each result of a matmul over a small window, as the
// gradient of a pooling does, becomes several stores of the matmul.

/// The term `row / divisor % count * coefficient` of an index.
struct Digit {
  Size divisor = 1;
  Size count = 1;
  Size coefficient = 1;
};

std::optional<Digit> digit_of(const Term& term, const Index& row) {
  const Atom& atom = *term.atom;
  const Size count = atom.highest + 1;
  if (atom.kind == Atom::Kind::Axis) return std::nullopt;
  if (atom.numerator == row) {
    return Digit{atom.kind == Atom::Kind::Quotient ? atom.amount : Size(1), count,
                 term.coefficient};
  }
  if (atom.kind != Atom::Kind::Remainder || atom.numerator.is_constant()) return std::nullopt;
  const Size divisor = atom.numerator.terms()[0].atom->amount;
  if (!(atom.numerator == row / divisor)) return std::nullopt;
  return Digit{divisor, count, term.coefficient};
}

/// The digits of `index`, if they count through `elements` offsets exactly. Else none.
std::vector<Digit> counting_digits(const Index& index, const Index& row, Size elements) {
  std::vector<Digit> digits;
  for (const Term& term : index.terms()) {
    const std::optional<Digit> digit = digit_of(term, row);
    if (!digit) return {};
    digits.push_back(*digit);
  }
  std::ranges::sort(digits, {}, [](const Digit& digit) { return digit.coefficient.estimate(); });
  Size counted = 1;
  for (const Digit& digit : digits) {
    if (!is_same(digit.coefficient, counted)) return {};
    counted *= digit.count;
  }
  return is_same(index.constant(), 0) && is_same(counted, elements) ? digits : std::vector<Digit>();
}

/// The rows, of `rows`, at which the digits spell `offset`. None if the digits overlap, or leave
/// more than `most` rows or a varying number.
std::vector<Index> rows_reading(std::vector<Digit> digits, Size rows, const Index& offset,
                                int most) {
  std::ranges::sort(digits, {}, [](const Digit& digit) { return digit.divisor.estimate(); });
  digits.push_back({rows, 1, 1});
  std::vector<Index> found{0};
  Size covered = 1;
  for (const Digit& digit : digits) {
    const std::int64_t repeats = digit.divisor.estimate() / covered.estimate();
    if (!is_same(digit.divisor, covered * repeats) || std::ssize(found) * repeats > most) return {};
    const Index part = offset / digit.coefficient % digit.count * digit.divisor;
    std::vector<Index> more;
    for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
      for (const Index& row : found) more.push_back(row + part + Index(covered * repeat));
    }
    found = std::move(more);
    covered = digit.divisor * digit.count;
  }
  return found;
}

Embeddings as_epilogue_broadcast(const Group& matmul, const Group& map, const Target& target) {
  const Size results = matmul.batches * matmul.rows * matmul.columns;
  const auto is_link = [&](const Expression& load) {
    return store_behind(matmul, load) != nullptr;
  };
  const auto link = std::ranges::find_if(map.expressions, is_link);
  if (map.rows.estimate() <= results.estimate() || link == map.expressions.end()) return {};
  const Store& store = *store_behind(matmul, *link);
  // After an earlier broadcast, one store no longer fills its buffer.
  if (std::ranges::count(matmul.stores, store.buffer, &Store::buffer) != 1) return {};
  const std::vector<Digit> digits = counting_digits(link->index, map.axis(kRow), results);
  if (digits.empty()) return {};

  Embedding embedding;
  for (const Index& row :
       rows_reading(digits, map.rows, store.index, target.costs.kernel.broadcast)) {
    Group& copy = embedding.copies.emplace_back(placed_at(map, row, 0));
    // The row was solved for from this, though the index algebra may not see that they are equal.
    copy.expressions[link - map.expressions.begin()].index = store.index;
  }
  return embedding.copies.empty() ? Embeddings() : Embeddings{std::move(embedding)};
}

// Epilogue reduction: a matmul has its operands and its results in registers, so it can sum them.
// A bias gradient sums an operand of the weight's gradient. The moments of a batch norm begin as
// sums over blocks of a convolution's results.

bool only_sums(const Group& group, const Target& /*target*/) {
  const auto is_sum = [&](const Reduction& reduction) {
    return reduction.combine == Op::Add &&
           group.expressions[reduction.value].dtype == DType::Float32;
  };
  return group.anchor == Anchor::Reduce && group.element_stores.empty() &&
         std::ranges::all_of(group.reductions, is_sum);
}

/// Whether the expression is zero, or false, wherever `bound` fails.
bool is_zero_outside(const Group& group, ExpressionId id, const Bound& bound) {
  const Expression& value = group.expressions[id];
  if (value.kind == Expression::Kind::Constant) return value.constant.as<double>() == 0;
  if (value.kind == Expression::Kind::Apply && value.op == Op::Where) {
    return is_zero_outside(group, value.operands[0], bound) &&
           is_zero_outside(group, value.operands[2], bound);
  }
  return std::ranges::count(value.mask, bound) > 0;
}

/// Whether the terms that a last, partial block has beyond the matmul's rows are all zero.
bool skips_missing_rows(const Group& matmul, const Group& reduce) {
  if (is_known_multiple(matmul.rows, reduce.columns)) return true;
  const Index row = reduce.axis(kRow) / matmul.columns * reduce.columns + reduce.axis(kColumn);
  return std::ranges::all_of(reduce.reductions, [&](const Reduction& reduction) {
    return is_zero_outside(reduce, reduction.value, {row, matmul.rows});
  });
}

Embeddings over_row_blocks(const Group& matmul, const Group& reduce) {
  // A block is a tile of the kernel, so its height must be fixed.
  const std::int64_t block = reduce.columns.estimate();
  if (!is_same(reduce.columns, block) || !is_same(matmul.batches, 1) ||
      !is_same(reduce.rows, divide_up(matmul.rows, Size(block)) * matmul.columns) ||
      !skips_missing_rows(matmul, reduce)) {
    return {};
  }
  const Index row = matmul.axis(kRow);
  return {{{placed_at(reduce, row / block * matmul.columns + matmul.axis(kColumn), row % block)},
           EpilogueReduction::RowBlocks,
           block}};
}

Embeddings over_k_axis(const Group& matmul, const Group& reduce) {
  if (reduce.reductions.size() != 1 || !is_same(reduce.columns, matmul.inner)) return {};
  Embeddings found;
  for (const int outer : {kRow, kColumn}) {
    if (!is_same(reduce.rows, matmul.batches * matmul.extent(outer))) continue;
    const Index row = matmul.axis(kBatch) * matmul.extent(outer) + matmul.axis(outer);
    found.push_back({{placed_at(reduce, row, matmul.axis(kInner))},
                     outer == kRow ? EpilogueReduction::Left : EpilogueReduction::Right});
  }
  return found;
}

Embeddings as_epilogue_reduction(const Group& matmul, const Group& reduce, const Target& target) {
  const bool reads_results = std::ranges::any_of(reduce.expressions, [&](const Expression& load) {
    return store_behind(matmul, load) != nullptr;
  });
  if (reads_results) return over_row_blocks(matmul, reduce);
  const bool is_small = point_count(matmul).estimate() <= target.largest_summing_matmul;
  return is_small ? over_k_axis(matmul, reduce) : Embeddings();
}

// Reductions of one tensor are merged first, so that a matmul takes in all of them or none.
constexpr std::array kEmbeddingRules{
    EmbeddingRule{is_large_sweep, is_large_sweep, in_same_nest},
    EmbeddingRule{[](const Group& group, const Target& target) {
                    return target.has_epilogue_broadcast && group.anchor == Anchor::Matmul;
                  },
                  [](const Group& group, const Target&) { return group.anchor == Anchor::Map; },
                  as_epilogue_broadcast},
    EmbeddingRule{[](const Group& group, const Target& target) {
                    return target.affords_epilogue_reduction && group.anchor == Anchor::Matmul &&
                           group.epilogue_reduction == EpilogueReduction::None;
                  },
                  only_sums, as_epilogue_reduction},
};

}  // namespace

std::span<const EmbeddingRule> embedding_rules() { return kEmbeddingRules; }

void substitute_axes(Group& group, const std::function<Index(int, Size)>& replacement) {
  for (Expression& expression : group.expressions) {
    expression.index = expression.index.substitute(replacement);
    for (const Bound& bound : std::exchange(expression.mask, {}))
      restrict_mask(expression.mask, bound.index.substitute(replacement), bound.extent);
    if (expression.kind == Expression::Kind::InBounds && expression.mask.empty())
      expression = {.kind = Expression::Kind::Constant, .dtype = DType::Bool, .constant = true};
  }
  for (std::vector<Store>* stores : group.store_lists()) {
    for (Store& store : *stores) store.index = store.index.substitute(replacement);
  }
}

const Store* store_behind(const Group& group, const Expression& load) {
  if (load.kind != Expression::Kind::Load) return nullptr;
  for (const std::vector<Store>* stores : group.store_lists()) {
    for (const Store& store : *stores) {
      if (store.buffer == load.buffer) return &store;
    }
  }
  return nullptr;
}

}  // namespace winesap::compiler
