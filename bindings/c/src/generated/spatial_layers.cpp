// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_nn_conv2d(int64_t in_channels, int64_t out_channels,
                                 winesap_size2d kernel_size, winesap_size2d stride,
                                 winesap_size2d padding, winesap_size2d dilation, int64_t groups,
                                 bool bias, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::Conv2d(in_channels, out_channels, Size2d(kernel_size.height, kernel_size.width),
                    {.stride = Size2d(stride.height, stride.width),
                     .padding = Size2d(padding.height, padding.width),
                     .dilation = Size2d(dilation.height, dilation.width),
                     .groups = groups,
                     .bias = bias}));
  });
}

winesap_status winesap_nn_conv1d(int64_t in_channels, int64_t out_channels,
                                 const int64_t* kernel_size, size_t kernel_size_count,
                                 const int64_t* stride, size_t stride_count, const int64_t* padding,
                                 size_t padding_count, const int64_t* dilation,
                                 size_t dilation_count, int64_t groups, bool bias,
                                 winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::Conv1d(in_channels, out_channels,
                            to_vector(kernel_size, kernel_size_count, "kernel_size"),
                            {.stride = to_vector(stride, stride_count, "stride"),
                             .padding = to_vector(padding, padding_count, "padding"),
                             .dilation = to_vector(dilation, dilation_count, "dilation"),
                             .groups = groups,
                             .bias = bias}));
  });
}

winesap_status winesap_nn_conv3d(int64_t in_channels, int64_t out_channels,
                                 const int64_t* kernel_size, size_t kernel_size_count,
                                 const int64_t* stride, size_t stride_count, const int64_t* padding,
                                 size_t padding_count, const int64_t* dilation,
                                 size_t dilation_count, int64_t groups, bool bias,
                                 winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::Conv3d(in_channels, out_channels,
                            to_vector(kernel_size, kernel_size_count, "kernel_size"),
                            {.stride = to_vector(stride, stride_count, "stride"),
                             .padding = to_vector(padding, padding_count, "padding"),
                             .dilation = to_vector(dilation, dilation_count, "dilation"),
                             .groups = groups,
                             .bias = bias}));
  });
}

winesap_status winesap_nn_conv_transpose1d(
    int64_t in_channels, int64_t out_channels, const int64_t* kernel_size, size_t kernel_size_count,
    const int64_t* stride, size_t stride_count, const int64_t* padding, size_t padding_count,
    const int64_t* output_padding, size_t output_padding_count, const int64_t* dilation,
    size_t dilation_count, int64_t groups, bool bias, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::ConvTranspose1d(
             in_channels, out_channels, to_vector(kernel_size, kernel_size_count, "kernel_size"),
             {.stride = to_vector(stride, stride_count, "stride"),
              .padding = to_vector(padding, padding_count, "padding"),
              .output_padding = to_vector(output_padding, output_padding_count, "output_padding"),
              .dilation = to_vector(dilation, dilation_count, "dilation"),
              .groups = groups,
              .bias = bias}));
  });
}

winesap_status winesap_nn_conv_transpose2d(
    int64_t in_channels, int64_t out_channels, const int64_t* kernel_size, size_t kernel_size_count,
    const int64_t* stride, size_t stride_count, const int64_t* padding, size_t padding_count,
    const int64_t* output_padding, size_t output_padding_count, const int64_t* dilation,
    size_t dilation_count, int64_t groups, bool bias, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::ConvTranspose2d(
             in_channels, out_channels, to_vector(kernel_size, kernel_size_count, "kernel_size"),
             {.stride = to_vector(stride, stride_count, "stride"),
              .padding = to_vector(padding, padding_count, "padding"),
              .output_padding = to_vector(output_padding, output_padding_count, "output_padding"),
              .dilation = to_vector(dilation, dilation_count, "dilation"),
              .groups = groups,
              .bias = bias}));
  });
}

winesap_status winesap_nn_conv_transpose3d(
    int64_t in_channels, int64_t out_channels, const int64_t* kernel_size, size_t kernel_size_count,
    const int64_t* stride, size_t stride_count, const int64_t* padding, size_t padding_count,
    const int64_t* output_padding, size_t output_padding_count, const int64_t* dilation,
    size_t dilation_count, int64_t groups, bool bias, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::ConvTranspose3d(
             in_channels, out_channels, to_vector(kernel_size, kernel_size_count, "kernel_size"),
             {.stride = to_vector(stride, stride_count, "stride"),
              .padding = to_vector(padding, padding_count, "padding"),
              .output_padding = to_vector(output_padding, output_padding_count, "output_padding"),
              .dilation = to_vector(dilation, dilation_count, "dilation"),
              .groups = groups,
              .bias = bias}));
  });
}

winesap_status winesap_nn_max_pool2d(winesap_size2d kernel_size, const winesap_size2d* stride,
                                     winesap_size2d padding, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::MaxPool2d(Size2d(kernel_size.height, kernel_size.width),
                               {.stride = size_if_given(stride),
                                .padding = Size2d(padding.height, padding.width)}));
  });
}

winesap_status winesap_nn_avg_pool2d(winesap_size2d kernel_size, const winesap_size2d* stride,
                                     winesap_size2d padding, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::AvgPool2d(Size2d(kernel_size.height, kernel_size.width),
                               {.stride = size_if_given(stride),
                                .padding = Size2d(padding.height, padding.width)}));
  });
}

winesap_status winesap_nn_max_pool(const int64_t* kernel_size, size_t kernel_size_count,
                                   const int64_t* stride, size_t stride_count,
                                   const int64_t* padding, size_t padding_count,
                                   const int64_t* dilation, size_t dilation_count, bool ceil_mode,
                                   winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::MaxPool(to_vector(kernel_size, kernel_size_count, "kernel_size"),
                             {.stride = to_vector(stride, stride_count, "stride"),
                              .padding = to_vector(padding, padding_count, "padding"),
                              .dilation = to_vector(dilation, dilation_count, "dilation"),
                              .ceil_mode = ceil_mode}));
  });
}

winesap_status winesap_nn_avg_pool(const int64_t* kernel_size, size_t kernel_size_count,
                                   const int64_t* stride, size_t stride_count,
                                   const int64_t* padding, size_t padding_count,
                                   const int64_t* dilation, size_t dilation_count, bool ceil_mode,
                                   bool count_include_pad, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::AvgPool(to_vector(kernel_size, kernel_size_count, "kernel_size"),
                             {.stride = to_vector(stride, stride_count, "stride"),
                              .padding = to_vector(padding, padding_count, "padding"),
                              .dilation = to_vector(dilation, dilation_count, "dilation"),
                              .ceil_mode = ceil_mode,
                              .count_include_pad = count_include_pad}));
  });
}

winesap_status winesap_nn_adaptive_max_pool(const int64_t* output_size, size_t output_size_count,
                                            winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::AdaptiveMaxPool(to_vector(output_size, output_size_count, "output_size")));
  });
}

winesap_status winesap_nn_adaptive_avg_pool(const int64_t* output_size, size_t output_size_count,
                                            winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::AdaptiveAvgPool(to_vector(output_size, output_size_count, "output_size")));
  });
}

winesap_status winesap_nn_upsample(double scale_factor, winesap_interpolation mode,
                                   bool align_corners, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::Upsample(scale_factor, to_interpolation(mode, "mode"), align_corners));
  });
}
