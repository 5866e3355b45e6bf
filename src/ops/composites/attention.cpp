#include "ops/composites/attention.hpp"

#include "graph/composite.hpp"
#include "graph/shape.hpp"
#include "ops/autocast.hpp"
#include "ops/common.hpp"
#include "ops/composites/flash_form.hpp"
#include "ops/composites/tiled_attention.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

namespace winesap {
namespace {

constexpr int kMask = 3;
constexpr int kResultCount = 3;

Shape batch_of(const Tensor& x) { return Shape(x.shape().begin(), x.shape().end() - 2); }

/// The inputs of both composites begin (query, key, value), then the mask if there is one, then
/// the seed and the stream if there is dropout, then the forward results if those are known.
struct AttentionAttributes {
  AttentionSettings settings;
  bool has_mask = false;
  bool has_known = false;
  bool gives_statistics = false;

  std::vector<Composite::Field> fields() const {
    return {{"scale", settings.scale},
            {"dropout", settings.dropout},
            {"causal", Size(settings.is_causal)},
            {"masked", Size(has_mask)},
            {"known", Size(has_known)},
            {"statistics", Size(gives_statistics)},
            {"forces_flash", Size(settings.forces_flash)}};
  }

  AttentionProblem problem(const Tensors& inputs) const {
    AttentionProblem found{inputs[0], inputs[1], inputs[2], {}, settings};
    auto next = inputs.begin() + kMask;
    if (has_mask) found.mask = *next++;
    if (settings.dropout > 0) {
      found.seed = *next++;
      found.stream = *next++;
    }
    if (has_known) found.known.assign(next, next + kResultCount);
    return found;
  }
};

/// Takes the output's gradient as its last input, and gives those of the wanted inputs.
class AttentionGradient final : public Composite {
 public:
  AttentionGradient(const AttentionAttributes& attributes, Axes wanted)
      : attributes_(attributes), wanted_(std::move(wanted)) {}

  std::string_view name() const override { return "attention_gradient"; }
  std::vector<Field> fields() const override {
    return joined(attributes_.fields(), {{"inputs", wanted_}});
  }
  TensorTypes output_types(const Tensors& inputs) const override {
    return types_of(pick(inputs, wanted_));
  }

  Tensors decompose(const Tensors& inputs) const override {
    if (!attributes_.settings.forces_flash) return differentiate(attend_plainly, inputs, wanted_);
    // A second derivative must see how the forward results depend on the operands.
    AttentionProblem problem = attributes_.problem(inputs);
    problem.known.clear();
    const GradientForm form = wants_mask() ? GradientForm::FlashStoringScores : GradientForm::Flash;
    return pick(flash_attention_gradients(problem, inputs.back(), form), wanted_);
  }

  Tensors lower(const Tensors& inputs, const KernelFit& fit) const override {
    const AttentionProblem problem = attributes_.problem(inputs);
    const GradientForm form = choose_gradient_form(problem, inputs.back(), wants_mask(), fit);
    if (form == GradientForm::Composed) return differentiate(attend_in_tiles, inputs, wanted_);
    Tensors gradients = flash_attention_gradients(problem, inputs.back(), form);
    if (wants_mask() && form != GradientForm::FlashStoringScores)
      gradients.push_back(differentiate(attend_in_tiles, inputs, {kMask})[0]);
    return pick(gradients, wanted_);
  }

 private:
  bool wants_mask() const { return wanted_.back() == kMask; }

  Tensors differentiate(Tensor (*form)(const AttentionProblem&), const Tensors& inputs,
                        const Axes& wanted) const {
    const auto of_wanted = [&](const Tensors& sources) -> Tensors {
      Tensors all = inputs;
      for (std::size_t i = 0; i < sources.size(); ++i) all[wanted[i]] = sources[i];
      return {form(attributes_.problem(all))};
    };
    return winesap::vjp(of_wanted, pick(inputs, wanted), {inputs.back()}).gradients;
  }

  AttentionAttributes attributes_;
  Axes wanted_;
};

/// Its gradient computes the output and the probabilities again, unless the problem knows them, and
/// the compiler then shares them with the forward pass.
class Attention final : public Composite {
 public:
  explicit Attention(const AttentionAttributes& attributes) : attributes_(attributes) {}

  std::string_view name() const override { return "attention"; }
  std::vector<Field> fields() const override { return attributes_.fields(); }
  TensorTypes output_types(const Tensors& inputs) const override {
    const AttentionProblem problem = attributes_.problem(inputs);
    const Shape rows = joined(problem.output_batch(), Shape{problem.query.length(-2)});
    TensorTypes types{
        {joined(rows, Shape{problem.value.length(-1)}), floating_dtype(problem.value)}};
    if (attributes_.gives_statistics)
      types.resize(kResultCount, {rows, compute_type(floating_dtype(problem.query))});
    return types;
  }

  Tensors decompose(const Tensors& inputs) const override {
    const AttentionProblem problem = attributes_.problem(inputs);
    return problem.settings.forces_flash ? flash(problem) : composed(attend_plainly, problem);
  }

  Tensors lower(const Tensors& inputs, const KernelFit& fit) const override {
    const AttentionProblem problem = attributes_.problem(inputs);
    return takes_flash_form(problem, fit) ? flash(problem) : composed(attend_in_tiles, problem);
  }

  Tensors vjp(const VjpArguments& call) const override {
    Axes wanted;
    for (int i = 0; i < (attributes_.has_mask ? kMask + 1 : kMask); ++i) {
      if (call.wanted[i]) wanted.push_back(i);
    }
    Tensors gradients(call.inputs.size());
    if (wanted.empty() || !call.cotangents[0].defined()) return gradients;
    const Tensors found = apply_composite(AttentionGradient(attributes_, wanted),
                                          joined(call.inputs, {call.cotangents[0]}));
    for (std::size_t i = 0; i < found.size(); ++i) gradients[wanted[i]] = found[i];
    return gradients;
  }

 private:
  Tensors flash(const AttentionProblem& problem) const {
    Tensors results = flash_attention_results(problem);
    results.resize(attributes_.gives_statistics ? kResultCount : 1);
    return results;
  }

  Tensors composed(Tensor (*form)(const AttentionProblem&), const AttentionProblem& problem) const {
    const Tensors output{form(problem)};
    return attributes_.gives_statistics ? joined(output, softmax_statistics(problem)) : output;
  }

  AttentionAttributes attributes_;
};

/// The seed and the next stream of the device's generator.
Tensors draw_stream(Device device) {
  const DeviceScope scope(device);
  const std::scoped_lock lock(graph_mutex());
  const Variables state = random::default_generator().state();
  const Tensor seed = state[0].value();
  const Tensor stream = state[1].value();
  state[1].assign(stream + 1);
  return {seed, stream};
}

Tensors apply_attention(const AttentionProblem& problem, bool gives_statistics) {
  Tensors inputs{autocast_narrow(problem.query), autocast_narrow(problem.key),
                 autocast_narrow(problem.value)};
  if (problem.mask.defined()) inputs.push_back(problem.mask);
  if (problem.settings.dropout > 0) {
    inputs = joined(inputs, problem.seed.defined() ? Tensors{problem.seed, problem.stream}
                                                   : draw_stream(problem.query.device()));
  }
  const Attention composite(
      {problem.settings, problem.mask.defined(), !problem.known.empty(), gives_statistics});
  return apply_composite(composite, joined(inputs, problem.known));
}

}  // namespace

Shape AttentionProblem::score_batch() const {
  return broadcast_for("attention", batch_of(query), batch_of(key));
}

Shape AttentionProblem::output_batch() const {
  return broadcast_for("attention", score_batch(), batch_of(value));
}

Shape AttentionProblem::score_shape() const {
  return joined(score_batch(), Shape{query.length(-2), key.length(-2)});
}

std::int64_t AttentionProblem::estimated_scores() const {
  return element_count(score_shape()).estimate();
}

Tensor attend(const AttentionProblem& problem) { return apply_attention(problem, false)[0]; }

Tensors attend_with_statistics(const AttentionProblem& problem) {
  return apply_attention(problem, true);
}

}  // namespace winesap
