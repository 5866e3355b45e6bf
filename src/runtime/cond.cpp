#include "graph/scopes.hpp"
#include "support/text.hpp"
#include "winesap/compile.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

struct Branch {
  Tensors results;
  VariableValues writes;

  Branch(const Tensor& taken, const std::function<Tensors()>& body) {
    const BranchScope scope(taken, writes);
    results = body();
  }

  Tensor value_after(const Variable& variable) const {
    const Tensor* written = writes.find(variable);
    return written != nullptr ? *written : variable.value();
  }
};

std::string describe_results(const Tensors& results) {
  return join(results, ", ", [](const Tensor& result) {
    return text("{}{}", to_string(result.dtype()), to_string(result.shape()));
  });
}

}  // namespace

Tensors cond(const Tensor& predicate, const std::function<Tensors()>& if_true,
             const std::function<Tensors()>& if_false) {
  if (predicate.size() != 1) {
    throw ShapeError(text("cond: the predicate is {}, but must have one element; use where",
                          to_string(predicate.shape())));
  }
  if (predicate.dtype() != DType::Bool) {
    throw TypeError(
        text("cond: the predicate is {}, but must be bool", to_string(predicate.dtype())));
  }
  const Tensor test = reshape(predicate, {});
  const Branch first(test, if_true);
  const Branch second(~test, if_false);
  if (describe_results(first.results) != describe_results(second.results)) {
    throw ShapeError(text("cond: one branch returns ({}) and the other ({}); they must be alike",
                          describe_results(first.results), describe_results(second.results)));
  }

  const auto settle = [&](const Variable& variable) {
    variable.assign(where(test, first.value_after(variable), second.value_after(variable)));
  };
  for (const Variable& variable : first.writes.variables()) settle(variable);
  for (const Variable& variable : second.writes.variables()) {
    if (first.writes.find(variable) == nullptr) settle(variable);
  }

  Tensors results;
  for (std::size_t place = 0; place < first.results.size(); ++place) {
    results.push_back(where(test, first.results[place], second.results[place]));
  }
  return results;
}

}  // namespace winesap
