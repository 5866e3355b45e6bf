#include "graph/node.hpp"

#include <algorithm>

#include "graph/composite.hpp"
#include "graph/kernel_call.hpp"
#include "graph/primitive.hpp"
#include "graph/regions.hpp"
#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "graph/symbols.hpp"
#include "platform/forks.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {
namespace {

/// A longer chain of pending nodes is run, so that a loop which never reads cannot grow forever.
constexpr int kMaxPendingDepth = 1000;
/// So is one that has waited while this much new data arrived, all of which it may be holding.
constexpr std::uint64_t kMaxPendingBytes = std::uint64_t{256} << 20;
/// A small result, such as a running total, costs nothing to store, and waits only for this much.
constexpr std::uint64_t kMaxPendingBytesIfSmall = std::uint64_t{32} << 20;
constexpr std::uint64_t kSmallBytes = std::uint64_t{64} << 10;

std::atomic<std::uint64_t> serial_counter = 0;
std::atomic<std::uint64_t> data_bytes_made = 0;
std::atomic<std::uint64_t> work_bytes_made = 0;
thread_local int symbolic_scopes = 0;

Device common_device(const Operation& operation) {
  const Device device = operation.inputs[0].device();
  for (const Tensor& input : operation.inputs) {
    if (input.device() != device) {
      throw UsageError(text("{}: one input is on {} and another on {}; move one with Tensor::to",
                            to_string(operation.op), device.id(), input.device().id()));
    }
  }
  return device;
}

std::uint64_t stored_bytes(const Node& node) {
  return static_cast<std::uint64_t>(element_count(node.shape).current()) * size_bytes(node.dtype);
}

void note_pending_inputs(Node& node) {
  constexpr std::uint64_t kMostPathBytes = std::uint64_t{1} << 48U;
  const bool is_work = !node.inputs.empty() && fusion_of(node) != Fusion::View;
  node.path_bytes = is_work ? std::min(stored_bytes(node), kMostPathBytes) : 0;
  node.pending_since_bytes = data_bytes_made;
  node.pending_since_work_bytes = work_bytes_made.fetch_add(node.path_bytes);
  for (const Tensor& tensor : node.inputs) {
    const Node& input = node_of(tensor);
    const int depth = input.pending_depth;
    node.pending_depth = std::max<int>(node.pending_depth, depth + 1);
    if (depth == 0) continue;
    node.pending_since_bytes = std::min(node.pending_since_bytes, input.pending_since_bytes);
    node.pending_since_work_bytes =
        std::min(node.pending_since_work_bytes, input.pending_since_work_bytes);
    node.path_bytes = std::min(node.path_bytes + input.path_bytes, kMostPathBytes);
  }
}

// Which inputs reach which output of a `cond` is found only when its checks are lowered.
void note_suspicion_of_cond_output(Node& node) {
  const auto note = [&](const Suspicion& source) {
    if (source.may_lack_write()) node.suspicion.add_skipped_write();
    if (source.may_be_lost()) node.suspicion.originate_at(node.serial);
  };
  note(producer_of(node).suspicion);
  for (const Region& branch : regions_of(producer_of(node)))
    note(node_of(branch.results[output_index(node)]).suspicion);
}

void note_suspicion(Node& node) {
  if (node.op == Op::Failed) {
    const auto& query = node.get<FailureQuery>();
    if (query.harm == Harm::SkippedWrite && !query.only_peeks) node.suspicion.add_skipped_write();
    return;
  }
  if (node.op == Op::Output && producer_of(node).op == Op::Cond) {
    note_suspicion_of_cond_output(node);
    return;
  }
  if (const Tensor* renamed = renamed_by(node)) {
    node.suspicion = node_of(*renamed).suspicion;
    return;
  }
  for (const Tensor& tensor : std::span(node.inputs).subspan(node.op == Op::Recover ? 1 : 0)) {
    const Suspicion& input = node_of(tensor).suspicion;
    if (input.may_lack_write()) node.suspicion.add_skipped_write();
    if (input.may_be_lost() && node.op != Op::Recover) node.suspicion.inherit(input, node.serial);
  }
  if (node.op == Op::Check) node.suspicion.originate_at(node.serial);
}

/// A large node is left to wait for its readers, as fusion may mean that it is never stored.
bool is_overdue(const Node& node) {
  if (node.pending_depth > kMaxPendingDepth) return true;
  const std::uint64_t waited_bytes = data_bytes_made - node.pending_since_bytes;
  if (node.pending_depth == 0 || waited_bytes <= kMaxPendingBytesIfSmall) return false;
  return stored_bytes(node) <= (waited_bytes > kMaxPendingBytes ? kMaxPendingBytes : kSmallBytes);
}

Tensor handle_of(std::shared_ptr<Node> node) {
  Tensor tensor;
  TensorAccess::pointer(tensor) = std::move(node);
  return tensor;
}

class KeyWriter {
 public:
  explicit KeyWriter(std::string& key) : key_(key) {}

  void operator()(std::int64_t number) const {
    key_.append(reinterpret_cast<const char*>(&number), sizeof(number));
  }
  void operator()(Size size) const { (*this)(simplest(size).identity()); }
  template <class T>
  void operator()(const std::vector<T>& numbers) const {
    (*this)(static_cast<std::int64_t>(numbers.size()));
    for (const Size number : numbers) (*this)(number);
  }
  void operator()(std::monostate /*nothing*/) const {}
  void operator()(const Scalar& value) const {
    (*this)(value.dtype() == DType::Float64 ? std::bit_cast<std::int64_t>(value.as<double>())
                                            : value.as<std::int64_t>());
  }
  void operator()(const Strided& strided) const {
    (*this)(strided.starts);
    (*this)(strided.steps);
  }
  void operator()(const Window& window) const {
    (*this)(Shape{window.axis, window.size, window.stride, window.dilation});
  }
  void operator()(const Convolution& convolution) const {
    (*this)(convolution.strides);
    (*this)(convolution.padding);
    (*this)(convolution.dilations);
    (*this)(convolution.groups);
  }
  void operator()(const Complaint& complaint) const {
    key_ += complaint.message + '\0';
    (*this)(complaint.limit);
  }
  void operator()(const KernelResult& result) const {
    key_ += to_key(*result.call) + static_cast<char>(result.number);
  }
  void operator()(const FailureQuery& query) const {
    (*this)(Axes{static_cast<int>(query.harm), query.only_peeks ? 1 : 0});
  }
  void operator()(const Exchange& exchange) const {
    (*this)(
        Axes{static_cast<int>(exchange.collective), exchange.root, exchange.order, exchange.tag});
  }
  void operator()(OutputIndex output) const { (*this)(static_cast<std::int64_t>(output.index)); }
  void operator()(const std::shared_ptr<const Composite>& composite) const {
    key_.append(composite->name()).push_back('\0');
    for (const Composite::Field& field : composite->fields()) {
      if (const auto* size = std::get_if<Size>(&field.value)) (*this)(*size);
      if (const auto* real = std::get_if<double>(&field.value)) (*this)(Scalar(*real));
      if (const auto* axes = std::get_if<Axes>(&field.value)) (*this)(*axes);
    }
  }
  void operator()(const std::shared_ptr<CustomVjp>& custom) const {
    (*this)(static_cast<std::int64_t>(custom->result_count));
  }
  void operator()(const std::shared_ptr<const Cond>& cond) const { key_ += cond->key; }
  void operator()(const std::shared_ptr<const Loop>& loop) const { key_ += loop->key; }

 private:
  std::string& key_;
};

class SizeSimplifier {
 public:
  void operator()(Size& size) {
    if (!size.is_symbolic()) return;
    size = simplest(size);
    if (!symbols) symbols = Symbols::of(size);
  }
  void operator()(Shape& shape) {
    for (Size& length : shape) (*this)(length);
  }
  void operator()(Strided& strided) {
    (*this)(strided.starts);
    (*this)(strided.steps);
  }
  void operator()(Window& window) {
    (*this)(window.size);
    (*this)(window.stride);
  }
  void operator()(Convolution& convolution) {
    (*this)(convolution.strides);
    (*this)(convolution.padding);
    (*this)(convolution.dilations);
  }
  void operator()(Complaint& complaint) { (*this)(complaint.limit); }
  void operator()(const auto& /*has no sizes*/) {}

  std::shared_ptr<Symbols> symbols;
};

}  // namespace

Node::Node(Operation operation, Device home)
    : Operation(std::move(operation)), device(home), serial(serial_counter++) {}

// The outermost destructor takes over the inputs of every node that dies under it. Left to
// recursion, a long chain would overflow the stack.
Node::~Node() {
  thread_local Tensors* orphans = nullptr;
  if (gradient_presence.defined()) inputs.push_back(std::move(gradient_presence));
  if (orphans != nullptr) {
    for (Tensor& input : inputs) orphans->push_back(std::move(input));
    return;
  }
  orphans = &inputs;
  while (!inputs.empty()) {
    const Tensor last = std::move(inputs.back());
    inputs.pop_back();
  }
  orphans = nullptr;
}

std::recursive_mutex& graph_mutex() {
  static auto* const mutex = [] {
    auto* made = new std::recursive_mutex;  // Outlives tensors in static storage.
    hold_across_forks(*made);
    return made;
  }();
  return *mutex;
}

SymbolicScope::SymbolicScope() { ++symbolic_scopes; }
SymbolicScope::~SymbolicScope() { --symbolic_scopes; }

std::uint64_t next_serial() { return serial_counter; }

Node& node_of(const Tensor& tensor) {
  if (!tensor.defined()) throw UsageError("a tensor is undefined; assign it a value before use");
  return *TensorAccess::pointer(tensor);
}

std::uint64_t pending_work_bytes(const Node& node) {
  if (node.pending_depth == 0) return 0;
  return std::min(node.path_bytes, work_bytes_made - node.pending_since_work_bytes);
}

bool is_constant(const Tensor& tensor, Scalar value) {
  const Node& node = node_of(tensor);
  return node.op == Op::Constant && node.get<Scalar>() == convert_scalar(value, node.dtype);
}

std::shared_ptr<Symbols> simplify_sizes(Operation& operation) {
  SizeSimplifier simplify;
  simplify(operation.shape);
  std::visit(simplify, operation.attributes);
  return std::move(simplify.symbols);
}

void append_key(std::string& key, const Operation& operation) {
  key += static_cast<char>(operation.op);
  key += static_cast<char>(operation.dtype);
  const KeyWriter write(key);
  write(operation.shape);
  std::visit(write, operation.attributes);
}

Tensor make_tensor(Operation operation, std::optional<Device> device) {
  const Primitive& primitive = primitive_of(operation.op);
  if (!operation.inputs.empty()) device = common_device(operation);
  operation.shape = primitive.shape(operation);
  operation.dtype = primitive.dtype(operation);
  check_shape(primitive.name, operation.shape);
  std::shared_ptr<Symbols> symbols = simplify_sizes(operation);

  auto node = std::make_shared<Node>(std::move(operation), device ? *device : default_device());
  node->traced = node->op == Op::Placeholder || symbolic_scopes > 0;
  for (const Tensor& input : node->inputs) {
    node->traced = node->traced || node_of(input).traced;
    if (!symbols && node_of(input).symbols && node_of(input).symbols->is_open()) {
      symbols = node_of(input).symbols;
    }
  }
  node->symbols = std::move(symbols);
  // Running a node pins its sizes, so one with formulas waits until it is read.
  if (!node->traced && !node->symbols) note_pending_inputs(*node);
  note_suspicion(*node);
  const bool is_output = node->op == Op::Output;
  if (is_output) node_of(node->inputs[0]).outputs.push_back(node);

  Tensor tensor = handle_of(std::move(node));
  if (!is_output && !has_outputs(node_of(tensor).op)) evaluate_if_overdue(tensor);
  return tensor;
}

void evaluate_if_overdue(const Tensor& tensor) {
  if (is_overdue(node_of(tensor))) evaluate({tensor});
}

TensorTypes types_of(const Tensors& tensors) {
  TensorTypes types;
  for (const Tensor& tensor : tensors) types.push_back(type_of(tensor));
  return types;
}

Tensor make_constant(Scalar value, Shape shape, DType dtype, Device device) {
  return make_tensor({Op::Constant, {}, convert_scalar(value, dtype), std::move(shape), dtype},
                     device);
}

// It is one element of a range, which the compiler turns into an index.
Tensor size_as_tensor(Size size, DType dtype, Device device) {
  size = simplest(size);
  if (!size.is_symbolic()) return make_constant(size, {}, dtype, device);
  const std::int64_t lowest = std::min<std::int64_t>(size.lower_bound(), 0);
  const DType counter = size.upper_bound() - lowest < INT32_MAX ? DType::Int32 : DType::Int64;
  Tensor value =
      make_tensor({.op = Op::Iota, .shape = {size - lowest + 1}, .dtype = counter}, device);
  value = make_tensor({Op::Slice, {value}, Strided{{size - lowest}, {1}}, {1}});
  value = make_tensor({.op = Op::Reshape, .inputs = {value}});
  if (lowest < 0)
    value = make_tensor({Op::Add, {value, make_constant(lowest, {}, counter, device)}});
  return dtype == counter ? value
                          : make_tensor({.op = Op::Cast, .inputs = {value}, .dtype = dtype});
}

Tensor make_data(std::shared_ptr<Buffer> buffer, Shape shape, DType dtype, Device device) {
  Tensor tensor = make_tensor({.op = Op::Data, .shape = std::move(shape), .dtype = dtype}, device);
  node_of(tensor).buffer = std::move(buffer);
  data_bytes_made += stored_bytes(node_of(tensor));
  return tensor;
}

Tensor make_placeholder(const Tensor& model) {
  return make_tensor({.op = Op::Placeholder, .shape = model.shape(), .dtype = model.dtype()},
                     model.device());
}

const Shape& Tensor::shape() const { return node_of(*this).shape; }
DType Tensor::dtype() const { return node_of(*this).dtype; }
Device Tensor::device() const { return node_of(*this).device; }
Size Tensor::length(int axis) const { return shape()[normalize_axis("dim", axis, ndim())]; }
std::int64_t Tensor::size() const { return element_count(shape()); }

}  // namespace winesap
