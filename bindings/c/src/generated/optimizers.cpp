// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_optim_sgd(winesap_variable* const* parameters, size_t parameters_count,
                                 double lr, double momentum, double dampening, double weight_decay,
                                 bool nesterov, winesap_optimizer** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::SGD(values_of(parameters, parameters_count, "parameters"),
                            {.lr = lr,
                             .momentum = momentum,
                             .dampening = dampening,
                             .weight_decay = weight_decay,
                             .nesterov = nesterov}));
  });
}

winesap_status winesap_optim_adam(winesap_variable* const* parameters, size_t parameters_count,
                                  double lr, double beta1, double beta2, double eps,
                                  double weight_decay, bool amsgrad, winesap_optimizer** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::Adam(values_of(parameters, parameters_count, "parameters"),
                             {.lr = lr,
                              .betas = {beta1, beta2},
                              .eps = eps,
                              .weight_decay = weight_decay,
                              .amsgrad = amsgrad}));
  });
}

winesap_status winesap_optim_adamw(winesap_variable* const* parameters, size_t parameters_count,
                                   double lr, double beta1, double beta2, double eps,
                                   double weight_decay, bool amsgrad, winesap_optimizer** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::AdamW(values_of(parameters, parameters_count, "parameters"),
                              {.lr = lr,
                               .betas = {beta1, beta2},
                               .eps = eps,
                               .weight_decay = weight_decay,
                               .amsgrad = amsgrad}));
  });
}

winesap_status winesap_optim_rmsprop(winesap_variable* const* parameters, size_t parameters_count,
                                     double lr, double alpha, double eps, double weight_decay,
                                     double momentum, bool centered, winesap_optimizer** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::RMSprop(values_of(parameters, parameters_count, "parameters"),
                                {.lr = lr,
                                 .alpha = alpha,
                                 .eps = eps,
                                 .weight_decay = weight_decay,
                                 .momentum = momentum,
                                 .centered = centered}));
  });
}

winesap_status winesap_optim_adagrad(winesap_variable* const* parameters, size_t parameters_count,
                                     double lr, double lr_decay, double weight_decay,
                                     double initial_accumulator_value, double eps,
                                     winesap_optimizer** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::Adagrad(values_of(parameters, parameters_count, "parameters"),
                                {.lr = lr,
                                 .lr_decay = lr_decay,
                                 .weight_decay = weight_decay,
                                 .initial_accumulator_value = initial_accumulator_value,
                                 .eps = eps}));
  });
}

winesap_status winesap_optim_lion(winesap_variable* const* parameters, size_t parameters_count,
                                  double lr, double beta1, double beta2, double weight_decay,
                                  winesap_optimizer** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::Lion(values_of(parameters, parameters_count, "parameters"),
                             {.lr = lr, .betas = {beta1, beta2}, .weight_decay = weight_decay}));
  });
}

winesap_status winesap_optim_get_total_norm(winesap_tensor* const* gradients,
                                            size_t gradients_count, double norm_type,
                                            winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         optim::get_total_norm(values_of(gradients, gradients_count, "gradients"), norm_type));
  });
}

winesap_status winesap_optim_clip_grad_norm(winesap_tensor* const* gradients,
                                            size_t gradients_count, double max_norm,
                                            double norm_type, winesap_tensors* clipped,
                                            winesap_tensor** total_norm) {
  return guard(__func__, [&] {
    clear_result(clipped, "clipped");
    clear_result(total_norm, "total_norm");
    const auto [the_clipped, the_total_norm] = optim::clip_grad_norm(
        values_of(gradients, gradients_count, "gradients"), max_norm, norm_type);
    give(clipped, the_clipped);
    give(total_norm, the_total_norm);
  });
}

winesap_status winesap_optim_clip_grad_value(winesap_tensor* const* gradients,
                                             size_t gradients_count, double clip_value,
                                             winesap_tensors* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         optim::clip_grad_value(values_of(gradients, gradients_count, "gradients"), clip_value));
  });
}

winesap_status winesap_optimizer_step(winesap_optimizer* self, winesap_function* loss,
                                      winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, (*required(self, "self")).step(to_loss(loss, "loss")));
  });
}

winesap_status winesap_optimizer_apply_gradients(winesap_optimizer* self,
                                                 winesap_tensor* const* gradients,
                                                 size_t gradients_count) {
  return guard(__func__, [&] {
    (*required(self, "self")).step(values_of(gradients, gradients_count, "gradients"));
  });
}

winesap_status winesap_optimizer_parameters(winesap_optimizer* self, winesap_variables* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, (*required(self, "self")).parameters());
  });
}

winesap_status winesap_optimizer_lr(winesap_optimizer* self, winesap_variable** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, (*required(self, "self")).lr());
  });
}

winesap_status winesap_optimizer_set_lr(winesap_optimizer* self, double lr) {
  return guard(__func__, [&] { (*required(self, "self")).set_lr(lr); });
}

winesap_status winesap_optimizer_option(winesap_optimizer* self, const char* name, double* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, (*required(self, "self")).option(to_text(name, "name")));
  });
}

winesap_status winesap_optimizer_set_option(winesap_optimizer* self, const char* name,
                                            double value) {
  return guard(__func__,
               [&] { (*required(self, "self")).set_option(to_text(name, "name"), value); });
}

winesap_status winesap_optimizer_state_dict(winesap_optimizer* self, winesap_texts* result_names,
                                            winesap_tensors* result) {
  return guard(__func__, [&] {
    clear_result(result_names, "result_names");
    clear_result(result, "result");
    give(result_names, result, (*required(self, "self")).state_dict());
  });
}

winesap_status winesap_optimizer_load_state_dict(winesap_optimizer* self,
                                                 const char* const* state_names,
                                                 winesap_tensor* const* state, size_t state_count) {
  return guard(__func__, [&] {
    (*required(self, "self")).load_state_dict(to_state(state_names, state, state_count, "state"));
  });
}
