/// Batch normalization's state, and the two deep reference models.
#include "models/models.hpp"
#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/winesap.hpp"

namespace winesap {
namespace {

class DeepModels : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(DeepModels);

TEST_P(DeepModels, BatchNormEvaluatesWithWhatItSawInTraining) {
  const nn::BatchNorm layer(1, {.eps = 0, .momentum = 0.5});
  const Tensor batch = Tensor::from<float>({1, 3}, {2, 1});
  const CompiledFunction step = compile([&](const Tensors& x) { return Tensors{layer(x[0])}; });
  step({batch});
  EXPECT_TRUE(test::has_values(step({batch})[0], {-1, 1}, 1e-6));
  const nn::StateDict state = layer.state_dict();
  EXPECT_EQ(state.at("running_mean").item(), 1.5);
  EXPECT_EQ(state.at("running_var").item(), 1.75);
  EXPECT_EQ(state.at("num_batches_tracked").item(), 2);
  EXPECT_TRUE(test::throws<ShapeError>([&] { layer(ones({1, 1})); }, "more than one value"));
  layer.eval();
  EXPECT_TRUE(test::has_values(square(layer(batch)), {1 / 7.0, 9 / 7.0}, 1e-6));
}

TEST_P(DeepModels, GptDoesNotLookAhead) {
  const nn::Sequential model = nn::build_model({"gpt", {4}, {8, 2, 1}, 5});
  const Tensor outputs = model(Tensor::from<int>({1, 2, 3, 1, 2, 4}, {2, 3}));
  ASSERT_EQ(outputs.shape(), (Shape{2, 3, 5}));
  const auto gaps = max(abs(outputs - flip(outputs, {0})), {0, 2}).to_vector<float>();
  EXPECT_LT(gaps[0] + gaps[1], 1e-5);
  EXPECT_GT(gaps[2], 1e-2);
  EXPECT_TRUE(test::throws<IndexError>([&] { sum(model(full({1, 3}, -1, DType::Int32))).item(); },
                                       "range"));
}

std::int64_t count_weights(const nn::Architecture& architecture) {
  std::int64_t count = 0;
  for (const Variable& parameter : nn::build_model(architecture).parameters()) {
    count += parameter.value().size();
  }
  return count;
}

TEST(DeepModelSizes, AreThoseOfThePeersModels) {
  EXPECT_EQ(count_weights({"resnet18", {3, 32, 32}, {}, 10}), 11'173'962);
  EXPECT_EQ(count_weights({"gpt", {256}, {}, 256}), 10'942'720);
  EXPECT_EQ(nn::build_model({"resnet18", {1, 9, 5}, {}, 3})(zeros({2, 1, 9, 5})).shape(),
            (Shape{2, 3}));
}

}  // namespace
}  // namespace winesap
