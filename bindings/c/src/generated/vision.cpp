// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_resize_antialiased(winesap_tensor* input, const int64_t* size,
                                          size_t size_count, winesap_resize_filter filter,
                                          bool align_corners, const double* scales,
                                          size_t scales_count, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         winesap::resize_antialiased(required(input, "input"), to_vector(size, size_count, "size"),
                                     to_resize_filter(filter, "filter"), align_corners,
                                     to_vector(scales, scales_count, "scales")));
  });
}

winesap_status winesap_grid_sample(winesap_tensor* input, winesap_tensor* grid,
                                   winesap_interpolation mode, winesap_grid_padding padding_mode,
                                   bool align_corners, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         winesap::grid_sample(required(input, "input"), required(grid, "grid"),
                              {.mode = to_interpolation(mode, "mode"),
                               .padding_mode = to_grid_padding(padding_mode, "padding_mode"),
                               .align_corners = align_corners}));
  });
}

winesap_status winesap_affine_grid(winesap_tensor* theta, const int64_t* size, size_t size_count,
                                   bool align_corners, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::affine_grid(required(theta, "theta"), to_vector(size, size_count, "size"),
                                      align_corners));
  });
}

winesap_status winesap_deform_conv2d(winesap_tensor* input, winesap_tensor* offset,
                                     winesap_tensor* weight, winesap_tensor* bias,
                                     winesap_tensor* mask, const int64_t* stride,
                                     size_t stride_count, const int64_t* padding,
                                     size_t padding_count, const int64_t* dilation,
                                     size_t dilation_count, int64_t groups,
                                     winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::deform_conv2d(
                     required(input, "input"), required(offset, "offset"),
                     required(weight, "weight"), tensor_if_given(bias), tensor_if_given(mask),
                     {.stride = to_vector(stride, stride_count, "stride"),
                      .padding = to_vector(padding, padding_count, "padding"),
                      .dilation = to_vector(dilation, dilation_count, "dilation"),
                      .groups = groups}));
  });
}

winesap_status winesap_nms(winesap_tensor* boxes, winesap_tensor* scores, double iou_threshold,
                           winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::nms(required(boxes, "boxes"), required(scores, "scores"), iou_threshold));
  });
}

winesap_status winesap_roi_align(winesap_tensor* input, winesap_tensor* rois, const int64_t* size,
                                 size_t size_count, double spatial_scale, int64_t sampling_ratio,
                                 bool aligned, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::roi_align(required(input, "input"), required(rois, "rois"),
                                    to_vector(size, size_count, "size"),
                                    {.spatial_scale = spatial_scale,
                                     .sampling_ratio = sampling_ratio,
                                     .aligned = aligned}));
  });
}

winesap_status winesap_roi_pool(winesap_tensor* input, winesap_tensor* rois, const int64_t* size,
                                size_t size_count, double spatial_scale, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::roi_pool(required(input, "input"), required(rois, "rois"),
                                   to_vector(size, size_count, "size"), spatial_scale));
  });
}
