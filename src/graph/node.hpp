/// The nodes of the lazy graph, behind the Tensor handle.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graph/collective.hpp"
#include "graph/op.hpp"
#include "graph/sizes.hpp"
#include "graph/suspicion.hpp"
#include "winesap/tensor.hpp"

namespace winesap {

class Buffer;
class Symbols;
struct KernelCall;
class Composite;
struct Cond;
struct CustomVjp;
struct Loop;

/// A start and a positive step for every axis.
struct Strided {
  Shape starts;
  Shape steps;
};

struct Window {
  int axis = 0;
  Size size = 1;
  Size stride = 1;
  std::int64_t dilation = 1;
};

/// An entry for each spatial axis. The padding is added on both sides.
struct Convolution {
  Shape strides;
  Shape padding;
  Shape dilations;
  std::int64_t groups = 1;
};

/// What a failed check throws.
struct Complaint {
  /// The evidence takes the place of a "{}".
  std::string message;
  /// An IndexError, or else a plain UsageError.
  bool is_about_index = true;
  /// It takes the place of a "{limit}", as it is in the call that fails.
  Size limit = 0;
};

struct KernelResult {
  std::shared_ptr<const KernelCall> call;
  int number = 0;
};

/// What Op::Failed asks about.
struct FailureQuery {
  Harm harm = Harm::Lost;
  /// Whether the answer is a plain value, which no failure harms.
  bool only_peeks = false;
};

struct Exchange {
  Collective collective = Collective::Sum;
  /// The rank that a broadcast comes from.
  int root = 0;
  /// Of the exchanges that are ready together, those with a lower order leave first.
  int order = 0;
  /// Ranks whose tags differ get an error.
  int tag = 0;
};

struct OutputIndex {
  std::size_t index = 0;
};

using Attributes = std::variant<std::monostate, Scalar, Axes, Strided, Window, Convolution,
                                Complaint, FailureQuery, Exchange, KernelResult, OutputIndex,
                                std::shared_ptr<const Composite>, std::shared_ptr<CustomVjp>,
                                std::shared_ptr<const Cond>, std::shared_ptr<const Loop>>;

struct TensorType {
  Shape shape;
  DType dtype = DType::Float32;
};
using TensorTypes = std::vector<TensorType>;

inline TensorType type_of(const Tensor& tensor) { return {tensor.shape(), tensor.dtype()}; }
TensorTypes types_of(const Tensors& tensors);

/// What the derivative of a node with several outputs sees.
struct VjpArguments {
  const Tensors& inputs;
  const Tensors& outputs;
  /// The gradient of each output. An undefined one stands for zeros.
  const Tensors& cotangents;
  /// For each input, whether its gradient is asked for. Those that are asked for are floating.
  const std::vector<bool>& wanted;
};

/// A derivative that takes the place of those of the nodes behind the results.
struct CustomVjp {
  /// Gives a gradient for each input, or an undefined tensor where none flows.
  using Rule = std::function<Tensors(const VjpArguments&)>;

  std::size_t result_count = 0;
  /// It is dropped, with all that it holds, when no gradient can reach the node any more.
  Rule rule;
};

/// Everything that defines a node. `shape` and `dtype` are arguments of the primitives that cannot
/// work them out, such as Reshape and Cast, and are filled in for the others.
struct Operation {
  Op op = Op::Data;
  Tensors inputs = {};
  Attributes attributes = {};
  Shape shape = {};
  DType dtype = DType::Float32;

  template <class T>
  const T& get() const {
    return std::get<T>(attributes);
  }
};

/// `buffer` and `inputs` change when the node runs, under the graph lock.
struct Node : Operation {
  Node(Operation operation, Device home);
  ~Node();
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  Device device;
  /// Grows with each new node, so inputs always have smaller numbers.
  std::uint64_t serial;
  /// The longest chain of pending nodes that ended here when the node was made, or 0 once it has
  /// run.
  std::atomic<int> pending_depth = 0;
  /// How many bytes of data had been made, in all, when the oldest pending op behind this one was.
  std::uint64_t pending_since_bytes = 0;
  /// The same for the bytes of all nodes, and the bytes of the pending ones behind this one, which
  /// count once for each path to them. See `pending_work_bytes`.
  std::uint64_t pending_since_work_bytes = 0;
  std::uint64_t path_bytes = 0;
  Suspicion suspicion;
  /// Whether the node depends on a Placeholder, and so can never run by itself.
  bool traced = false;
  /// Set if the node, or a pending one behind it, has a size that is a formula.
  std::shared_ptr<Symbols> symbols;
  /// Set on the zeros that stand for the gradient of something that no result depends on.
  bool absent_gradient = false;
  /// The row-major elements, once the node has run. It then drops its inputs, unless a gradient
  /// in progress needs them.
  std::shared_ptr<Buffer> buffer;
  /// Set on a gradient that only some branches of a `cond` give: a bool scalar, true if one did.
  Tensor gradient_presence;
  /// The Op::Output nodes that have been made of this one.
  std::vector<std::weak_ptr<Node>> outputs;
};

/// Held while work runs, and while the changing parts of nodes and variables are touched.
std::recursive_mutex& graph_mutex();

/// The serial that the next node will get.
std::uint64_t next_serial();

/// While one lives, the nodes that this thread makes count as traced, so that none of them runs.
class SymbolicScope {
 public:
  SymbolicScope();
  ~SymbolicScope();
  SymbolicScope(const SymbolicScope&) = delete;
  SymbolicScope& operator=(const SymbolicScope&) = delete;
};

struct TensorAccess {
  static const std::shared_ptr<Node>& pointer(const Tensor& tensor) { return tensor.node_; }
  static std::shared_ptr<Node>& pointer(Tensor& tensor) { return tensor.node_; }
};

/// Throws UsageError if the tensor is not defined.
Node& node_of(const Tensor& tensor);

inline bool same_node(const Tensor& a, const Tensor& b) {
  return TensorAccess::pointer(a) == TensorAccess::pointer(b);
}

/// An upper bound on the bytes of all the pending nodes behind this one.
std::uint64_t pending_work_bytes(const Node& node);

/// Whether every element is known to be `value`.
bool is_constant(const Tensor& tensor, Scalar value);

/// Replaces each size of the operation by its `simplest` form. Gives the symbols of those that are
/// still formulas, or null.
std::shared_ptr<Symbols> simplify_sizes(Operation& operation);

/// Appends bytes that are equal exactly when two operations are, inputs apart.
void append_key(std::string& key, const Operation& operation);

/// Checks `operation` against its primitive's rules and makes its node, on the device of its
/// inputs. A source goes to `device`, or else to the default device.
Tensor make_tensor(Operation operation, std::optional<Device> device = std::nullopt);

/// Runs the tensor if too much work has piled up behind it. `make_tensor` does so for all but
/// the nodes that have several outputs, and those outputs.
void evaluate_if_overdue(const Tensor& tensor);

Tensor make_constant(Scalar value, Shape shape, DType dtype, Device device);
/// A scalar that holds `size`, with no pin. A float is rounded from the exact integer.
Tensor size_as_tensor(Size size, DType dtype, Device device);
Tensor make_data(std::shared_ptr<Buffer> buffer, Shape shape, DType dtype, Device device);
/// A placeholder with the shape, dtype and device of `model`.
Tensor make_placeholder(const Tensor& model);

}  // namespace winesap
