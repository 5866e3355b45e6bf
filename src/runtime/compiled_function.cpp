/// `compile`: a function with a trace for each set of argument shapes that it has been called with.
#include "graph/scopes.hpp"
#include "platform/recent_cache.hpp"
#include "runtime/trace.hpp"
#include "winesap/error.hpp"
#include "winesap/ops/autocast.hpp"

namespace winesap {

class CompiledFunction::Cache {
 public:
  Cache(Function function, CompileOptions options)
      : function_(std::move(function)), options_(options) {}

  const Function& function() const { return function_; }

  std::shared_ptr<Trace> trace_for(const Tensors& arguments) {
    std::string key = default_device().id() + static_cast<char>(autocast_dtype());
    for (const Tensor& argument : arguments) {
      key += argument.device().id();
      append_key(key, {.shape = argument.shape(), .dtype = argument.dtype()});
    }
    if (const auto* known = traces_.find(key)) return *known;
    if (TransformScope::innermost() != nullptr) {
      throw UsageError("compile: a function cannot be inspected inside compile, grad or cond");
    }
    return traces_.insert(std::move(key), std::make_shared<Trace>(function_, arguments, options_));
  }

 private:
  static constexpr std::size_t kCachedTraces = 32;
  Function function_;
  CompileOptions options_;
  RecentCache<std::shared_ptr<Trace>> traces_{kCachedTraces};
};

CompiledFunction::CompiledFunction(Function function, CompileOptions options)
    : cache_(std::make_shared<Cache>(std::move(function), options)) {}

Tensors CompiledFunction::operator()(const Tensors& arguments) const {
  // An enclosing transform must see the function's graph, so the function is simply called.
  if (TransformScope::innermost() != nullptr) return cache_->function()(arguments);
  const std::scoped_lock lock(graph_mutex());
  return cache_->trace_for(arguments)->replay(arguments);
}

ProgramStats CompiledFunction::stats(const Tensors& arguments) const {
  const std::scoped_lock lock(graph_mutex());
  const Plan& plan = cache_->trace_for(arguments)->plan();
  return {plan.launch_count(), plan.peak_bytes()};
}

std::string CompiledFunction::describe_graph(const Tensors& arguments) const {
  const std::scoped_lock lock(graph_mutex());
  return winesap::describe_graph(cache_->trace_for(arguments)->outputs());
}

std::string CompiledFunction::describe_program(const Tensors& arguments) const {
  const std::scoped_lock lock(graph_mutex());
  return cache_->trace_for(arguments)->plan().describe();
}

std::string CompiledFunction::describe_kernels(const Tensors& arguments) const {
  const std::scoped_lock lock(graph_mutex());
  return cache_->trace_for(arguments)->plan().executable().describe_kernels();
}

CompiledFunction compile(Function function, CompileOptions options) {
  return CompiledFunction(std::move(function), options);
}

}  // namespace winesap
