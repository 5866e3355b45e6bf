/// Local rewrites, applied bottom-up, with equal nodes shared. None changes a value, except that a
/// sum may be taken in another order.
#include <algorithm>
#include <array>
#include <unordered_map>

#include "compiler/passes.hpp"
#include "graph/node_map.hpp"
#include "graph/primitive.hpp"
#include "graph/shape.hpp"
#include "graph/walk.hpp"

namespace winesap::compiler {
namespace {

bool has_op(const Tensor& tensor, Op op) { return node_of(tensor).op == op; }
const Tensor& source_of(const Tensor& view) { return node_of(view).inputs[0]; }

bool has_no_elements(const Tensor& tensor) {
  return std::ranges::any_of(tensor.shape(), [](Size length) { return length == 0; });
}

/// A transpose of images, as convolutions put on both their sides.
bool is_layout_change(const Tensor& tensor) {
  return has_op(tensor, Op::Permute) && tensor.ndim() >= 3 &&
         !has_op(source_of(tensor), Op::Broadcast);
}

/// Each rule returns an undefined tensor where it does not apply.
class Simplifier {
 public:
  explicit Simplifier(Device device) : device_(device) {}

  Tensor simplified(const Tensor& tensor) {
    const Node& node = node_of(tensor);
    if (node.op == Op::ReduceFirstMax) return make({Op::ReduceMax, node.inputs, node.attributes});
    if (node.op == Op::Constant) return shared(tensor);
    if (has_no_elements(tensor)) return constant(0, node.shape, node.dtype);
    Tensor simpler = without_empty_inputs(node);
    if (!simpler.defined()) simpler = by_family(node);
    return simpler.defined() ? simpler : shared(tensor);
  }

  Tensor make(Operation operation) {
    return simplified(make_tensor(std::move(operation), device_));
  }

 private:
  static void write_key(std::string& key, const Node& node) {
    key.clear();
    append_key(key, node);
    for (const Tensor& input : node.inputs) {
      const std::uint64_t serial = node_of(input).serial;
      key.append(reinterpret_cast<const char*>(&serial), sizeof(serial));
    }
  }

  bool are_equal(const Node& a, const Node& b) {
    if (a.op != b.op || !std::ranges::equal(a.inputs, b.inputs, same_node)) return false;
    write_key(key_, a);
    write_key(other_key_, b);
    return key_ == other_key_;
  }

  /// Common subexpression elimination. Equal nodes have the same newest input. That nearly always
  /// has few consumers and is still in the cache, unlike an entry of one large hash table.
  Tensor shared(const Tensor& tensor) {
    const Node& node = node_of(tensor);
    if (!node.inputs.empty()) {
      const auto serial_of = [](const Tensor& input) { return node_of(input).serial; };
      const Node& newest = node_of(*std::ranges::max_element(node.inputs, {}, serial_of));
      for (Tensor& known : first_consumers_[newest]) {
        if (!known.defined()) return known = tensor;
        if (are_equal(node_of(known), node)) return known;
      }
    }
    write_key(key_, node);
    const std::size_t hash = std::hash<std::string>()(key_);
    const auto [first, last] = others_.equal_range(hash);
    for (auto known = first; known != last; ++known) {
      if (are_equal(node_of(known->second), node)) return known->second;
    }
    others_.emplace(hash, tensor);
    return tensor;
  }

  Tensor constant(Scalar value, const Shape& shape, DType dtype) {
    return shared(make_constant(value, shape, dtype, device_));
  }

  Tensor reshaped(const Tensor& x, const Shape& shape) {
    return make({.op = Op::Reshape, .inputs = {x}, .shape = shape});
  }

  Tensor permuted(const Tensor& x, const Axes& order) { return make({Op::Permute, {x}, order}); }

  Tensor without_empty_inputs(const Node& node) {
    if (std::ranges::none_of(node.inputs, has_no_elements)) return {};
    if (fusion_of(node) == Fusion::Scatter) return node.inputs[0];
    const Scalar value = fusion_of(node) == Fusion::Reduce
                             ? reduction_identity(combiner_of(node.op), node.dtype)
                             : 0;
    return constant(value, node.shape, node.dtype);
  }

  Tensor by_family(const Node& node) {
    switch (fusion_of(node)) {
      case Fusion::View: return simplify_view(node);
      case Fusion::Reduce: return simplify_reduction(node);
      case Fusion::Elementwise: break;
      default: return {};
    }
    Tensor simpler = without_identity(node);
    if (!simpler.defined()) simpler = folded(node);
    if (!simpler.defined()) simpler = before_broadcast(node);
    return simpler.defined() ? simpler : before_layout_change(node);
  }

  Tensor simplify_view(const Node& node) {
    const Tensor& input = node.inputs[0];
    const bool adds_zeros = node.op == Op::Pad || node.op == Op::Spread;
    if (has_op(input, Op::Constant) && (!adds_zeros || is_constant(input, 0))) {
      return constant(node_of(input).get<Scalar>(), node.shape, node.dtype);
    }
    if (node.op == Op::Permute) return simplify_permute(input, node);
    if (node.op != Op::Reshape) return {};
    if (is_same(node.shape, input.shape())) return input;
    return has_op(input, Op::Reshape) ? reshaped(source_of(input), node.shape) : Tensor();
  }

  Tensor simplify_permute(const Tensor& input, const Node& node) {
    Axes order = node.get<Axes>();
    if (has_op(input, Op::Permute)) {
      return permuted(source_of(input), pick(node_of(input).get<Axes>(), order));
    }
    std::erase_if(order, [&](int axis) { return is_same(input.length(axis), 1); });
    return std::is_sorted(order.begin(), order.end()) ? reshaped(input, node.shape) : Tensor();
  }

  Tensor simplify_reduction(const Node& node) {
    const Tensor& input = node.inputs[0];
    if (is_same(element_count(input), element_count(node.shape)))
      return reshaped(input, node.shape);
    if (!is_layout_change(input)) return {};
    const auto& order = node_of(input).get<Axes>();
    Axes axes = pick(order, node.get<Axes>());
    std::sort(axes.begin(), axes.end());
    Axes remaining = pick(order, other_axes(node.get<Axes>(), input.ndim()));
    for (int& axis : remaining) {
      axis -= static_cast<int>(std::lower_bound(axes.begin(), axes.end(), axis) - axes.begin());
    }
    return permuted(make({node.op, {source_of(input)}, axes}), remaining);
  }

  // Adding 0 is not among these, as it turns -0 into 0.
  static Tensor without_identity(const Node& node) {
    const Tensors& inputs = node.inputs;
    switch (node.op) {
      case Op::Identity:
      case Op::StopGradient: return inputs[0];
      case Op::Multiply:
        if (is_constant(inputs[0], 1)) return inputs[1];
        [[fallthrough]];
      case Op::Divide: return is_constant(inputs[1], 1) ? inputs[0] : Tensor();
      case Op::Not: return has_op(inputs[0], Op::Not) ? source_of(inputs[0]) : Tensor();
      case Op::Where:
        if (!has_op(inputs[0], Op::Constant)) return {};
        return inputs[is_constant(inputs[0], true) ? 1 : 2];
      default: return {};
    }
  }

  /// Casts and float arithmetic on constants, such as the factor that a mean gives its gradient.
  /// These round to float32 from float64 just as they would have directly.
  Tensor folded(const Node& node) {
    const auto is_known = [](const Tensor& input) { return has_op(input, Op::Constant); };
    if (node.inputs.empty() || !std::all_of(node.inputs.begin(), node.inputs.end(), is_known)) {
      return {};
    }
    const auto& first = node_of(node.inputs.front()).get<Scalar>();
    if (node.op == Op::Cast) return constant(first, node.shape, node.dtype);
    if (!is_floating(node.dtype)) return {};
    const auto a = first.as<double>();
    const auto b = node_of(node.inputs.back()).get<Scalar>().as<double>();
    switch (node.op) {
      case Op::Negate: return constant(-a, node.shape, node.dtype);
      case Op::Add: return constant(a + b, node.shape, node.dtype);
      case Op::Subtract: return constant(a - b, node.shape, node.dtype);
      case Op::Multiply: return constant(a * b, node.shape, node.dtype);
      case Op::Divide: return constant(a / b, node.shape, node.dtype);
      default: return {};
    }
  }

  /// Computes on the small tensors, if all the inputs are stretched alike.
  Tensor before_broadcast(const Node& node) {
    const Shape* small = nullptr;
    for (const Tensor& input : node.inputs) {
      if (has_op(input, Op::Constant)) continue;
      if (!has_op(input, Op::Broadcast)) return {};
      if (small != nullptr && !is_same(*small, source_of(input).shape())) return {};
      small = &source_of(input).shape();
    }
    if (small == nullptr) return {};
    Operation operation = node;
    for (Tensor& input : operation.inputs) {
      input = has_op(input, Op::Broadcast)
                  ? source_of(input)
                  : constant(node_of(input).get<Scalar>(), *small, input.dtype());
    }
    return make({.op = Op::Broadcast, .inputs = {make(operation)}, .shape = node.shape});
  }

  /// Computes in the layout of a transposed input, so that the transpose meets its inverse later.
  Tensor before_layout_change(const Node& node) {
    const auto leader = std::find_if(node.inputs.begin(), node.inputs.end(), is_layout_change);
    if (leader == node.inputs.end()) return {};
    const auto& order = node_of(*leader).get<Axes>();
    Operation operation = node;
    for (Tensor& input : operation.inputs) input = permuted(input, inverse_permutation(order));
    return permuted(shared(make_tensor(operation)), order);
  }

  Device device_;
  NodeMap<std::array<Tensor, 2>> first_consumers_;
  /// By the hash of their keys.
  std::unordered_multimap<std::size_t, Tensor> others_;
  std::string key_;
  std::string other_key_;
};

}  // namespace

// Simplifying a finished copy would free half of it, and leave the rest scattered in memory.
Computation simplified_copy(Computation computation) {
  NodeMap<Tensor> copies;
  const auto copies_of = [&](Tensors tensors) {
    for (Tensor& tensor : tensors) tensor = copies.at(node_of(tensor));
    return tensors;
  };
  for (const Tensor& input : computation.inputs) copies[node_of(input)] = make_placeholder(input);
  if (!computation.outputs.empty()) {
    Simplifier simplifier(computation.outputs[0].device());
    const auto is_input = [&](const Node& node) { return copies.contains(node); };
    visit_in_order(computation.outputs, is_input, [&](const Tensor& tensor) {
      const Node& node = node_of(tensor);
      if (is_input(node)) return;
      copies[node] = node.op == Op::Placeholder
                         ? tensor
                         : simplifier.make({node.op, copies_of(node.inputs), node.attributes,
                                            node.shape, node.dtype});
    });
  }
  computation.inputs = copies_of(computation.inputs);
  computation.outputs = copies_of(computation.outputs);
  return computation;
}

Tensors simplify(const Tensors& outputs) {
  if (outputs.empty()) return {};
  Simplifier simplifier(outputs[0].device());
  return rewrite(outputs, [&](const Tensor& tensor) { return simplifier.simplified(tensor); });
}

}  // namespace winesap::compiler
