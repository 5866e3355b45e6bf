/// A mistake throws where the node is built, and the message names the op and what it was given.

#include "support/devices.hpp"
#include "support/expectations.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/compile.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

#define EXPECT_REFUSED(Kind, expression, words) \
  EXPECT_TRUE(test::throws<Kind>([&] { (void)(expression); }, words))

namespace winesap {
namespace {

class Mistakes : public test::OnCpu {
 protected:
  const Tensor matrix = ones({2, 3});
  const Tensor images = ones({1, 4, 5, 5});
};

TEST_F(Mistakes, InCreation) {
  EXPECT_REFUSED(ShapeError, zeros({2, -3}), "[2, -3] has a negative length");
  EXPECT_REFUSED(ShapeError, zeros({1LL << 40, 1LL << 40}), "too many elements");
  EXPECT_REFUSED(ShapeError, Tensor::from<float>({1, 2, 3}, {2, 2}), "float32[2, 2] has 4");
  EXPECT_REFUSED(UsageError, Tensor() + 1, "undefined");
  EXPECT_REFUSED(UsageError, matrix + Tensor(), "undefined");
  EXPECT_REFUSED(UsageError, random::bernoulli({2}, 1.5), "bernoulli: the probability is 1.5");
  EXPECT_REFUSED(UsageError, random::randint({2}, 3, 3), "randint: low (3)");
}

TEST_F(Mistakes, InElementwiseOps) {
  EXPECT_REFUSED(ShapeError, matrix + ones({4}), "add: [2, 3] and [4] do not broadcast");
  EXPECT_REFUSED(ShapeError, where(matrix > 0, ones({4}), 0), "where: [2, 3] and [4]");
  EXPECT_REFUSED(TypeError, matrix & matrix, "but got float32");
  EXPECT_REFUSED(TypeError, ones({2}, DType::Int8) + 300, "300 does not fit in int8");
}

TEST_F(Mistakes, InViews) {
  EXPECT_REFUSED(ShapeError, reshape(matrix, {4}), "reshape: [2, 3] has 6 elements, but [4] has 4");
  EXPECT_REFUSED(ShapeError, reshape(matrix, {-1, 4}), "turns [2, 3] into [-1, 4]");
  EXPECT_REFUSED(ShapeError, reshape(matrix, {-1, -1}), "reshape");
  EXPECT_REFUSED(ShapeError, squeeze(matrix, 0), "squeeze: axis 0 of [2, 3]");
  EXPECT_REFUSED(ShapeError, permute_dims(matrix, {0}), "every axis of [2, 3]");
  EXPECT_REFUSED(ShapeError, permute_dims(matrix, {0, -2}), "is repeated");
  EXPECT_REFUSED(ShapeError, broadcast_to(matrix, {3}), "[2, 3] does not stretch to [3]");
  EXPECT_REFUSED(ShapeError, slice(matrix, 0, 0, 2, 0), "slice: the step is 0");
  EXPECT_REFUSED(ShapeError, pad(matrix, {{1, 1}}), "pad: got 1 pairs of widths for [2, 3]");
  EXPECT_REFUSED(ShapeError, concat({}), "concat: there are no tensors");
  EXPECT_REFUSED(ShapeError, concat({matrix, ones({2, 4})}), "concat: [2, 3] and [2, 4] differ");
}

TEST_F(Mistakes, InReductions) {
  EXPECT_REFUSED(ShapeError, sum(matrix, {2}), "sum: axis 2 is out of range for 2 dimensions");
  EXPECT_REFUSED(ShapeError, mean(matrix, {-3}), "mean: axis -3");
  EXPECT_REFUSED(ShapeError, softmax(matrix, 2), "softmax: axis 2");
  EXPECT_REFUSED(ShapeError, max(ones({2, 0}), {1}), "max: [2, 0] has no elements");
  EXPECT_REFUSED(ShapeError, matrix.item(), "item: [2, 3]");
}

TEST_F(Mistakes, InProducts) {
  EXPECT_REFUSED(ShapeError, matmul(matrix, matrix), "inner sizes differ in [2, 3] @ [2, 3]");
  EXPECT_REFUSED(ShapeError, matmul(ones({2, 2, 2}), ones({3, 2, 2})), "matmul");
  EXPECT_REFUSED(ShapeError, conv2d(matrix, images), "conv2d: the input is [2, 3]");
  EXPECT_REFUSED(ShapeError, conv2d(images, ones({2, 3, 3, 3})), "[1, 4, 5, 5] has 4 channels");
  EXPECT_REFUSED(ShapeError, conv2d(images, ones({2, 4, 6, 6})), "does not fit into the input");
  EXPECT_REFUSED(ShapeError, conv2d(images, ones({2, 4, 3, 3}), ones({3})), "the bias is [3]");
  EXPECT_REFUSED(ShapeError, conv2d(images, images, {}, {.stride = 0}), "conv2d: the stride");
  EXPECT_REFUSED(ShapeError, max_pool2d(images, 2, {.padding = 2}), "max_pool2d: the padding");
}

TEST_F(Mistakes, InIndexing) {
  EXPECT_REFUSED(TypeError, take(matrix, ones({2})), "take: indices must be integers");
  EXPECT_REFUSED(ShapeError, take_along_axis(matrix, arange(2)), "as many axes as the tensor");
  EXPECT_REFUSED(ShapeError, scatter(matrix, reshape(arange(2), {2, 1}), ones({5})), "scatter");
  EXPECT_REFUSED(IndexError, take(ones({0}), arange(2)), "an axis of length 0");
}

TEST_F(Mistakes, InGradients) {
  const auto first = [](const Tensors& x) { return x[0]; };
  const auto all = [](const Tensors& x) { return x; };
  EXPECT_REFUSED(ShapeError, grad(first, {matrix}), "grad: the function returns [2, 3]");
  EXPECT_REFUSED(TypeError, grad(first, {arange(1)}), "grad: an input is int32");
  EXPECT_REFUSED(UsageError, vjp(all, {matrix}, {}), "0 cotangents for 1 results");
  EXPECT_REFUSED(ShapeError, vjp(all, {matrix}, {ones({3})}), "its cotangent is [3]");
}

TEST_F(Mistakes, InVariablesAndBranches) {
  const Variable variable(matrix);
  EXPECT_REFUSED(ShapeError, variable.assign(ones({3})), "shape [2, 3], but the value has [3]");
  EXPECT_REFUSED(TypeError, variable.assign(matrix > 0), "float32, but the value is bool");

  const auto wide = [&] { return Tensors{matrix}; };
  const auto narrow = [] { return Tensors{ones({3})}; };
  EXPECT_REFUSED(ShapeError, cond(matrix > 0, wide, wide), "cond: the predicate is [2, 3]");
  EXPECT_REFUSED(TypeError, cond(ones({}), wide, wide), "must be bool");
  EXPECT_REFUSED(ShapeError, cond(ones({}) > 0, wide, narrow), "the other (float32[3])");
}

TEST_F(Mistakes, InDeviceNames) {
  EXPECT_REFUSED(UsageError, Device("cuda"), "\"cuda\" is not a device name");
  EXPECT_REFUSED(UsageError, Device("vulkan:x"), "there is no device \"vulkan:x\"");
  EXPECT_REFUSED(UsageError, Device("vulkan:99"), "this machine has");
}

}  // namespace
}  // namespace winesap
