// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_conv2d(winesap_tensor* input, winesap_tensor* weight, winesap_tensor* bias,
                              winesap_size2d stride, winesap_size2d padding,
                              winesap_size2d dilation, int64_t groups, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::conv2d(required(input, "input"), required(weight, "weight"),
                                 tensor_if_given(bias),
                                 {.stride = Size2d(stride.height, stride.width),
                                  .padding = Size2d(padding.height, padding.width),
                                  .dilation = Size2d(dilation.height, dilation.width),
                                  .groups = groups}));
  });
}

winesap_status winesap_max_pool2d(winesap_tensor* input, winesap_size2d kernel_size,
                                  const winesap_size2d* stride, winesap_size2d padding,
                                  winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         winesap::max_pool2d(
             required(input, "input"), Size2d(kernel_size.height, kernel_size.width),
             {.stride = size_if_given(stride), .padding = Size2d(padding.height, padding.width)}));
  });
}

winesap_status winesap_avg_pool2d(winesap_tensor* input, winesap_size2d kernel_size,
                                  const winesap_size2d* stride, winesap_size2d padding,
                                  winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         winesap::avg_pool2d(
             required(input, "input"), Size2d(kernel_size.height, kernel_size.width),
             {.stride = size_if_given(stride), .padding = Size2d(padding.height, padding.width)}));
  });
}

winesap_status winesap_conv(winesap_tensor* input, winesap_tensor* weight, winesap_tensor* bias,
                            const int64_t* stride, size_t stride_count, const int64_t* padding,
                            size_t padding_count, const int64_t* dilation, size_t dilation_count,
                            int64_t groups, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         winesap::conv(required(input, "input"), required(weight, "weight"), tensor_if_given(bias),
                       {.stride = to_vector(stride, stride_count, "stride"),
                        .padding = to_vector(padding, padding_count, "padding"),
                        .dilation = to_vector(dilation, dilation_count, "dilation"),
                        .groups = groups}));
  });
}

winesap_status winesap_conv_transpose(winesap_tensor* input, winesap_tensor* weight,
                                      winesap_tensor* bias, const int64_t* stride,
                                      size_t stride_count, const int64_t* padding,
                                      size_t padding_count, const int64_t* dilation,
                                      size_t dilation_count, int64_t groups,
                                      const int64_t* output_padding, size_t output_padding_count,
                                      winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::conv_transpose(
                     required(input, "input"), required(weight, "weight"), tensor_if_given(bias),
                     {.stride = to_vector(stride, stride_count, "stride"),
                      .padding = to_vector(padding, padding_count, "padding"),
                      .dilation = to_vector(dilation, dilation_count, "dilation"),
                      .groups = groups},
                     to_vector(output_padding, output_padding_count, "output_padding")));
  });
}

winesap_status winesap_max_pool(winesap_tensor* input, const int64_t* kernel_size,
                                size_t kernel_size_count, const int64_t* stride,
                                size_t stride_count, const int64_t* padding, size_t padding_count,
                                const int64_t* dilation, size_t dilation_count, bool ceil_mode,
                                winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::max_pool(required(input, "input"),
                                   to_vector(kernel_size, kernel_size_count, "kernel_size"),
                                   {.stride = to_vector(stride, stride_count, "stride"),
                                    .padding = to_vector(padding, padding_count, "padding"),
                                    .dilation = to_vector(dilation, dilation_count, "dilation"),
                                    .ceil_mode = ceil_mode}));
  });
}

winesap_status winesap_avg_pool(winesap_tensor* input, const int64_t* kernel_size,
                                size_t kernel_size_count, const int64_t* stride,
                                size_t stride_count, const int64_t* padding, size_t padding_count,
                                const int64_t* dilation, size_t dilation_count, bool ceil_mode,
                                bool count_include_pad, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::avg_pool(required(input, "input"),
                                   to_vector(kernel_size, kernel_size_count, "kernel_size"),
                                   {.stride = to_vector(stride, stride_count, "stride"),
                                    .padding = to_vector(padding, padding_count, "padding"),
                                    .dilation = to_vector(dilation, dilation_count, "dilation"),
                                    .ceil_mode = ceil_mode,
                                    .count_include_pad = count_include_pad}));
  });
}

winesap_status winesap_adaptive_max_pool(winesap_tensor* input, const int64_t* size,
                                         size_t size_count, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         winesap::adaptive_max_pool(required(input, "input"), to_vector(size, size_count, "size")));
  });
}

winesap_status winesap_adaptive_avg_pool(winesap_tensor* input, const int64_t* size,
                                         size_t size_count, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         winesap::adaptive_avg_pool(required(input, "input"), to_vector(size, size_count, "size")));
  });
}

winesap_status winesap_interpolate(winesap_tensor* input, const int64_t* size, size_t size_count,
                                   winesap_interpolation mode, bool align_corners,
                                   const double* scales, size_t scales_count,
                                   winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::interpolate(required(input, "input"), to_vector(size, size_count, "size"),
                                      to_interpolation(mode, "mode"), align_corners,
                                      to_vector(scales, scales_count, "scales")));
  });
}
