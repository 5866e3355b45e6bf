#include "compiler/fuse/recipe.hpp"

#include <algorithm>
#include <utility>

#include "graph/scalar.hpp"

namespace winesap::compiler {
namespace {

/// Whether the index counts through its axes as the digits of a number do, so that each axis can be
/// read off it.
bool spells_axes(const Index& index) {
  std::vector<Term> digits = index.terms();
  std::ranges::sort(digits, {}, [](const Term& term) { return term.coefficient.estimate(); });
  Size counted = 1;
  for (const Term& digit : digits) {
    if (digit.atom->kind != Atom::Kind::Axis || !is_same(digit.coefficient, counted)) return false;
    counted *= digit.atom->amount;
  }
  return is_same(index.constant(), 0);
}

/// What `own`, an index of the producer, is at the point where `stored` has the value `element`.
Index at_element(const Index& own, const Index& stored, const Index& element) {
  if (own.is_constant()) return own;
  if (own == stored) return element;
  return own.substitute([&](int axis_id, Size extent) {
    const auto digit = std::ranges::find(stored.terms(), axis_id,
                                         [](const Term& term) { return term.atom->axis_id; });
    return element / digit->coefficient % extent;
  });
}

bool follows_from(const Index& own, const Index& stored) {
  return own.is_constant() || own == stored ||
         ((own.axis_bits() & ~stored.axis_bits()) == 0 && spells_axes(stored));
}

/// Random bits take far longer to draw again than a mask of bytes takes to load. And the costs do
/// not see that a gather waits for its index, or that a masked load is no quicker where it reads
/// nothing.
bool can_repeat(const Expression& step, const Index& stored) {
  const bool is_gather = step.kind == Expression::Kind::Load && !step.operands.empty();
  return step.kind != Expression::Kind::Result && !is_gather && step.op != Op::RandomBits &&
         step.mask.empty() && follows_from(step.index, stored);
}

/// The store from which a recipe may load the value `id`, or null.
const Store* usable_store(const Group& producer, const Store* source, ExpressionId id) {
  if (source != nullptr && source->value == id) return source;
  if (producer.anchor != Anchor::Reduce || producer.element_stores.empty()) return nullptr;
  const auto store = std::ranges::find(producer.stores, id, &Store::value);
  return store == producer.stores.end() ? nullptr : &*store;
}

/// Whether a reduction loads the buffer only once its sums are finished, as a depthwise
/// convolution's gradient does for that of an activation.
bool loads_only_after_sums(const Group& group, BufferId id) {
  if (group.anchor != Anchor::Reduce || !group.element_stores.empty()) return false;
  std::vector<ExpressionId> terms;
  for (const Reduction& reduction : group.reductions) terms.push_back(reduction.value);
  return std::ranges::none_of(reachable_expressions(group, terms), [&](ExpressionId term) {
    return group.expressions[term].buffer == id;
  });
}

}  // namespace

std::optional<Recipe> Recipe::find(const Group& producer, const Store* source,
                                   const Store& derived) {
  if (producer.anchor >= Anchor::Scatter) return std::nullopt;
  if (source != nullptr && !(source->index == derived.index)) return std::nullopt;
  Recipe recipe(producer, derived);
  recipe.has_source_ = source != nullptr;
  for (std::vector<ExpressionId> open{derived.value}; !open.empty();) {
    const ExpressionId id = open.back();
    open.pop_back();
    if (recipe.steps_.contains(id)) continue;
    Expression step = producer.expressions[id];
    if (const Store* store = usable_store(producer, source, id)) {
      step = {.kind = Expression::Kind::Load,
              .dtype = step.dtype,
              .index = store->index,
              .buffer = store->buffer};
    }
    if (step.buffer == derived.buffer || !can_repeat(step, derived.index)) return std::nullopt;
    open.insert(open.end(), step.operands.begin(), step.operands.end());
    recipe.steps_.emplace(id, std::move(step));
  }
  if (source != nullptr && !recipe.steps_.contains(source->value)) return std::nullopt;
  return recipe;
}

std::vector<BufferId> Recipe::ingredients() const {
  std::vector<BufferId> ids;
  for (const auto& [id, step] : steps_) {
    if (step.kind == Expression::Kind::Load) ids.push_back(step.buffer);
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

ExpressionId Recipe::follow(Group& group, const Index& index, const Mask& mask) const {
  std::vector<ExpressionId> copies(producer_.expressions.size());
  for (const auto& [id, original] : steps_) {
    Expression step = original;
    for (ExpressionId& operand : step.operands) operand = copies[operand];
    step.index = at_element(step.index, derived_.index, index);
    if (step.kind == Expression::Kind::Load) step.mask = mask;
    copies[id] = add_expression(group, std::move(step));
  }
  if (mask.empty()) return copies[derived_.value];
  using enum Expression::Kind;
  const DType dtype = producer_.expressions[derived_.value].dtype;
  const ExpressionId inside =
      add_expression(group, {.kind = InBounds, .dtype = DType::Bool, .mask = mask});
  const ExpressionId zero = add_expression(
      group, {.kind = Constant, .dtype = dtype, .constant = convert_scalar(0, dtype)});
  return add_expression(group, {.kind = Apply,
                                .dtype = dtype,
                                .operands = {inside, copies[derived_.value], zero},
                                .op = Op::Where});
}

void Recipe::replace_loads(Group& consumer) const {
  std::vector<ExpressionId> new_ids;
  for (Expression& expression : std::exchange(consumer.expressions, {})) {
    for (ExpressionId& operand : expression.operands) operand = new_ids[operand];
    new_ids.push_back(expression.buffer == derived_.buffer
                          ? follow(consumer, expression.index, expression.mask)
                          : add_expression(consumer, std::move(expression)));
  }
  for (ExpressionId* root : expression_roots(consumer)) *root = new_ids[*root];
}

bool reads_once(const Group& consumer, BufferId id, const ProgramBuffer& buffer) {
  if (consumer.anchor >= Anchor::Scatter) return false;
  const Size points = consumer.batches * consumer.rows *
                      (loads_only_after_sums(consumer, id) ? Size(1) : consumer.columns);
  // The parts of a split sum are padded.
  const bool may_pad = consumer.anchor == Anchor::Reduce;
  const std::int64_t elements = buffer.elements.estimate();
  if (points.estimate() > elements + (may_pad ? elements / 2 : 0)) return false;
  return std::ranges::none_of(consumer.expressions, [&](const Expression& load) {
    return load.buffer == id && ((!load.mask.empty() && !may_pad) || !load.operands.empty() ||
                                 load.index.depends_on(kInner));
  });
}

}  // namespace winesap::compiler
