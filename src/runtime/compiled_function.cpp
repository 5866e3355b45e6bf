/// `compile`: a function with a trace for each set of argument shapes that it has been called with,
/// and for each state of the modules and variables that it has met.
#include <algorithm>

#include "graph/guards.hpp"
#include "graph/scopes.hpp"
#include "runtime/budget.hpp"
#include "runtime/trace.hpp"
#include "support/recent_cache.hpp"
#include "transforms/backward.hpp"
#include "winesap/error.hpp"
#include "winesap/ops/autocast.hpp"

namespace winesap {

class CompiledFunction::Cache {
 public:
  struct GuardedTrace {
    Guards guards;
    std::unique_ptr<Trace> trace;
    std::vector<std::size_t> absent_gradients;
  };

  Cache(Function function, CompileOptions options)
      : function_(std::move(function)), options_(std::move(options)) {}

  Tensors call_untraced(const Tensors& arguments) const {
    if (options_.select_trace) options_.select_trace(arguments);
    return function_(arguments);
  }

  std::shared_ptr<GuardedTrace> trace_for(const Tensors& arguments) {
    std::string key = key_of(arguments);
    if (options_.select_trace) key += options_.select_trace(arguments);
    if (Variants* known = traces_.find(key)) {
      const auto valid = std::ranges::find_if(*known, [](auto& one) { return one->guards.hold(); });
      if (valid != known->end()) {
        std::rotate(known->begin(), valid, valid + 1);
        return known->front();
      }
    }
    if (TransformScope::innermost() != nullptr) {
      throw UsageError("compile: a function cannot be inspected inside compile, grad or cond");
    }
    if (++traces_made_ > kMostSpecializedTraces) options_.specialize = false;
    const auto made = std::make_shared<GuardedTrace>();
    const auto traced = [&](const Tensors& placeholders) {
      return call_with_absent_gradients(placeholders, arguments, made->absent_gradients);
    };
    made->guards.record(
        [&] { made->trace = std::make_unique<Trace>(traced, arguments, options_); });
    Variants& variants = traces_.insert(std::move(key), {});
    if (variants.size() == kMostVariants) variants.pop_back();
    return *variants.insert(variants.begin(), made);
  }

  /// Takes the first axis of the first argument for the batch, and traces smaller ones.
  std::string advise_on_batch(const Tensors& arguments) {
    if (arguments.empty() || arguments[0].ndim() == 0 || arguments[0].dim(0) < 2) return "";
    // A front end may remember its last trace of the function, so the next call must make another.
    if (auto* known = traces_.find(key_of(arguments))) known->clear();
    const std::int64_t batch_size = arguments[0].dim(0);
    return name_largest_batch(batch_size, [&](std::int64_t smaller_size) {
      Tensors smaller;
      for (const Tensor& argument : arguments) {
        Shape shape = argument.shape();
        if (!shape.empty() && shape[0] % batch_size == 0)
          shape[0] = shape[0] / batch_size * smaller_size;
        smaller.push_back(make_constant(0, shape, argument.dtype(), argument.device()));
      }
      return Trace(function_, smaller, options_);
    });
  }

 private:
  /// The traces for one set of shapes, the last used first.
  using Variants = std::vector<std::shared_ptr<GuardedTrace>>;

  /// The zeros that stand for an absent gradient stay such, as arguments and as results.
  Tensors call_with_absent_gradients(Tensors placeholders, const Tensors& arguments,
                                     std::vector<std::size_t>& absent_results) const {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      if (!has_gradient(arguments[i])) placeholders[i] = absent_gradient_like(arguments[i]);
    }
    Tensors results = function_(placeholders);
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!has_gradient(results[i])) absent_results.push_back(i);
    }
    return results;
  }

  static std::string key_of(const Tensors& arguments) {
    constexpr std::size_t kUsualBytes = 64;
    std::string key;
    key.reserve((arguments.size() + 1) * kUsualBytes);
    key.append(default_device().id()).push_back(static_cast<char>(autocast_dtype()));
    for (const Tensor& argument : arguments) {
      const Node& node = node_of(argument);
      key.append(node.device.id()).push_back(has_gradient(argument) ? ' ' : '!');
      key.push_back(static_cast<char>(node.dtype));
      key.push_back(static_cast<char>(node.shape.size()));
      key.append(reinterpret_cast<const char*>(node.shape.data()),
                 node.shape.size() * sizeof(std::int64_t));
    }
    return key;
  }

  static constexpr std::size_t kCachedTraces = 32;
  static constexpr std::size_t kMostVariants = 4;
  /// Beyond these the shapes never settle, and kernels for each would cost more than they gain.
  static constexpr std::int64_t kMostSpecializedTraces = 256;
  std::int64_t traces_made_ = 0;
  Function function_;
  CompileOptions options_;
  RecentCache<Variants> traces_{kCachedTraces};
};

CompiledFunction::CompiledFunction(Function function, CompileOptions options)
    : cache_(std::make_shared<Cache>(std::move(function), std::move(options))) {}

Tensors CompiledFunction::operator()(const Tensors& arguments) const {
  // An enclosing transform must see the function's graph, so the function is simply called.
  if (TransformScope::innermost() != nullptr) return cache_->call_untraced(arguments);
  const std::scoped_lock lock(graph_mutex());
  const auto guarded = cache_->trace_for(arguments);
  try {
    Tensors results = guarded->trace->replay(arguments);
    for (const std::size_t i : guarded->absent_gradients) {
      results[i] = absent_gradient_like(results[i]);
    }
    guarded->guards.repeat_effects();
    return results;
  } catch (const MemoryError& error) {
    // Then the system or the driver has refused, and the budget says nothing of what they allow.
    if (guarded->trace->would_fit()) throw;
    throw MemoryError(error.what() + cache_->advise_on_batch(arguments));
  }
}

ProgramStats CompiledFunction::stats(const Tensors& arguments) const {
  const std::scoped_lock lock(graph_mutex());
  const Plan& plan = cache_->trace_for(arguments)->trace->plan();
  return {plan.launch_count(), plan.peak_bytes()};
}

std::string CompiledFunction::describe_graph(const Tensors& arguments) const {
  const std::scoped_lock lock(graph_mutex());
  return winesap::describe_graph(cache_->trace_for(arguments)->trace->outputs());
}

std::string CompiledFunction::describe_program(const Tensors& arguments) const {
  const std::scoped_lock lock(graph_mutex());
  return cache_->trace_for(arguments)->trace->plan().describe();
}

std::string CompiledFunction::describe_kernels(const Tensors& arguments) const {
  const std::scoped_lock lock(graph_mutex());
  return cache_->trace_for(arguments)->trace->plan().executable().describe_kernels();
}

CompiledFunction compile(Function function, CompileOptions options) {
  return CompiledFunction(std::move(function), std::move(options));
}

}  // namespace winesap
