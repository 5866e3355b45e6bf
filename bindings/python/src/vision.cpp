/// Warping, resizing by filters, and the ops of object detection.
#include "winesap/ops/vision.hpp"

#include "binding.hpp"
#include "ops/resize_filters.hpp"
#include "ops/roi.hpp"
#include "ops/warping.hpp"

namespace winesap::python {
namespace {

void bind_resize_filters(nb::module_& module) {
  nb::enum_<ResizeFilter>(module, "ResizeFilter")
      .value("triangle", ResizeFilter::Triangle)
      .value("catmull_rom", ResizeFilter::CatmullRom)
      .value("lanczos3", ResizeFilter::Lanczos3)
      .value("lanczos5", ResizeFilter::Lanczos5);
  define(module, "resize_antialiased", resize_antialiased);
  define(module, "scale_and_translate", scale_and_translate);
}

void bind_warping(nb::module_& module) {
  using Optional = const std::optional<Tensor>&;
  nb::enum_<Boundary>(module, "Boundary")
      .value("reflect", Boundary::Reflect)
      .value("replicate", Boundary::Replicate)
      .value("circular", Boundary::Circular)
      .value("symmetric", Boundary::Symmetric)
      .value("constant", Boundary::Constant);
  nb::enum_<GridPadding>(module, "GridPadding")
      .value("zeros", GridPadding::Zeros)
      .value("border", GridPadding::Border)
      .value("reflection", GridPadding::Reflection);
  define(module, "map_coordinates",
         [](const Tensor& images, const Tensors& places, Interpolation mode, Boundary boundary,
            Optional fill) {
           return map_coordinates(images, places, mode, boundary, or_undefined(fill));
         });
  define(
      module, "grid_sample",
      [](const Tensor& input, const Tensor& grid, Interpolation mode, GridPadding padding,
         bool align_corners) { return grid_sample(input, grid, {mode, padding, align_corners}); });
  define(module, "affine_grid", affine_grid);
  define(module, "deform_conv2d",
         [](const Tensor& input, const Tensor& offset, const Tensor& weight, Optional bias,
            Optional mask, const ConvOptions& options) {
           return deform_conv2d(input, offset, weight, or_undefined(bias), or_undefined(mask),
                                options);
         });
}

void bind_detection(nb::module_& module) {
  define_waiting(module, "nms", nms);
  define(module, "roi_align",
         [](const Tensor& input, const Tensor& rois, const Shape& size, double scale,
            std::int64_t samples,
            bool aligned) { return roi_align(input, rois, size, {scale, samples, aligned}); });
  define(module, "roi_pool",
         [](const Tensor& input, const Tensor& rois, const Shape& size, double scale) {
           const TopK found = roi_pool_with_places(input, rois, size, scale);
           return std::pair(found.values, found.indices);
         });
  define(module, "roi_elements", roi_elements);
}

}  // namespace

void bind_vision(nb::module_& module) {
  bind_resize_filters(module);
  bind_warping(module);
  bind_detection(module);
}

}  // namespace winesap::python
