#include "backend/distinct_work.hpp"

#include <algorithm>
#include <bit>

#include "support/arithmetic.hpp"
#include "support/hash.hpp"

namespace winesap {
namespace {

using compiler::BufferId;
using compiler::Group;
using compiler::ProgramBuffer;

void visit_sizes(const compiler::Index& index, const std::function<void(Size)>& visit) {
  visit(index.constant());
  for (const compiler::Term& term : index.terms()) {
    visit(term.coefficient);
    visit(term.atom->amount);
    visit_sizes(term.atom->numerator, visit);
  }
}

/// It covers every size, so comparing two works with one hash leaves no guard.
std::uint64_t hash_of(const Work& work) {
  std::uint64_t hash = 0;
  const auto add_size = [&](Size size) {
    hash = mix_hash(hash, static_cast<std::uint64_t>(size.identity()));
  };
  for (const Group& group : work.groups) {
    for_each_size(group, add_size);
    for (const compiler::Expression& value : group.expressions) {
      hash = mix_hash(mix_hash(hash, static_cast<std::uint64_t>(value.op)),
                      std::bit_cast<std::uint64_t>(value.constant.as<double>()));
    }
  }
  for (const ProgramBuffer& buffer : work.buffers) add_size(buffer.elements);
  return hash;
}

bool are_equal(const Work& a, const Work& b) {
  const auto are_alike = [](const ProgramBuffer& x, const ProgramBuffer& y) {
    return x.dtype == y.dtype && is_same(x.elements, y.elements);
  };
  return a.groups == b.groups && std::ranges::equal(a.buffers, b.buffers, are_alike);
}

}  // namespace

void for_each_size(const Group& group, const std::function<void(Size)>& visit) {
  for (int axis = 0; axis < compiler::kAxisCount; ++axis) visit(group.extent(axis));
  visit(group.fallback.length);
  for (const compiler::Expression& expression : group.expressions) {
    visit_sizes(expression.index, visit);
    visit(expression.stride);
    for (const compiler::Bound& bound : expression.mask) {
      visit_sizes(bound.index, visit);
      visit(bound.extent);
    }
  }
  for (const std::vector<compiler::Store>* stores : group.store_lists()) {
    for (const compiler::Store& store : *stores) visit_sizes(store.index, visit);
  }
}

std::vector<BufferId> DistinctWork::number_buffers(std::span<const Group> groups) {
  std::vector<BufferId> used;
  const auto note = [&](BufferId id) {
    if (own_ids_[id] >= 0) return;
    own_ids_[id] = static_cast<BufferId>(used.size());
    used.push_back(id);
  };
  for (const Group& group : groups) {
    for (const compiler::Expression& load : group.expressions) {
      if (load.kind == compiler::Expression::Kind::Load) note(load.buffer);
    }
    for (const std::vector<compiler::Store>* stores : group.store_lists()) {
      for (const compiler::Store& store : *stores) note(store.buffer);
    }
  }
  return used;
}

DistinctWork::Use DistinctWork::add(std::span<const Group> groups) {
  Use use{works_.size(), number_buffers(groups)};
  Work work{{groups.begin(), groups.end()}, {}};
  for (Group& group : work.groups) rename_buffers(group, own_ids_);
  for (const BufferId id : use.buffers) {
    work.buffers.push_back({.dtype = buffers_[id].dtype, .elements = buffers_[id].elements});
    own_ids_[id] = -1;
  }
  const std::uint64_t hash = hash_of(work);
  const auto [first, end] = numbers_by_hash_.equal_range(hash);
  const auto known = std::find_if(
      first, end, [&](const auto& entry) { return are_equal(works_[entry.second], work); });
  if (known != end) {
    use.work = known->second;
  } else {
    numbers_by_hash_.emplace(hash, use.work);
    works_.push_back(std::move(work));
  }
  return use;
}

}  // namespace winesap
