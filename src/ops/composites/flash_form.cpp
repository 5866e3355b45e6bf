#include "ops/composites/flash_form.hpp"

#include <cmath>

#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "ops/composites/attention_views.hpp"
#include "ops/composites/flash_attention.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// Makes the inputs of the passes, which have one batch axis and one number of features.
class FlashPasses {
 public:
  explicit FlashPasses(const AttentionProblem& problem)
      : problem_(problem),
        batch_(problem.output_batch()),
        scores_{problem.query.length(-2), problem.key.length(-2)},
        features_(larger(problem.query.length(-1), problem.value.length(-1))),
        settings_{problem.settings.is_causal, problem.settings.dropout, wanted_heads()} {}

  FlashAttention composite(AttentionPass pass) const { return {pass, settings_}; }

  /// `backward` is what `for_gradients` gave.
  Tensors inputs(AttentionPass pass, const Tensors& backward = {}) const {
    const Tensor mask = problem_.mask.defined() ? problem_.mask : constant(true, DType::Bool);
    const Tensors operands{batched(problem_.query), batched(problem_.key), batched(problem_.value),
                           flattened(mask, scores_),
                           constant(problem_.settings.scale, compute_type(problem_.query.dtype()))};
    const Tensors draws = settings_.dropout > 0 ? Tensors{problem_.seed, problem_.stream}
                                                : Tensors(2, constant(0, DType::UInt64));
    return joined(joined(operands, reach(has_key_rows(pass) ? 0 : 1)), joined(draws, backward));
  }

  /// The inputs from `kGradientInput` on.
  Tensors for_gradients(const Tensor& gradient, const Tensors& forward) const {
    const Tensor delta = sum(as_wide_floating(gradient) * as_wide_floating(forward[0]), {-1});
    const Shape queries{scores_[0]};
    return {batched(gradient), flattened(forward[1], queries), flattened(forward[2], queries),
            flattened(delta, queries)};
  }

  Tensor unbatched(const Tensor& x) const {
    return reshape(x, joined(batch_, Shape(x.shape().begin() + 1, x.shape().end())));
  }

  /// The gradient of `operand`, from that of its batched form.
  Tensor gradient_for(const Tensor& operand, const Tensor& gradient) const {
    const Tensor whole = unbatched(gradient);
    const int added = whole.ndim() - operand.ndim();
    Axes stretched;
    for (int axis = 0; axis < whole.ndim(); ++axis) {
      if (axis < added || is_stretched(operand.length(axis - added), whole.length(axis)))
        stretched.push_back(axis);
    }
    const Tensor total = stretched.empty() ? whole : sum(as_wide_floating(whole), stretched);
    return reshape(astype(total, operand.dtype()), operand.shape());
  }

 private:
  Shape score_shape() const { return joined(batch_, scores_); }

  Tensor constant(Scalar value, DType dtype) const {
    return make_constant(value, {}, dtype, problem_.query.device());
  }

  std::int64_t wanted_heads() const {
    if (batch_.empty() || simplest(batch_.back()).is_symbolic()) return 1;
    const bool is_transposed =
        has_transposed_heads(problem_.query) || has_transposed_heads(problem_.value);
    return is_transposed ? batch_.back().estimate() : 1;
  }

  /// `x` stretched to the batch and `trailing`, with one axis for the batch.
  Tensor flattened(const Tensor& x, const Shape& trailing) const {
    return reshape(broadcast_to(x, joined(batch_, trailing)),
                   joined(Shape{element_count(batch_)}, trailing));
  }

  Tensor batched(const Tensor& x) const {
    return flattened(pad_features(x, features_), {x.length(-2), features_});
  }

  /// Whether finding out where the mask lets a query look costs less than it may save.
  bool surveys_mask() const {
    const Tensor& mask = problem_.mask;
    return mask.defined() && (mask.dtype() == DType::Bool ||
                              !is_same(element_count(mask), element_count(score_shape())));
  }

  /// First, end and whether it is solid, along `axis` of the mask, where the scores have `count`.
  Tensors survey_mask(int axis, const Tensor& count) const {
    const Tensor mask =
        broadcast_to(problem_.mask, broadcast_shapes(problem_.mask.shape(), {1, 1}));
    const bool is_bool = mask.dtype() == DType::Bool;
    const Tensor open = is_bool ? mask : not_equal(mask, -HUGE_VAL);
    const Tensor positions = positions_along(mask, mask.ndim() + axis, DType::Int32);
    const Tensor width = mask.length(axis) == 1 ? count : constant(1, DType::Int32);
    const Tensor first = min(where(open, positions, count), {axis}, true);
    const Tensor end = max(where(open, positions + width, 0), {axis}, true);
    const Tensor clear = sum(where(is_bool ? mask : equal(mask, 0), width, 0), {axis}, true);
    return {first, end, clear >= end - first};
  }

  /// Each row's reach along axis `others` of the scores. Kernels skip what lies beyond.
  Tensors reach(int others) const {
    const Tensor count = size_as_tensor(scores_[others], DType::Int32, problem_.query.device());
    Tensors found = surveys_mask() ? survey_mask(others - 2, count)
                                   : Tensors{constant(0, DType::Int32), count,
                                             constant(!problem_.mask.defined(), DType::Bool)};
    const Shape rows = with_length(score_shape(), static_cast<int>(batch_.size()) + others, 1);
    for (Tensor& part : found) part = broadcast_to(part, rows);
    if (problem_.settings.is_causal) {
      const Tensor own = positions_along(found[0], found[0].ndim() - 1 - others, DType::Int32);
      others == 0 ? found[0] = maximum(found[0], own) : found[1] = minimum(found[1], own + 1);
    }
    for (Tensor& part : found) part = reshape(part, {element_count(batch_), scores_[1 - others]});
    return found;
  }

  AttentionProblem problem_;
  Shape batch_;
  Shape scores_;
  Size features_;
  FlashSettings settings_;
};

/// Lone queries whose heads share their keys become the rows of one head, which reads those once.
/// Every score keeps its place in row-major order.
AttentionProblem with_shared_heads_as_rows(AttentionProblem problem) {
  const Shape batch = problem.output_batch();
  if (batch.empty() || !is_same(problem.query.length(-2), 1) || problem.settings.is_causal)
    return problem;
  const auto whole = [&](const Tensor& x) {
    return broadcast_to(x, joined(batch, Shape{x.length(-2), x.length(-1)}));
  };
  const Size repeats = head_repeats(whole(problem.key));
  if (is_same(repeats, 1) || !is_same(repeats, head_repeats(whole(problem.value)))) return problem;
  const Shape fewer =
      with_length(batch, static_cast<int>(batch.size()) - 1, batch.back() / repeats);
  const auto as_rows = [&](const Tensor& x) {
    return reshape(x, joined(fewer, Shape{repeats, x.length(-1)}));
  };
  const auto first_copy = [&](const Tensor& x) {
    const Shape copies = joined(fewer, Shape{repeats, x.length(-2), x.length(-1)});
    return squeeze(slice(reshape(whole(x), copies), -3, 0, 1), -3);
  };
  const Tensor& mask = problem.mask;
  if (mask.defined() && mask.ndim() >= 3 && !is_same(mask.length(-3), 1))
    problem.mask = as_rows(whole(mask));
  problem.query = as_rows(whole(problem.query));
  problem.key = first_copy(problem.key);
  problem.value = first_copy(problem.value);
  return problem;
}

/// The passes take the narrower of the keys and the values with zeros after them.
bool has_flash_form(const AttentionProblem& problem) {
  const DType dtype = problem.query.dtype();
  if (problem.key.dtype() != dtype || problem.value.dtype() != dtype || !is_floating(dtype))
    return false;
  // Dropout numbers the batches of the scores.
  if (problem.settings.dropout > 0 &&
      !is_same(element_count(problem.score_batch()), element_count(problem.output_batch()))) {
    return false;
  }
  const Size a = simplest(problem.query.length(-1));
  const Size b = simplest(problem.value.length(-1));
  return is_same(a, b) || (!a.is_symbolic() && !b.is_symbolic() && a <= 2 * b && b <= 2 * a);
}

bool is_worth_taking(Fit fit, const AttentionProblem& problem) {
  return fit == Fit::Fast || (fit == Fit::Lean && problem.estimated_scores() > kKeptScores);
}

Tensors forward_results(const AttentionProblem& problem) {
  return problem.known.empty() ? flash_attention_results(problem) : problem.known;
}

}  // namespace

bool takes_flash_form(const AttentionProblem& problem, const KernelFit& fit) {
  if (!has_flash_form(problem)) return false;
  if (problem.settings.forces_flash) return true;
  if (problem.estimated_scores() == 0) return false;
  const FlashPasses passes(with_shared_heads_as_rows(problem));
  const AttentionPass pass = AttentionPass::Forward;
  return is_worth_taking(fit(passes.composite(pass), passes.inputs(pass)), problem);
}

GradientForm choose_gradient_form(const AttentionProblem& problem, const Tensor& gradient,
                                  bool wants_mask, const KernelFit& fit) {
  if (!takes_flash_form(problem, fit)) return GradientForm::Composed;
  if (problem.settings.forces_flash)
    return wants_mask ? GradientForm::FlashStoringScores : GradientForm::Flash;
  const FlashPasses passes(problem);
  const Tensors backward = passes.for_gradients(gradient, forward_results(problem));
  const auto fit_of = [&](AttentionPass pass) {
    return fit(passes.composite(pass), passes.inputs(pass, backward));
  };
  if (!is_worth_taking(fit_of(AttentionPass::QueryGradient), problem))
    return GradientForm::Composed;
  if (!wants_mask && fit_of(AttentionPass::AllGradients) == Fit::Fast)
    return GradientForm::FlashInOnePass;
  // Memory must stay linear in the length, unless a learned mask has already made it quadratic.
  const bool is_quadratic = wants_mask && problem.mask.ndim() >= 2 &&
                            !is_same(problem.mask.length(-1), 1) &&
                            !is_same(problem.mask.length(-2), 1);
  const bool are_few = problem.estimated_scores() <= kKeptScores;
  const Fit storing = are_few || is_quadratic ? fit_of(AttentionPass::ScoreGradients) : Fit::None;
  if (wants_mask ? storing != Fit::None : storing == Fit::Fast)
    return GradientForm::FlashStoringScores;
  return wants_mask && are_few ? GradientForm::Composed : GradientForm::Flash;
}

Tensors flash_attention_results(const AttentionProblem& problem) {
  const FlashPasses passes(with_shared_heads_as_rows(problem));
  const AttentionPass pass = AttentionPass::Forward;
  const Tensors found = apply_composite(passes.composite(pass), passes.inputs(pass));
  const Shape rows = joined(problem.output_batch(), Shape{problem.query.length(-2)});
  const Size features = problem.value.length(-1);
  return {reshape(first_features(found[0], features), joined(rows, Shape{features})),
          reshape(found[1], rows), reshape(found[2], rows)};
}

Tensors flash_attention_gradients(const AttentionProblem& problem, const Tensor& gradient,
                                  GradientForm form) {
  using enum AttentionPass;
  const bool stores_scores = form == GradientForm::FlashStoringScores;
  const FlashPasses passes(problem);
  const Tensors backward = passes.for_gradients(gradient, forward_results(problem));
  const Tensors by_query = passes.inputs(QueryGradient, backward);
  AttentionPass key_pass = stores_scores ? ScoreGradients : KeyValueGradients;
  if (form == GradientForm::FlashInOnePass) key_pass = AllGradients;
  const Tensors by_key = passes.inputs(key_pass, backward);
  Tensor of_query;
  if (key_pass == KeyValueGradients)
    of_query = apply_composite(passes.composite(QueryGradient), by_query)[0];
  const Tensors of_keys = apply_composite(passes.composite(key_pass), by_key);
  if (key_pass != KeyValueGradients)
    of_query = stores_scores ? query_gradient_from(of_keys[2], by_key) : of_keys[2];
  const auto gradient_for = [&](const Tensor& operand, const Tensor& padded) {
    return passes.gradient_for(operand, first_features(padded, operand.length(-1)));
  };
  Tensors gradients{gradient_for(problem.query, of_query), gradient_for(problem.key, of_keys[0]),
                    gradient_for(problem.value, of_keys[1])};
  if (stores_scores && problem.mask.defined() && problem.mask.dtype() != DType::Bool)
    gradients.push_back(passes.gradient_for(problem.mask, of_keys[2]));
  return gradients;
}

}  // namespace winesap
