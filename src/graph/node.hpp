/// The nodes of the lazy graph, behind the Tensor handle.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "graph/op.hpp"
#include "graph/sizes.hpp"
#include "graph/suspicion.hpp"
#include "winesap/tensor.hpp"

namespace winesap {

class Buffer;
class Symbols;
struct KernelCall;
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

using Attributes = std::variant<std::monostate, Scalar, Axes, Strided, Window, Convolution,
                                Complaint, KernelResult, std::shared_ptr<const Loop>>;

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

/// `buffer`, `inputs` and `condition` change when the node runs, under the graph lock.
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
  /// For a node made in a branch of `cond`: whether that branch is the chosen one.
  Tensor condition;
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

/// What a Failed node asks about.
inline Harm harm_of(const Operation& failed) { return static_cast<Harm>(failed.get<Axes>()[0]); }
inline bool only_peeks(const Operation& failed) { return failed.get<Axes>()[1] != 0; }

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

Tensor make_constant(Scalar value, Shape shape, DType dtype, Device device);
/// A scalar that holds `size`, with no pin. A float is rounded from the exact integer.
Tensor size_as_tensor(Size size, DType dtype, Device device);
Tensor make_data(std::shared_ptr<Buffer> buffer, Shape shape, DType dtype, Device device);
/// A placeholder with the shape, dtype and device of `model`.
Tensor make_placeholder(const Tensor& model);

}  // namespace winesap
