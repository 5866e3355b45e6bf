#include "runtime/partition.hpp"

#include <algorithm>

#include "backend/backend.hpp"
#include "compiler/lower/lower_graph.hpp"
#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "graph/subgraph.hpp"
#include "ops/lower_checks.hpp"
#include "ranks/launcher.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Tensor with_inputs(const Node& node, Tensors inputs, Shape shape) {
  return make_tensor({node.op, std::move(inputs), node.attributes, std::move(shape), node.dtype},
                     node.device);
}

/// The inputs in which the node is linear, all together, if `which` is among them.
std::vector<std::size_t> linear_inputs(const Node& node, std::size_t which) {
  if (!is_floating(node.dtype) || !is_floating(node.inputs[which].dtype())) return {};
  switch (node.op) {
    case Op::Identity:
    case Op::StopGradient:
    case Op::Depend:
    case Op::Cast:
    case Op::Negate:
    case Op::Multiply:
    case Op::Matmul:
    case Op::Reshape:
    case Op::Permute:
    case Op::Flip:
    case Op::Slice:
    case Op::Pad:
    case Op::ReduceSum: return {which};
    case Op::Add:
    case Op::Subtract: return {0, 1};
    case Op::Where: return {1, 2};
    case Op::Divide: return std::vector<std::size_t>(which == 0 ? 1 : 0, 0);
    default: return {};
  }
}

/// From the form of a row to that of its sequence with 1, and back with -1.
Partition::Form shift_axis(Partition::Form form, int shift) {
  if (form.split) form.split->axis += shift;
  if (form.split && form.split->axis < 0) form.split.reset();
  return form;
}

/// What computes the outputs of a node that ranks cannot share out as it is. A `cond` becomes a
/// selection, as every rank must take part in the exchanges of both branches.
Tensors opened(const Node& node) {
  if (node.op == Op::CustomVjp) return node.inputs;
  if (node.op == Op::Cond) return inline_as_select(cond_of(node), node.inputs);
  return compiler::decompose_for(composite_of(node), node.inputs,
                                 DeviceAccess::backend(node.device).target());
}

}  // namespace

void Partition::bind(const Tensor& original, Tensor held, Form form) {
  values_.emplace(&node_of(original), Value{std::move(form), std::move(held)});
}

void Partition::follow(const Tensors& roots) {
  const auto edges = [this](const Node& node) {
    const bool is_done = node.serial < first_serial_ || node.buffer || values_.contains(&node);
    return is_done ? Tensors() : node.inputs;
  };
  const auto has_value = [this](const Tensor& x) { return values_.contains(&node_of(x)); };
  for (const Tensor& tensor : reachable(roots, edges)) {
    const Node& node = node_of(tensor);
    if (std::ranges::none_of(edges(node), has_value)) continue;
    values_.emplace(&node, partition(node));
    originals_.push_back(tensor);
  }
}

Partition::Form Partition::form_of(const Tensor& original) const {
  const auto found = values_.find(&node_of(original));
  return found == values_.end() ? Form() : found->second.form;
}

Tensor Partition::whole(const Tensor& original) {
  const auto found = values_.find(&node_of(original));
  if (found == values_.end()) return original;
  Value& value = found->second;
  if (value.form.is_whole()) return value.held;
  if (!value.whole.defined()) value.whole = sum_over_ranks(addend(original));
  return value.whole;
}

Tensor Partition::addend(const Tensor& original) {
  const Form form = form_of(original);
  if (form.is_whole())
    return is_constant(original, 0) ? original : whole(original) / job_place().size;
  const Tensor& held = values_.at(&node_of(original)).held;
  return form.split ? pad_own_part(held, original.shape(), *form.split) : held;
}

Tensor Partition::part_or_whole(const Tensor& original) {
  return in_form(original, {form_of(original).split});
}

Tensor Partition::in_form(const Tensor& original, const Form& form) {
  if (!form.split) return form.is_addend ? addend(original) : whole(original);
  if (form_of(original).split == form.split) return values_.at(&node_of(original)).held;
  return part_of(whole(original), *form.split);
}

Tensor Partition::sum_over_ranks(const Tensor& addend, DType precision, int order) const {
  DType dtype = addend.dtype();
  if (size_bytes(dtype) < 4) dtype = is_floating(dtype) ? DType::Float32 : DType::Int32;
  if (precision == DType::BFloat16) dtype = precision;
  const Exchange attributes{Collective::Sum, 0, order, tag_};
  return astype(make_tensor({Op::Exchange, {astype(addend, dtype)}, attributes}), addend.dtype());
}

Tensor Partition::stack_over_ranks(const Tensor& own) const {
  const Shape ones(job_place().size, 1);
  return sum_over_ranks(
      pad_own_part(expand_dims(own, 0), joined({std::ssize(ones)}, own.shape()), {0, 1, ones}));
}

// As two halves in float32, the status travels in the gradients' bucket.
Tensor Partition::check_on_all_ranks(const Tensor& own_evidence, const Complaint& complaint) const {
  constexpr int kHalf = 1 << 16;
  // An empty part must wait for the same exchanges as the others, or the ranks fall out of step.
  const Tensor status =
      status_of(own_evidence.size() > 0 ? own_evidence : pad(flatten(own_evidence), {{0, 1}}));
  const auto of_all_ranks = [this](const Tensor& half) {
    return astype(stack_over_ranks(astype(half, DType::Float32)), DType::UInt32);
  };
  const Tensor high = of_all_ranks(bitwise_right_shift(status, 16));
  const Tensor low = of_all_ranks(status & (kHalf - 1));
  return make_tensor({Op::Check, {high * kHalf + low}, complaint, {}, DType::UInt32});
}

Tensor Partition::part_of(const Tensor& whole, const Split& split, int depth) {
  const auto [first, end] = parts_.equal_range(&node_of(whole));
  const auto known =
      std::find_if(first, end, [&](const auto& entry) { return entry.second.form.split == split; });
  if (known != end) return known->second.held;
  Tensor part = compute_part(whole, split, depth);
  parts_.emplace(&node_of(whole), Value{{split}, part, whole});
  return part;
}

// A bias or a dropout mask is computed at the size of the part, and fuses as it does on one
// process.
Tensor Partition::compute_part(const Tensor& whole, const Split& split, int depth) {
  constexpr int kDeepestRecursion = 64;
  const Node& node = node_of(whole);
  if (node.buffer || depth == kDeepestRecursion) return slice_own_part(whole, split);
  Tensors inputs = node.inputs;
  if (node.op == Op::Reshape) {
    const auto before = split_after_reshape(split, node.shape, inputs[0].shape());
    if (!before) return slice_own_part(whole, split);
    inputs[0] = part_of(inputs[0], *before, depth + 1);
  } else if (node.op == Op::Broadcast || fusion_of(node) == Fusion::Elementwise) {
    for (Tensor& input : inputs) {
      if (input.dim(split.axis) == whole.dim(split.axis)) input = part_of(input, split, depth + 1);
    }
  } else if (node.op != Op::Constant) {
    return slice_own_part(whole, split);
  }
  return with_inputs(node, std::move(inputs), own_shape(node.shape, split));
}

Partition::Value Partition::partition(const Node& node) {
  if (node.op == Op::Output) return outputs_.at(&producer_of(node))[output_index(node)];
  if (has_outputs(node.op)) {
    outputs_.emplace(&node, partition_outputs(node));
    return {};
  }
  if (node.op == Op::Check && form_of(node.inputs[0]).split)
    return {{}, check_on_all_ranks(part_or_whole(node.inputs[0]), node.get<Complaint>())};
  for (std::size_t which = 0; which < node.inputs.size(); ++which) {
    const std::optional<Split> split = form_of(node.inputs[which]).split;
    if (!split) continue;
    if (const auto rule = sharding_rule(node, which, *split)) return apply_rule(node, *rule);
    if (node.op != Op::Slice && node.op != Op::Gather) continue;
    // Only what is picked travels. Whichever rank holds an element gives it, and the others zero.
    Tensors inputs{addend(node.inputs[0])};
    if (node.op == Op::Gather) inputs.push_back(whole(node.inputs[1]));
    return {{.is_addend = true}, with_inputs(node, std::move(inputs), node.shape)};
  }
  return apply_to_whole(node);
}

Partition::Value Partition::apply_rule(const Node& node, const ShardingRule& rule) {
  Tensors inputs;
  for (std::size_t which = 0; which < node.inputs.size(); ++which)
    inputs.push_back(in_form(node.inputs[which], {rule.inputs[which]}));
  if (rule.output)
    return {{rule.output}, with_inputs(node, inputs, own_shape(node.shape, *rule.output))};
  // The base counts once. Every rank still reads it, as it may come from an exchange.
  if (node.op == Op::ScatterAdd && !is_constant(inputs[0], 0)) {
    const bool counts = job_place().rank == 0;
    inputs[0] = where(make_constant(counts, {}, DType::Bool, node.device), inputs[0], 0);
  }
  const Tensor own = with_inputs(node, inputs, node.shape);
  if (fusion_of(node) != Fusion::Reduce || node.op == Op::ReduceSum)
    return {{.is_addend = true}, own};
  // MPI's own maximum need not keep a NaN, so each rank reduces the results of all.
  return {{}, make_tensor({node.op, {stack_over_ranks(own)}, Axes{0}})};
}

// A linear node can come before the sum too. Then the parts of a gradient travel once, together.
Partition::Value Partition::apply_to_whole(const Node& node) {
  Tensors inputs;
  for (const Tensor& input : node.inputs) inputs.push_back(whole(input));
  const Tensor result = with_inputs(node, inputs, node.shape);
  for (std::size_t which = 0; which < inputs.size(); ++which) {
    const std::vector<std::size_t> linear = linear_inputs(node, which);
    if (!form_of(node.inputs[which]).is_addend || linear.empty()) continue;
    for (const std::size_t place : linear) inputs[place] = addend(node.inputs[place]);
    return {{.is_addend = true}, with_inputs(node, inputs, node.shape), result};
  }
  return {{}, result};
}

std::vector<Partition::Value> Partition::partition_outputs(const Node& node) {
  if (node.op == Op::Loop) return partition_loop(node);
  if (node.op == Op::Composite) {
    if (auto batched = partition_batched(node)) return *std::move(batched);
  }
  const Tensors outputs = opened(node);
  follow(outputs);
  std::vector<Value> values;
  for (const Tensor& output : outputs) {
    const auto found = values_.find(&node_of(output));
    values.push_back(found != values_.end() ? found->second : Value{{}, output});
  }
  return values;
}

std::optional<std::vector<Partition::Value>> Partition::partition_batched(const Node& node) {
  const auto is_split = [this](const Tensor& x) { return form_of(x).split.has_value(); };
  const auto first = std::ranges::find_if(node.inputs, is_split);
  const Form form = first == node.inputs.end() ? Form() : form_of(*first);
  if (form.split && !composite_of(node).is_batched_along(form.split->axis, node.inputs))
    return std::nullopt;
  const auto is_addend = [this](const Tensor& x) { return form_of(x).is_addend; };
  if (!form.split && std::ranges::any_of(node.inputs, is_addend)) return std::nullopt;
  Tensors inputs;
  for (const Tensor& x : node.inputs) inputs.push_back(in_form(x, x.ndim() > 0 ? form : Form()));
  std::vector<Value> values;
  for (Tensor& output : make_composite(node.get<std::shared_ptr<const Composite>>(), inputs))
    values.push_back({form, std::move(output)});
  return values;
}

// A carry that starts whole takes the form that the body gives it: a state that starts as zeros
// becomes split, and the gradient of a weight an addend. Splits go first, as they cause the others.
Partition Partition::partition_body(const Loop& loop, std::vector<Form>& forms) const {
  for (;;) {
    Partition body(0, tag_);
    for (std::size_t place = 0; place < forms.size(); ++place) {
      const Node& parameter = node_of(loop.body.parameters[place]);
      const std::optional<Split>& split = forms[place].split;
      const Shape shape = split ? own_shape(parameter.shape, *split) : parameter.shape;
      body.bind(loop.body.parameters[place], with_inputs(parameter, {}, shape), forms[place]);
    }
    body.follow(loop.body.results);
    const auto adopt = [&](bool addends) {
      bool changed = false;
      for (std::size_t place = 0; place < loop.carry_count; ++place) {
        const Form next = body.form_of(loop.body.results[place]);
        const bool is_float = is_floating(loop.body.results[place].dtype());
        const bool is_wanted = addends ? next.is_addend && is_float : next.split.has_value();
        if (!is_wanted || !forms[place].is_whole()) continue;
        forms[place] = next;
        changed = true;
      }
      return changed;
    };
    if (!adopt(false) && !adopt(true)) return body;
  }
}

std::vector<Partition::Value> Partition::partition_loop(const Node& node) {
  const Loop& loop = loop_of(node);
  std::vector<Form> forms;
  for (const Tensor& input : node.inputs)
    forms.push_back(shift_axis({form_of(input).split}, loop.is_sequence(forms.size()) ? -1 : 0));
  Partition body = partition_body(loop, forms);

  Loop own = loop;
  Tensors inputs;
  for (std::size_t place = 0; place < forms.size(); ++place) {
    own.body.parameters[place] = body.in_form(loop.body.parameters[place], forms[place]);
    const Form outside = shift_axis(forms[place], loop.is_sequence(place) ? 1 : 0);
    inputs.push_back(in_form(node.inputs[place], outside));
  }
  std::vector<Value> results;
  for (std::size_t place = 0; place < loop.body.results.size(); ++place) {
    const bool is_carry = place < loop.carry_count;
    const Form form = is_carry ? forms[place] : body.form_of(loop.body.results[place]);
    own.body.results[place] = body.in_form(loop.body.results[place], form);
    results.push_back({shift_axis(form, is_carry ? 0 : 1), {}});
  }
  const Tensors held = make_loop_node(std::move(own), std::move(inputs), node.device);
  for (std::size_t place = 0; place < held.size(); ++place) results[place].held = held[place];
  return results;
}

}  // namespace winesap
