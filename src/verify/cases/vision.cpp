/// Warping, antialiased resizing and pooling of regions. The known values are PyTorch's and
/// torchvision's, in float64.

#include "winesap/ops/vision.hpp"

#include "verify/cases/table.hpp"

namespace winesap::verify {
namespace {

Input known_image() { return listed({1, 1, 3, 4}, {1, 4, 2, 8, 5, 7, 3, 9, 0, 6, 2, 1}); }

/// As integers, since no gradient flows to them.
Input known_regions() { return listed({2, 5}, {0, 1, 0, 6, 5, 0, -3, 1, 3, 9}, DType::Int32); }

void add_warping_cases(const Family& family) {
  using enum Interpolation;
  const Input grid = listed({1, 3, 1, 2}, {0.3, 0.2, -0.9, -0.55, 1.3, 0.85});
  family
      .add("grid_sample", {known_image(), grid},
           [](const Tensors& x) -> Tensors {
             return {grid_sample(x[0], x[1]),
                     grid_sample(x[0], x[1], {Cubic, GridPadding::Reflection, true}),
                     grid_sample(x[0], x[1], {Nearest, GridPadding::Border})};
           })
      .with_gradients()
      .gives({{3.09, 1.19, 0}, {2.909933, 2.930877, 1.279786}, {3, 1, 1}}, 1e-5);
  family
      .add("affine_grid", {listed({1, 2, 3}, {1, 2, 3, -1, 0.5, 0})},
           [](const Tensors& x) -> Tensors { return {affine_grid(x[0], {1, 1, 2, 2})}; })
      .with_gradients()
      .gives({{1.5, 0.25, 2.5, -0.75, 3.5, 0.75, 4.5, -0.25}});
  family
      .add("deform_conv2d",
           {known_image(), listed({1, 12, 1, 2}, {0.3, -0.4, 1.2}),
            listed({1, 1, 3, 2}, {1, -2, 0.5})},
           [](const Tensors& x) -> Tensors {
             return {deform_conv2d(x[0], x[1], x[2], {}, {}, {.stride = {2}})};
           })
      .with_gradients()
      .gives({{-2.86, -0.18}}, 1e-5);
  family
      .add("antialiased resizing", {known_image()},
           [](const Tensors& x) -> Tensors {
             return {resize_antialiased(x[0], {2, 2}, ResizeFilter::CatmullRom)};
           })
      .with_gradients()
      .gives({{3.491265, 5.586671, 3.98753, 3.561678}}, 1e-5);
}

void add_region_cases(const Family& family) {
  family
      .add("roi_align", {known_image(), known_regions()},
           [](const Tensors& x) -> Tensors {
             return {roi_align(x[0], x[1], {1, 2}, {0.5, 2}),
                     roi_align(x[0], x[1], {1, 2}, {0.5, 0, true})};
           })
      .gives({{4.837891, 3.476562, 0.625, 2.5}, {4.357639, 3.516493, 0.6875, 2.351562}}, 1e-5);
  family
      .add("roi_pool", {known_image(), known_regions()},
           [](const Tensors& x) -> Tensors { return {roi_pool(x[0], x[1], {1, 2}, 0.5)}; })
      .with_gradients()
      .gives({{7, 9, 5, 7}, {0, 0, 0, 0, 1, 2, 0, 1, 0, 0, 0, 0}});
  family
      .add("means of several tiles",
           {reals({2, 3, 17, 9}), listed({4, 5}, {1, 1, 1, 8, 16, 0, 2, 1, 5, 9}, DType::Int32)},
           [](const Tensors& x) -> Tensors {
             return {roi_align(x[0], x[1], {2, 1}, {0.973}),
                     roi_align(x[0], x[1], {2, 1}, {0.973, 2})};
           })
      .with_gradients();
  family
      .add("maxima of several tiles",
           {counting({1, 1, 17, 9}), listed({1, 5}, {0, 0, 0, 8, 16}, DType::Int32)},
           [](const Tensors& x) -> Tensors { return {roi_pool(x[0], x[1], {2, 1})}; })
      .gives({{80, 152}});
}

}  // namespace

void add_vision_cases(const Family& family) {
  add_warping_cases(family);
  add_region_cases(family);
}

}  // namespace winesap::verify
