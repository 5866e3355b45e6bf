/// `cond`: its checks, and the tracing of its branches.
#include "runtime/cond.hpp"

#include <algorithm>

#include "graph/scopes.hpp"
#include "graph/shape.hpp"
#include "support/text.hpp"
#include "transforms/traced_cond.hpp"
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

Tensor checked_predicate(const Tensor& predicate) {
  if (element_count(predicate.shape()) != 1) {
    throw ShapeError(text("cond: the predicate is {}, but must have one element; use where",
                          to_string(predicate.shape())));
  }
  if (predicate.dtype() != DType::Bool) {
    throw TypeError(
        text("cond: the predicate is {}, but must be bool", to_string(predicate.dtype())));
  }
  return reshape(predicate, {});
}

void require_alike(const Tensor& predicate, const std::array<Tensors, 2>& results) {
  const auto are_alike = [](const Tensor& a, const Tensor& b) {
    return a.dtype() == b.dtype() && a.shape() == b.shape();
  };
  if (!std::ranges::equal(results[0], results[1], are_alike)) {
    throw ShapeError(text("cond: one branch returns ({}) and the other ({}); they must be alike",
                          describe_results(results[0]), describe_results(results[1])));
  }
  for (const Tensor& result : joined(results[0], results[1])) {
    if (result.device() == predicate.device()) continue;
    throw UsageError(text("cond: the predicate is on {} and a result on {}; move one with to",
                          predicate.device().id(), result.device().id()));
  }
}

}  // namespace

Tensors cond_with_held_values(const Tensor& predicate, const std::function<Tensors()>& if_true,
                              const std::function<Tensors()>& if_false, const HeldValues& held) {
  const Tensor test = checked_predicate(predicate);
  const std::uint64_t begin = next_serial();
  const Branch first(test, if_true);
  const Branch second(~test, if_false);
  std::array<Tensors, 2> results{first.results, second.results};
  require_alike(test, results);
  if (held) {
    const std::array<Tensors, 2> more = held();
    results = {joined(results[0], more[0]), joined(results[1], more[1])};
  }
  const std::size_t result_count = results[0].size();

  Variables written = first.writes.variables();
  for (const Variable& variable : second.writes.variables()) {
    if (first.writes.find(variable) == nullptr) written.push_back(variable);
  }
  for (const Variable& variable : written) {
    results[0].push_back(first.value_after(variable));
    results[1].push_back(second.value_after(variable));
  }
  require_alike(test, results);

  Tensors chosen = make_cond({test, std::move(results), {{begin, next_serial()}}});
  for (std::size_t i = 0; i < written.size(); ++i) written[i].assign(chosen[result_count + i]);
  chosen.resize(result_count);
  return chosen;
}

Tensors cond(const Tensor& predicate, const std::function<Tensors()>& if_true,
             const std::function<Tensors()>& if_false) {
  return cond_with_held_values(predicate, if_true, if_false, nullptr);
}

}  // namespace winesap
