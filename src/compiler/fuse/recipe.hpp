/// How an element that a group stores can be computed again in another group, from what the first
/// loads and from its other stores.
#pragma once

#include <map>
#include <optional>

#include "compiler/ir/program.hpp"

namespace winesap::compiler {

/// It refers to the producer, which must not change while it lives.
class Recipe {
 public:
  /// `source` is another store to the same index, or null. The recipe may load that, and what a
  /// reduction stores for each row. None if it would need more of the anchor's results.
  static std::optional<Recipe> find(const Group& producer, const Store* source,
                                    const Store& derived);

  BufferId derived() const { return derived_.buffer; }
  /// Whether it is a function of its source alone, as an activation is.
  bool is_unary() const { return has_source_ && ingredients().size() == 1; }
  /// Sorted, with no repeats.
  std::vector<BufferId> ingredients() const;

  /// Adds the steps for the element at `index` to `group`, and gives its value. As with a load,
  /// that is zero where `mask` fails.
  ExpressionId follow(Group& group, const Index& index, const Mask& mask = {}) const;
  /// Puts the steps in place of each of the consumer's loads of the derived buffer.
  void replace_loads(Group& consumer) const;

 private:
  Recipe(const Group& producer, const Store& derived) : producer_(producer), derived_(derived) {}

  const Group& producer_;
  const Store& derived_;
  bool has_source_ = false;
  /// By their ids in the producer. A stored value has become a load.
  std::map<ExpressionId, Expression> steps_;
};

/// Whether each of the group's loads of `buffer` is made about once for each element, at a known
/// index.
bool reads_once(const Group& consumer, BufferId id, const ProgramBuffer& buffer);

}  // namespace winesap::compiler
