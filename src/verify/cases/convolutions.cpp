/// Convolution and pooling, with both gradients. The known values are PyTorch's.

#include "verify/cases/table.hpp"

namespace winesap::verify {
namespace {

void add_convolution_options(const Family& family) {
  const auto add = [&](const std::string& name, const Shape& image, const Shape& weight,
                       const Conv2dOptions& options) {
    family
        .add(name, {exact_reals(image), exact_reals(weight)},
             [options](const Tensors& x) -> Tensors { return {conv2d(x[0], x[1], {}, options)}; })
        .with_gradients();
  };
  add("one channel", {3, 1, 12, 12}, {32, 1, 3, 3}, {});
  add("odd channels", {2, 3, 9, 7}, {5, 3, 3, 2}, {.padding = 1});
  add("channels in fours", {2, 16, 7, 7}, {36, 16, 3, 3}, {.padding = 1});
  add("pointwise", {2, 12, 5, 6}, {8, 12, 1, 1}, {});
  add("stride with a remainder", {2, 4, 10, 9}, {8, 4, 3, 3}, {.stride = 2, .padding = {1, 0}});
  add("stride beyond the kernel", {1, 3, 11, 8}, {4, 3, 2, 1}, {.stride = {3, 2}});
  add("dilated", {2, 4, 9, 11}, {3, 4, 3, 2}, {.stride = {1, 2}, .padding = 2, .dilation = {2, 3}});
  add("padding beyond the kernel", {1, 2, 3, 2}, {3, 2, 2, 2}, {.padding = 3});
  add("kernel as large as the image", {3, 5, 4, 4}, {6, 5, 4, 4}, {});
  add("groups", {2, 6, 6, 5}, {9, 2, 3, 3}, {.padding = 1, .groups = 3});
  add("depthwise", {2, 8, 7, 7}, {8, 1, 3, 3}, {.stride = 2, .padding = 1, .groups = 8});
  add("many pixels", {8, 4, 26, 26}, {4, 4, 3, 3}, {});
  add("empty batch", {0, 2, 5, 5}, {3, 2, 3, 3}, {});
}

// With this many channels, a small GPU gives its threads blocks of results.
void add_depthwise_convolutions(const Family& family) {
  const auto add = [&](const std::string& name, const Shape& image, const Shape& weight,
                       const ConvOptions& options, DType dtype = DType::Float32) {
    family
        .add("depthwise, " + name, {exact_reals(image, dtype), exact_reals(weight, dtype)},
             [options](const Tensors& x) -> Tensors { return {conv(x[0], x[1], {}, options)}; })
        .with_gradients();
  };
  add("ragged blocks", {2, 96, 11, 13}, {96, 1, 3, 3}, {.padding = {1}, .groups = 96});
  add("strided", {2, 64, 14, 17}, {64, 1, 5, 5}, {.stride = {2}, .padding = {2}, .groups = 64},
      DType::BFloat16);
  add("one axis, two outputs each", {3, 30, 101}, {60, 1, 4}, {.stride = {3}, .groups = 30});
  family
      .add("depthwise, infinite gradient", {listed({1, 2, 4}, {1}), listed({2, 1, 3}, {1})},
           [](const Tensors& x) -> Tensors {
             const auto convolved = [&](const Tensors& image) -> Tensors {
               return {conv(image[0], x[1], {}, {.stride = {2}, .padding = {1}, .groups = 2})};
             };
             return vjp(convolved, {x[0]}, {full({1, 2, 2}, kInfinity)}).gradients;
           })
      .gives({std::vector<Scalar>(8, kInfinity)});
}

void add_known_convolutions(const Family& family) {
  family
      .add(
          "known, every option", {counting({1, 2, 3, 4}), counting({4, 1, 2, 2}), counting({4})},
          [](const Tensors& x) -> Tensors {
            return {conv2d(x[0], x[1], x[2],
                           {.stride = {2, 1}, .padding = {1, 0}, .dilation = {1, 2}, .groups = 2})};
          })
      .with_gradients()
      .gives(
          {{6, 11, 52, 58, 15, 28, 165, 187, 276, 297, 734, 772, 381, 410, 1039, 1093},
           {8, 8, 10, 10, 4, 4, 6, 6, 8, 8, 10, 10, 24, 24, 26, 26, 20, 20, 22, 22, 24, 24, 26, 26},
           {9, 13, 18, 26, 9, 13, 18, 26, 33, 37, 66, 74, 33, 37, 66, 74},
           {4, 4, 4, 4}});
  family
      .add("sliced weight", {counting({1, 2, 2, 4})},
           [](const Tensors& x) -> Tensors {
             return {conv2d(reshape(arange(18, DType::Float32), {1, 2, 3, 3}),
                            slice(x[0], 3, 1, 4, 2))};
           })
      .with_gradients()
      .gives({{588, 652, 780, 844}, {0, 8, 0, 12, 0, 20, 0, 24, 0, 44, 0, 48, 0, 56, 0, 60}});
}

void add_fused_convolutions(const Family& family) {
  family.add("65537 output channels", {listed({1, 1, 1, 2}, {1, 2}), counting({65537, 1, 1, 1})},
             [](const Tensors& x) -> Tensors { return {conv2d(x[0], x[1] + 1)}; });
  family
      .add("computed image with padding", {reals({2, 6, 5, 4}), reals({3, 4, 3, 3})},
           [](const Tensors& x) -> Tensors {
             return {conv2d(exp(moveaxis(x[0], 3, 1)), x[1], {}, {.padding = 1})};
           })
      .with_gradients();
  family
      .add("two layers with pooling",
           {reals({2, 3, 11, 11}), reals({8, 3, 3, 3}), reals({8}), reals({4, 8, 2, 2})},
           [](const Tensors& x) -> Tensors {
             const Tensor features = max_pool2d(maximum(conv2d(x[0], x[1], x[2]), 0), 2);
             return {flatten(conv2d(features, x[3]), 1)};
           })
      .with_gradients();
}

}  // namespace

void add_convolution_cases(const Family& family) {
  add_convolution_options(family);
  add_depthwise_convolutions(family);
  add_known_convolutions(family);
  add_fused_convolutions(family);
}

void add_pooling_cases(const Family& family) {
  const auto add = [&](const std::string& name, const Shape& image, Size2d kernel,
                       const Pool2dOptions& options) {
    family
        .add(name, {reals(image)},
             [=](const Tensors& x) -> Tensors {
               return {max_pool2d(x[0], kernel, options), avg_pool2d(x[0], kernel, options)};
             })
        .with_gradients();
  };
  add("tiling", {2, 8, 6, 8}, 2, {});
  add("with a remainder", {3, 3, 7, 11}, {2, 3}, {});
  add("overlapping", {2, 4, 8, 7}, 3, {.stride = Size2d(1, 2)});
  add("overlapping and padded", {2, 5, 9, 8}, 3, {.stride = 2, .padding = 1});
  add("sliding", {2, 32, 9, 10}, 3, {.stride = 1, .padding = 1});
  add("with gaps", {1, 2, 9, 9}, 2, {.stride = 3});
  add("whole image", {2, 6, 7, 7}, 7, {});
  add("empty batch", {0, 2, 4, 4}, 2, {});

  // All are negative, so that padding with zeros would win. One window holds a tie.
  const Input negatives = listed({1, 1, 3, 4}, {-1, -5, -2, -7, -3, -3, -9, -4, -8, -6, -3, -2});
  family
      .add("known maximum", {negatives},
           [](const Tensors& x) -> Tensors {
             return {max_pool2d(x[0], {2, 3}, {.stride = Size2d(1, 2), .padding = 1})};
           })
      .with_gradients(Gradients::AtKinks)
      .gives({{-1, -2, -1, -2, -3, -2, -6, -2}, {2, 0, 2, 0, 1, 0, 0, 0, 0, 1, 0, 2}});
  family
      .add("known average", {negatives},
           [](const Tensors& x) -> Tensors {
             return {avg_pool2d(x[0], 2, {.stride = Size2d(2, 1), .padding = {1, 0}})};
           })
      .with_gradients()
      .gives({{-1.5, -1.75, -2.25, -5, -5.25, -4.5},
              {0.25, 0.5, 0.5, 0.25, 0.25, 0.5, 0.5, 0.25, 0.25, 0.5, 0.5, 0.25}},
             1e-6);
  family
      .add("ties, channels last", {wholes({2, 6, 6, 8}, 0, 3, DType::Float32)},
           [](const Tensors& x) -> Tensors {
             return {moveaxis(max_pool2d(moveaxis(x[0], 3, 1), 2), 1, 3)};
           })
      .with_gradients(Gradients::AtKinks);
}

}  // namespace winesap::verify
