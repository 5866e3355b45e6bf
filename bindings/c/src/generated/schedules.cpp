// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_schedule_lambda_lr(winesap_optimizer* optimizer, winesap_function* lr_lambda,
                                          winesap_scheduler** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::lr_scheduler::LambdaLR((*required(optimizer, "optimizer")),
                                               to_transform(lr_lambda, "lr_lambda")));
  });
}

winesap_status winesap_schedule_step_lr(winesap_optimizer* optimizer, int64_t step_size,
                                        double gamma, winesap_scheduler** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         optim::lr_scheduler::StepLR((*required(optimizer, "optimizer")), step_size, gamma));
  });
}

winesap_status winesap_schedule_multi_step_lr(winesap_optimizer* optimizer,
                                              const int64_t* milestones, size_t milestones_count,
                                              double gamma, winesap_scheduler** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::lr_scheduler::MultiStepLR(
                     (*required(optimizer, "optimizer")),
                     to_vector(milestones, milestones_count, "milestones"), gamma));
  });
}

winesap_status winesap_schedule_exponential_lr(winesap_optimizer* optimizer, double gamma,
                                               winesap_scheduler** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::lr_scheduler::ExponentialLR((*required(optimizer, "optimizer")), gamma));
  });
}

winesap_status winesap_schedule_constant_lr(winesap_optimizer* optimizer, double factor,
                                            int64_t total_iters, winesap_scheduler** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         optim::lr_scheduler::ConstantLR((*required(optimizer, "optimizer")), factor, total_iters));
  });
}

winesap_status winesap_schedule_linear_lr(winesap_optimizer* optimizer, double start_factor,
                                          double end_factor, int64_t total_iters,
                                          winesap_scheduler** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::lr_scheduler::LinearLR((*required(optimizer, "optimizer")), start_factor,
                                               end_factor, total_iters));
  });
}

winesap_status winesap_schedule_polynomial_lr(winesap_optimizer* optimizer, int64_t total_iters,
                                              double power, winesap_scheduler** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::lr_scheduler::PolynomialLR((*required(optimizer, "optimizer")), total_iters,
                                                   power));
  });
}

winesap_status winesap_schedule_cosine_annealing_lr(winesap_optimizer* optimizer, int64_t t_max,
                                                    double eta_min, winesap_scheduler** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::lr_scheduler::CosineAnnealingLR((*required(optimizer, "optimizer")), t_max,
                                                        eta_min));
  });
}

winesap_status winesap_schedule_cosine_annealing_warm_restarts(winesap_optimizer* optimizer,
                                                               int64_t t_0, int64_t t_mult,
                                                               double eta_min,
                                                               winesap_scheduler** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::lr_scheduler::CosineAnnealingWarmRestarts(
                     (*required(optimizer, "optimizer")), t_0, t_mult, eta_min));
  });
}

winesap_status winesap_schedule_one_cycle_lr(winesap_optimizer* optimizer, double max_lr,
                                             int64_t total_steps, double pct_start,
                                             winesap_anneal_strategy anneal_strategy,
                                             double div_factor, double final_div_factor,
                                             winesap_scheduler** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::lr_scheduler::OneCycleLR(
                     (*required(optimizer, "optimizer")), max_lr, total_steps,
                     {.pct_start = pct_start,
                      .anneal_strategy = to_anneal_strategy(anneal_strategy, "anneal_strategy"),
                      .div_factor = div_factor,
                      .final_div_factor = final_div_factor}));
  });
}

winesap_status winesap_schedule_sequential_lr(winesap_optimizer* optimizer,
                                              winesap_scheduler* const* schedulers,
                                              size_t schedulers_count, const int64_t* milestones,
                                              size_t milestones_count, winesap_scheduler** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         optim::lr_scheduler::SequentialLR((*required(optimizer, "optimizer")),
                                           values_of(schedulers, schedulers_count, "schedulers"),
                                           to_vector(milestones, milestones_count, "milestones")));
  });
}

winesap_status winesap_schedule_reduce_lr_on_plateau(winesap_optimizer* optimizer, bool maximize,
                                                     double factor, int64_t patience,
                                                     double threshold, bool relative_threshold,
                                                     int64_t cooldown, double min_lr,
                                                     winesap_plateau** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, optim::lr_scheduler::ReduceLROnPlateau((*required(optimizer, "optimizer")),
                                                        {.maximize = maximize,
                                                         .factor = factor,
                                                         .patience = patience,
                                                         .threshold = threshold,
                                                         .relative_threshold = relative_threshold,
                                                         .cooldown = cooldown,
                                                         .min_lr = min_lr}));
  });
}

winesap_status winesap_scheduler_step(winesap_scheduler* self) {
  return guard(__func__, [&] { required(self, "self").step(); });
}

winesap_status winesap_scheduler_named_state(winesap_scheduler* self, winesap_texts* result_names,
                                             winesap_variables* result) {
  return guard(__func__, [&] {
    clear_result(result_names, "result_names");
    clear_result(result, "result");
    give(result_names, result, required(self, "self").named_state());
  });
}

winesap_status winesap_plateau_step(winesap_plateau* self, winesap_tensor* metric) {
  return guard(__func__, [&] { required(self, "self").step(required(metric, "metric")); });
}

winesap_status winesap_plateau_named_state(winesap_plateau* self, winesap_texts* result_names,
                                           winesap_variables* result) {
  return guard(__func__, [&] {
    clear_result(result_names, "result_names");
    clear_result(result, "result");
    give(result_names, result, required(self, "self").named_state());
  });
}
