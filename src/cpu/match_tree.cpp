#include "cpu/match_tree.hpp"

#include <algorithm>

namespace winesap::cpu {
namespace {

using compiler::ExpressionId;

class Matcher {
 public:
  Matcher(const compiler::Group& group, const std::vector<Usage>& usages, const FusedKernel& kernel)
      : group_(group), usages_(usages), kernel_(kernel) {}

  /// Extends `match` by the kernel's next subtree, if `id` has its form.
  bool extend(ExpressionId id, TreeMatch& match) const {
    const FusedKernel::Node& wanted = kernel_.tree[match.ops.size() + match.operands.size()];
    if (wanted.op == Op::Identity) {
      match.operands.push_back(id);
      return true;
    }
    const compiler::Expression& found = group_.expressions[id];
    if (found.kind != compiler::Expression::Kind::Apply || found.op != wanted.op) return false;
    if (group_.expressions[found.operands.back()].dtype != wanted.dtype) return false;
    if (!match.ops.empty() && !can_absorb(match.ops.front(), id, wanted)) return false;
    match.ops.push_back(id);
    if (wanted.is_side_result) match.side_results.push_back(id);

    const auto extend_by = [&](ExpressionId operand) { return extend(operand, match); };
    const TreeMatch before = match;
    if (std::all_of(found.operands.begin(), found.operands.end(), extend_by)) return true;
    match = before;
    const bool commutes = found.op == Op::Add || found.op == Op::Multiply;
    return commutes && extend_by(found.operands[1]) && extend_by(found.operands[0]);
  }

 private:
  bool can_absorb(ExpressionId root, ExpressionId id, const FusedKernel::Node& wanted) const {
    const Usage& usage = usages_[id];
    // A value with a smaller reach is cheaper by itself.
    if (usage.readers > 1 || usage.reach != usages_[root].reach) return false;
    return wanted.is_side_result ? usage.reach == Reach::EachPoint : usage.stores == 0;
  }

  const compiler::Group& group_;
  const std::vector<Usage>& usages_;
  const FusedKernel& kernel_;
};

}  // namespace

std::optional<TreeMatch> match_tree(const compiler::Group& group, const std::vector<Usage>& usages,
                                    ExpressionId root) {
  for (const FusedKernel& kernel : fused_kernels()) {
    TreeMatch match;
    match.kernel = kernel.run;
    if (Matcher(group, usages, kernel).extend(root, match)) return match;
  }
  return std::nullopt;
}

}  // namespace winesap::cpu
