/// Finds the fused kernel that can stand for an expression and some of those below it.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/group.hpp"
#include "cpu/kernels/kernels.hpp"

namespace winesap::cpu {

/// Over what a value is worked out.
enum class Reach : std::uint8_t { Once, EachRow, EachPoint };

/// What a routine does with one expression.
struct Usage {
  /// The expressions and folds that read it, and the stores that do.
  int readers = 0;
  int stores = 0;
  Reach reach = Reach::Once;
};

struct TreeMatch {
  ElementKernel kernel = nullptr;
  /// The expressions that the kernel works out, starting with the root.
  std::vector<compiler::ExpressionId> ops;
  std::vector<compiler::ExpressionId> operands;
  /// The ops, other than the root, whose values the kernel also gives.
  std::vector<compiler::ExpressionId> side_results;
};

/// `usages` has an entry for each of the group's expressions.
std::optional<TreeMatch> match_tree(const compiler::Group& group, const std::vector<Usage>& usages,
                                    compiler::ExpressionId root);

}  // namespace winesap::cpu
