// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_cross_entropy(winesap_tensor* input, winesap_tensor* target,
                                     winesap_tensor* weight, const int64_t* ignore_index,
                                     winesap_reduction reduction, double label_smoothing,
                                     winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::cross_entropy(required(input, "input"), required(target, "target"),
                                               {.weight = tensor_if_given(weight),
                                                .ignore_index = if_given(ignore_index),
                                                .reduction = to_reduction(reduction, "reduction"),
                                                .label_smoothing = label_smoothing}));
  });
}

winesap_status winesap_nll_loss(winesap_tensor* input, winesap_tensor* target,
                                winesap_tensor* weight, const int64_t* ignore_index,
                                winesap_reduction reduction, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::nll_loss(required(input, "input"), required(target, "target"),
                                          {.weight = tensor_if_given(weight),
                                           .ignore_index = if_given(ignore_index),
                                           .reduction = to_reduction(reduction, "reduction")}));
  });
}

winesap_status winesap_mse_loss(winesap_tensor* input, winesap_tensor* target,
                                winesap_reduction reduction, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::mse_loss(required(input, "input"), required(target, "target"),
                                          to_reduction(reduction, "reduction")));
  });
}

winesap_status winesap_l1_loss(winesap_tensor* input, winesap_tensor* target,
                               winesap_reduction reduction, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::l1_loss(required(input, "input"), required(target, "target"),
                                         to_reduction(reduction, "reduction")));
  });
}

winesap_status winesap_soft_margin_loss(winesap_tensor* input, winesap_tensor* target,
                                        winesap_reduction reduction, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::functional::soft_margin_loss(required(input, "input"), required(target, "target"),
                                          to_reduction(reduction, "reduction")));
  });
}

winesap_status winesap_huber_loss(winesap_tensor* input, winesap_tensor* target,
                                  winesap_reduction reduction, double delta,
                                  winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::huber_loss(required(input, "input"), required(target, "target"),
                                            to_reduction(reduction, "reduction"), delta));
  });
}

winesap_status winesap_smooth_l1_loss(winesap_tensor* input, winesap_tensor* target,
                                      winesap_reduction reduction, double beta,
                                      winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::functional::smooth_l1_loss(required(input, "input"), required(target, "target"),
                                        to_reduction(reduction, "reduction"), beta));
  });
}

winesap_status winesap_binary_cross_entropy_with_logits(
    winesap_tensor* input, winesap_tensor* target, winesap_tensor* weight,
    winesap_reduction reduction, winesap_tensor* pos_weight, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::binary_cross_entropy_with_logits(
                     required(input, "input"), required(target, "target"),
                     {.weight = tensor_if_given(weight),
                      .reduction = to_reduction(reduction, "reduction"),
                      .pos_weight = tensor_if_given(pos_weight)}));
  });
}

winesap_status winesap_binary_cross_entropy(winesap_tensor* input, winesap_tensor* target,
                                            winesap_tensor* weight, winesap_reduction reduction,
                                            winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::binary_cross_entropy(
                     required(input, "input"), required(target, "target"), tensor_if_given(weight),
                     to_reduction(reduction, "reduction")));
  });
}

winesap_status winesap_kl_div(winesap_tensor* input, winesap_tensor* target,
                              winesap_reduction reduction, bool log_target,
                              winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::kl_div(required(input, "input"), required(target, "target"),
                                        to_reduction(reduction, "reduction"), log_target));
  });
}

winesap_status winesap_poisson_nll_loss(winesap_tensor* input, winesap_tensor* target,
                                        bool log_input, bool full, double eps,
                                        winesap_reduction reduction, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::functional::poisson_nll_loss(required(input, "input"), required(target, "target"),
                                          {.log_input = log_input,
                                           .full = full,
                                           .eps = eps,
                                           .reduction = to_reduction(reduction, "reduction")}));
  });
}

winesap_status winesap_gaussian_nll_loss(winesap_tensor* input, winesap_tensor* target,
                                         winesap_tensor* variance, bool full, double eps,
                                         winesap_reduction reduction, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::functional::gaussian_nll_loss(
             required(input, "input"), required(target, "target"), required(variance, "variance"),
             {.full = full, .eps = eps, .reduction = to_reduction(reduction, "reduction")}));
  });
}

winesap_status winesap_ctc_loss(winesap_tensor* log_probs, winesap_tensor* targets,
                                winesap_tensor* input_lengths, winesap_tensor* target_lengths,
                                int64_t blank, winesap_reduction reduction, bool zero_infinity,
                                winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::functional::ctc_loss(required(log_probs, "log_probs"), required(targets, "targets"),
                                  required(input_lengths, "input_lengths"),
                                  required(target_lengths, "target_lengths"),
                                  {.blank = blank,
                                   .reduction = to_reduction(reduction, "reduction"),
                                   .zero_infinity = zero_infinity}));
  });
}
