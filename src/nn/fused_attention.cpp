#include "nn/fused_attention.hpp"

#include <algorithm>
#include <cmath>

#include "backend/backend.hpp"
#include "graph/attention.hpp"
#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "ops/autocast.hpp"
#include "ops/common.hpp"
#include "transforms/custom_vjp.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/ops.hpp"

namespace winesap::nn {
namespace {

Shape leading_shape(const AttentionProblem& problem) {
  Shape shape;
  for (const Tensor& x : {problem.query, problem.key, problem.value})
    shape = broadcast_for("attention", shape, {x.shape().begin(), x.shape().end() - 2});
  return shape;
}

/// Whether the three operands have one dtype and equally many features, once autocast has had them.
bool has_even_operands(const AttentionProblem& problem) {
  const DType dtype = autocast_narrow(problem.query).dtype();
  return autocast_narrow(problem.key).dtype() == dtype &&
         autocast_narrow(problem.value).dtype() == dtype &&
         problem.value.dim(-1) == problem.query.dim(-1);
}

/// The primitive's inputs, from a problem whose operands have one dtype and all the leading axes.
class Operands {
 public:
  explicit Operands(const AttentionProblem& problem)
      : problem_(problem),
        leading_(leading_shape(problem)),
        scores_{problem.query.dim(-2), problem.key.dim(-2)} {}

  /// All that come before the gradient.
  Tensors for_rows(bool are_keys) const {
    const DType wide = compute_type(problem_.query.dtype());
    const Tensor mask = problem_.mask.defined() ? problem_.mask : constant(true, DType::Bool);
    return joined({batched(problem_.query), batched(problem_.key), batched(problem_.value),
                   batched(broadcast_to(mask, score_shape())), constant(problem_.scale, wide)},
                  reach(are_keys ? 0 : 1));
  }

  Tensor batched(const Tensor& x) const {
    return reshape(x, {element_count(leading_), x.dim(-2), x.dim(-1)});
  }

 private:
  Shape score_shape() const { return joined(leading_, scores_); }

  Tensor constant(Scalar value, DType dtype) const {
    return make_constant(value, {}, dtype, problem_.query.device());
  }

  /// Where the mask lets a query look, if finding that out costs less than it may save.
  Tensor open_places() const {
    const Tensor& mask = problem_.mask;
    if (!mask.defined()) return {};
    const bool is_bool = mask.dtype() == DType::Bool;
    if (!is_bool && mask.size() == element_count(score_shape())) return {};
    const Tensor open = is_bool ? mask : not_equal(mask, -HUGE_VAL);
    return broadcast_to(open, broadcast_shapes(open.shape(), {1, 1}));
  }

  /// Each row's first and end along axis `others` of the scores. Kernels skip what lies beyond.
  Tensors reach(int others) const {
    const int axis = others - 2;
    const std::int64_t count = scores_[others];
    Tensor first = constant(0, DType::Int32);
    Tensor end = constant(count, DType::Int32);
    if (const Tensor open = open_places(); open.defined()) {
      const Tensor places = positions_along(open, open.ndim() + axis, DType::Int32);
      first = min(where(open, places, count), {axis}, true);
      end = max(where(open, places + (count / open.dim(axis)), 0), {axis}, true);
    }
    const Shape rows = with_length(score_shape(), std::ssize(leading_) + others, 1);
    first = broadcast_to(first, rows);
    end = broadcast_to(end, rows);
    if (problem_.is_causal) {
      const Tensor own = positions_along(first, first.ndim() - 1 - others, DType::Int32);
      others == 0 ? first = maximum(first, own) : end = minimum(end, own + 1);
    }
    const Shape flat{element_count(leading_), scores_[1 - others]};
    return {reshape(first, flat), reshape(end, flat)};
  }

  AttentionProblem problem_;
  Shape leading_;
  Shape scores_;
};

bool has_floating_mask(const AttentionProblem& problem) {
  return problem.mask.defined() && is_floating(problem.mask.dtype());
}

Tensors differentiable_inputs(const AttentionProblem& problem) {
  Tensors inputs{problem.query, problem.key, problem.value};
  if (has_floating_mask(problem)) inputs.push_back(problem.mask);
  return inputs;
}

/// `forward` holds the output, the peaks and the normalizers.
Tensors fused_gradients(const AttentionProblem& problem, const Tensors& forward,
                        const Tensor& gradient) {
  const Operands operands(problem);
  const Tensor pull = operands.batched(gradient);
  const Tensors known{pull, forward[1], forward[2],
                      sum(as_wide_floating(pull) * as_wide_floating(forward[0]), {2})};
  const Tensors by_query = joined(operands.for_rows(false), known);
  const Tensors by_key = joined(operands.for_rows(true), known);
  return {reshape(make_attention(AttentionPart::QueryGradient, by_query), problem.query.shape()),
          reshape(make_attention(AttentionPart::KeyGradient, by_key), problem.key.shape()),
          reshape(make_attention(AttentionPart::ValueGradient, by_key), problem.value.shape())};
}

/// Those of all the differentiable inputs, from ops, which can be differentiated again. The
/// output's gradient is the last argument.
Tensors composed_gradients(const AttentionProblem& problem, const Tensors& arguments) {
  const auto attend = [&](const Tensors& inputs) -> Tensors {
    AttentionProblem given{
        inputs[0],     inputs[1], inputs[2],        inputs.size() > 3 ? inputs[3] : problem.mask,
        problem.scale, 0,         problem.is_causal};
    return {attend_in_tiles(given)};
  };
  return vjp(attend, {arguments.begin(), arguments.end() - 1}, {arguments.back()}).gradients;
}

Tensors pull_back(const AttentionProblem& problem, const Tensors& forward, const Tensor& gradient) {
  const Tensors arguments = joined(differentiable_inputs(problem), {gradient});
  const auto pull_back_again = [problem, arguments](const Tensors& gradients) {
    const auto first_order = [&](const Tensors& x) {
      Tensors all = composed_gradients(problem, x);
      all.resize(gradients.size());
      return all;
    };
    return vjp(first_order, arguments, gradients).gradients;
  };
  return replace_vjp(arguments, fused_gradients(problem, forward, gradient), pull_back_again);
}

/// The kernels give a mask no gradient, so it gets one from the composed form. That is built only
/// if the mask is learned, as no gradient reaches the stand-in otherwise.
Tensor with_mask_gradient(const AttentionProblem& problem, const Tensor& output) {
  const auto to_mask = [problem](const Tensors& gradients) -> Tensors {
    return {composed_gradients(problem, joined(differentiable_inputs(problem), gradients)).back()};
  };
  const Tensor stand_in = replace_vjp({problem.mask}, {zeros_like(output)}, to_mask)[0];
  return replace_vjp({output, stand_in}, {output},
                     [](const Tensors& gradients) { return Tensors(2, gradients[0]); })[0];
}

}  // namespace

bool fusing_pays(const AttentionProblem& problem) {
  const compiler::Target& target = DeviceAccess::backend(problem.query.device()).target();
  if (!target.attention_fit || problem.dropout != 0 || !has_even_operands(problem)) return false;
  const compiler::AttentionSize size{element_count(leading_shape(problem)),
                                     problem.query.dim(-2),
                                     problem.key.dim(-2),
                                     problem.query.dim(-1),
                                     autocast_narrow(problem.query).dtype(),
                                     problem.is_causal};
  const compiler::Fit fit = target.attention_fit(size);
  const bool has_many_scores = size.batches * size.queries * size.keys > kKeptScores;
  return fit == compiler::Fit::Fast || (fit == compiler::Fit::Lean && has_many_scores);
}

Tensor attend_fused(const AttentionProblem& problem) {
  const Shape leading = leading_shape(problem);
  AttentionProblem even = problem;
  for (Tensor* x : {&even.query, &even.key, &even.value})
    *x = broadcast_to(autocast_narrow(*x), joined(leading, {x->dim(-2), x->dim(-1)}));

  const Tensors inputs = Operands(even).for_rows(false);
  const Tensors forward{make_attention(AttentionPart::Output, inputs),
                        make_attention(AttentionPart::Peak, inputs),
                        make_attention(AttentionPart::Normalizer, inputs)};
  const auto rule = [even, forward](const Tensors& gradients) {
    return pull_back(even, forward, gradients[0]);
  };
  const Tensor output = replace_vjp({even.query, even.key, even.value},
                                    {reshape(forward[0], even.query.shape())}, rule)[0];
  return has_floating_mask(even) ? with_mask_gradient(even, output) : output;
}

}  // namespace winesap::nn
