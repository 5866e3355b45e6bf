// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_linear(winesap_tensor* input, winesap_tensor* weight, winesap_tensor* bias,
                              winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::linear(required(input, "input"), required(weight, "weight"),
                                        tensor_if_given(bias)));
  });
}

winesap_status winesap_dropout(winesap_tensor* input, double p, bool training,
                               winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::dropout(required(input, "input"), p, training));
  });
}

winesap_status winesap_channel_dropout(winesap_tensor* input, double p, bool training,
                                       winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::channel_dropout(required(input, "input"), p, training));
  });
}

winesap_status winesap_embedding(winesap_tensor* input, winesap_tensor* weight,
                                 const int64_t* padding_idx, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::embedding(required(input, "input"), required(weight, "weight"),
                                           if_given(padding_idx)));
  });
}

winesap_status winesap_batch_norm(winesap_tensor* input, winesap_variable* running_mean,
                                  winesap_variable* running_var, winesap_tensor* weight,
                                  winesap_tensor* bias, bool training, double momentum, double eps,
                                  winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::batch_norm(
                     required(input, "input"),
                     running_statistics(value_if_given(running_mean), value_if_given(running_var)),
                     tensor_if_given(weight), tensor_if_given(bias), training,
                     {.eps = eps, .momentum = momentum}));
  });
}

winesap_status winesap_layer_norm(winesap_tensor* input, const int64_t* normalized_shape,
                                  size_t normalized_shape_count, winesap_tensor* weight,
                                  winesap_tensor* bias, double eps, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::layer_norm(
                     required(input, "input"),
                     to_vector(normalized_shape, normalized_shape_count, "normalized_shape"),
                     tensor_if_given(weight), tensor_if_given(bias), eps));
  });
}

winesap_status winesap_rms_norm(winesap_tensor* input, const int64_t* normalized_shape,
                                size_t normalized_shape_count, winesap_tensor* weight,
                                const double* eps, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::rms_norm(
                     required(input, "input"),
                     to_vector(normalized_shape, normalized_shape_count, "normalized_shape"),
                     tensor_if_given(weight), if_given(eps)));
  });
}

winesap_status winesap_group_norm(winesap_tensor* input, int64_t num_groups, winesap_tensor* weight,
                                  winesap_tensor* bias, double eps, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::group_norm(required(input, "input"), num_groups,
                                            tensor_if_given(weight), tensor_if_given(bias), eps));
  });
}

winesap_status winesap_max_pool_indices(winesap_tensor* input, const int64_t* kernel_size,
                                        size_t kernel_size_count, const int64_t* stride,
                                        size_t stride_count, const int64_t* padding,
                                        size_t padding_count, const int64_t* dilation,
                                        size_t dilation_count, bool ceil_mode,
                                        winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::functional::max_pool_indices(
             required(input, "input"), to_vector(kernel_size, kernel_size_count, "kernel_size"),
             {.stride = to_vector(stride, stride_count, "stride"),
              .padding = to_vector(padding, padding_count, "padding"),
              .dilation = to_vector(dilation, dilation_count, "dilation"),
              .ceil_mode = ceil_mode}));
  });
}

winesap_status winesap_max_unpool(winesap_tensor* input, winesap_tensor* indices,
                                  const int64_t* size, size_t size_count, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::max_unpool(required(input, "input"), required(indices, "indices"),
                                            to_vector(size, size_count, "size")));
  });
}

winesap_status winesap_lp_pool(winesap_tensor* input, double norm_type, const int64_t* kernel_size,
                               size_t kernel_size_count, const int64_t* stride, size_t stride_count,
                               const int64_t* padding, size_t padding_count,
                               const int64_t* dilation, size_t dilation_count, bool ceil_mode,
                               winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::functional::lp_pool(required(input, "input"), norm_type,
                                 to_vector(kernel_size, kernel_size_count, "kernel_size"),
                                 {.stride = to_vector(stride, stride_count, "stride"),
                                  .padding = to_vector(padding, padding_count, "padding"),
                                  .dilation = to_vector(dilation, dilation_count, "dilation"),
                                  .ceil_mode = ceil_mode}));
  });
}

winesap_status winesap_pixel_shuffle(winesap_tensor* input, int64_t factor,
                                     winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::pixel_shuffle(required(input, "input"), factor));
  });
}

winesap_status winesap_pixel_unshuffle(winesap_tensor* input, int64_t factor,
                                       winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::pixel_unshuffle(required(input, "input"), factor));
  });
}
