/// Activations and losses, against their formulas in float64 and against finite differences.
#include <cmath>
#include <functional>

#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

namespace functional = nn::functional;
using nn::Reduction;
using test::has_values;
using test::throws;

class Functions : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(Functions);

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

void expect_activation(const nn::Layer& layer, const std::function<double(double)>& formula) {
  const std::vector<float> points{-300, -12, -1.5, -0.01F, 0.02F, 0.7F, 4, 25, 300};
  std::vector<double> values;
  std::vector<double> slopes;
  for (const double x : points) {
    values.push_back(formula(x));
    slopes.push_back((formula(x + 1e-6) - formula(x - 1e-6)) / 2e-6);
  }
  const auto [outputs, gradients] = vjp([&](const Tensors& x) { return Tensors{layer(x[0])}; },
                                        {Tensor::from(points)}, {ones({std::ssize(points)})});
  evaluate({outputs[0], gradients[0]});
  EXPECT_TRUE(has_values(outputs[0], values, 1e-5));
  EXPECT_TRUE(has_values(gradients[0], slopes, 1e-5));
  EXPECT_TRUE(std::isnan(layer(Tensor::from<float>({NAN})).item()));
}

TEST_P(Functions, RectifiersMatchTheirFormulas) {
  expect_activation(nn::ReLU(), [](double x) { return x > 0 ? x : 0; });
  expect_activation(nn::LeakyReLU(0.2), [](double x) { return x > 0 ? x : 0.2 * x; });
  expect_activation(nn::ELU(1.5), [](double x) { return x > 0 ? x : 1.5 * std::expm1(x); });
}

TEST_P(Functions, SmoothActivationsMatchTheirFormulas) {
  expect_activation(nn::Sigmoid(), logistic);
  expect_activation(nn::SiLU(), [](double x) { return x * logistic(x); });
  expect_activation(nn::Tanh(), [](double x) { return std::tanh(x); });
  expect_activation(nn::Softplus(2), [](double x) { return std::log1p(std::exp(2 * x)) / 2; });
  expect_activation(nn::GELU(), [](double x) { return x * std::erfc(-x / std::sqrt(2)) / 2; });
  expect_activation(nn::GELU(nn::GeluApproximation::Tanh), [](double x) {
    return x * logistic(2 * std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x));
  });
}

/// Rows with the probabilities 1/8, 2/8, 5/8 and 4/8, 3/8, 1/8.
Tensor known_logits() { return log(Tensor::from<float>({1, 2, 5, 4, 3, 1}, {2, 3})) + 30; }
double surprise(double eighths) { return -std::log(eighths / 8); }

TEST_P(Functions, CrossEntropyAndItsGradient) {
  const Tensor labels = Tensor::from<int>({2, 1});
  const auto [loss, gradients] = value_and_grad(
      [&](const Tensors& x) { return functional::cross_entropy(x[0], labels); }, {known_logits()});
  EXPECT_TRUE(has_values(loss, {(surprise(5) + surprise(3)) / 2}, 1e-5));
  EXPECT_TRUE(has_values(gradients[0] * 16, {1, 2, -3, 4, -5, 1}, 1e-4));
}

TEST_P(Functions, CrossEntropyOptions) {
  const Tensor labels = Tensor::from<std::int64_t>({2, 1});
  const auto loss = [&](const Tensor& target, const nn::CrossEntropyOptions& options) {
    return nn::CrossEntropyLoss(options)(known_logits(), target);
  };
  EXPECT_TRUE(has_values(loss(labels, {.weight = Tensor::from<float>({9, 1, 3})}),
                         {(3 * surprise(5) + surprise(3)) / 4}, 1e-5));
  EXPECT_TRUE(
      has_values(loss(Tensor::from<int>({-100, 1}), {.ignore_index = -100}), {surprise(3)}, 1e-5));
  const std::vector<double> smoothed{0.1 * surprise(1) + 0.1 * surprise(2) + 0.8 * surprise(5),
                                     0.1 * surprise(4) + 0.8 * surprise(3) + 0.1 * surprise(1)};
  const nn::CrossEntropyOptions smoothing{.reduction = Reduction::None, .label_smoothing = 0.3};
  EXPECT_TRUE(has_values(loss(labels, smoothing), smoothed, 1e-5));
  EXPECT_TRUE(has_values(loss(one_hot(labels, 3), smoothing), smoothed, 1e-5));
  EXPECT_TRUE(has_values(
      nn::NLLLoss({.reduction = Reduction::Sum})(
          expand_dims(matrix_transpose(log_softmax(known_logits())), 0), expand_dims(labels, 0)),
      {surprise(5) + surprise(3)}, 1e-5));
}

TEST_P(Functions, AMaskedClassDoesNotSpoilCrossEntropy) {
  const Tensor logits = Tensor::from<float>({0, -INFINITY, 0}, {1, 3});
  EXPECT_TRUE(
      has_values(functional::cross_entropy(logits, Tensor::from<int>({0})), {std::log(2)}, 1e-6));
}

TEST_P(Functions, ALabelOutOfRangeIsReported) {
  for (const int label : {-1, 3}) {
    const Tensor loss = functional::cross_entropy(known_logits(), Tensor::from<int>({0, label}));
    EXPECT_TRUE(throws<IndexError>([&] { loss.item(); }, "range"));
  }
}

TEST_P(Functions, RegressionLosses) {
  const Tensor input = Tensor::from<float>({0.5, -3, 2});
  const Tensor target = Tensor::from<float>({0, 1, 2});
  EXPECT_TRUE(has_values(nn::MSELoss()(input, target), {16.25 / 3}, 1e-6));
  EXPECT_TRUE(has_values(nn::L1Loss(Reduction::Sum)(input, target), {4.5}));
  EXPECT_TRUE(has_values(nn::HuberLoss(Reduction::None, 2)(input, target), {0.125, 6, 0}));
}

TEST_P(Functions, BinaryCrossEntropyStaysFinite) {
  const nn::BCEWithLogitsLoss loss({.reduction = Reduction::None, .pos_weight = full({}, 2)});
  EXPECT_TRUE(has_values(loss(Tensor::from<float>({-200, 200, 0}), Tensor::from<float>({1, 0, 1})),
                         {400, 200, 2 * std::log(2)}, 1e-6));
}

TEST(LossShapes, MistakesAreNamed) {
  const Tensor logits = zeros({4, 3});
  EXPECT_TRUE(throws<ShapeError>([] { nn::MSELoss()(zeros({4, 1}), zeros({4})); }, "[4, 1]"));
  EXPECT_TRUE(throws<TypeError>([&] { nn::CrossEntropyLoss()(logits, zeros({4})); }, "integers"));
  EXPECT_TRUE(throws<ShapeError>([&] { nn::CrossEntropyLoss()(logits, arange(3)); }, "needs [4]"));
}

}  // namespace
}  // namespace winesap
