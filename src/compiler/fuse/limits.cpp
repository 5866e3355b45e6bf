#include "compiler/fuse/limits.hpp"

#include <algorithm>

namespace winesap::compiler {
namespace {

int atom_count(const Index& index) {
  int count = 0;
  for (const Term& term : index.terms()) count += 1 + atom_count(term.atom->numerator);
  return count;
}

bool has_few_buffers(const Group& group, int most) {
  // Counting accesses needs no sorting, and nearly always settles it.
  auto accesses = std::ranges::count(group.expressions, Expression::Kind::Load, &Expression::kind);
  for (const std::vector<Store>* stores : group.store_lists()) accesses += std::ssize(*stores);
  return accesses <= most ||
         std::ssize(loaded_buffers(group)) + std::ssize(stored_buffers(group)) <= most;
}

}  // namespace

bool fits_one_kernel(const KernelLimits& limits, const Group& group) {
  const auto has_short_indices = [&](const std::vector<Store>* stores) {
    return std::ranges::all_of(
        *stores, [&](const Store& store) { return atom_count(store.index) <= limits.index_atoms; });
  };
  return std::ssize(group.expressions) <= limits.expressions &&
         std::ssize(group.reductions) <= limits.reductions &&
         has_few_buffers(group, limits.buffers) &&
         std::ranges::all_of(group.store_lists(), has_short_indices);
}

}  // namespace winesap::compiler
