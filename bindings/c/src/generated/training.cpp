// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_train_compile_step(winesap_optimizer* optimizer, winesap_function* loss,
                                          winesap_dtype precision, const double* max_grad_norm,
                                          int64_t accumulation_steps, winesap_scheduler* scheduler,
                                          winesap_compiled** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, compile_owning_step(required(optimizer, "optimizer"), to_objective(loss, "loss"),
                                     {.precision = to_dtype(precision, "precision"),
                                      .max_grad_norm = if_given(max_grad_norm),
                                      .accumulation_steps = accumulation_steps,
                                      .scheduler = value_if_given(scheduler)}));
  });
}

winesap_status winesap_train_evaluate(winesap_module* model, winesap_function* loss,
                                      winesap_dataset* dataset, int64_t batch_size,
                                      double* mean_loss, double* accuracy) {
  return guard(__func__, [&] {
    clear_result(mean_loss, "mean_loss");
    clear_result(accuracy, "accuracy");
    const auto [the_mean_loss, the_accuracy] = loss_and_accuracy(train::evaluate(
        module_of<nn::Layer>(model, "model", "a layer with one input and one output"),
        to_criterion(loss, "loss"), required(dataset, "dataset"), batch_size));
    give(mean_loss, the_mean_loss);
    give(accuracy, the_accuracy);
  });
}

winesap_status winesap_train_predict(winesap_module* model, winesap_dataset* dataset,
                                     int64_t batch_size, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, train::predict(
                     module_of<nn::Layer>(model, "model", "a layer with one input and one output"),
                     required(dataset, "dataset"), batch_size));
  });
}
