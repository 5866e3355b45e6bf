// Trains a small convolutional network on Fashion-MNIST, on the best device that there is.
//
//     cc classify.c $(pkg-config --cflags --libs winesap) -o classify
#include <stdio.h>
#include <stdlib.h>
#include <winesap.h>

enum { kLayers = 12 };

static void check(winesap_status status) {
  if (status == WINESAP_OK) return;
  fprintf(stderr, "%s\n", winesap_last_error());
  exit(1);
}

static winesap_module* make_model(void) {
  const winesap_size2d none = {0, 0}, one = {1, 1}, two = {2, 2}, three = {3, 3};
  const int64_t channels[] = {1, 32, 64, 64};
  winesap_module *layers[kLayers], **next = layers, *model;
  for (int at = 0; at < 3; ++at) {
    check(
        winesap_nn_conv2d(channels[at], channels[at + 1], three, one, none, one, 1, true, next++));
    check(winesap_nn_relu(next++));
    if (at < 2) check(winesap_nn_max_pool2d(two, NULL, none, next++));
  }
  check(winesap_nn_flatten(1, -1, next++));
  check(winesap_nn_linear(64 * 3 * 3, 64, true, next++));
  check(winesap_nn_relu(next++));
  check(winesap_nn_linear(64, 10, true, next++));
  check(winesap_nn_sequential(layers, kLayers, &model));
  for (int at = 0; at < kLayers; ++at) winesap_module_free(layers[at]);
  return model;
}

// Gets logits and labels.
static winesap_status criterion(void* context, winesap_tensor* const* inputs, size_t count,
                                winesap_tensors* results) {
  (void)context, (void)count;
  winesap_tensor* loss;
  winesap_status status =
      winesap_cross_entropy(inputs[0], inputs[1], NULL, NULL, WINESAP_REDUCTION_MEAN, 0, &loss);
  if (status == WINESAP_OK) status = winesap_tensors_append(results, loss);
  winesap_tensor_free(loss);
  return status;
}

// Gets images and labels. It is called only to trace the step.
static winesap_status batch_loss(void* model, winesap_tensor* const* batch, size_t count,
                                 winesap_tensors* results) {
  winesap_tensor* pair[] = {NULL, batch[1]};
  winesap_status status = winesap_layer_forward(model, batch[0], &pair[0]);
  if (status == WINESAP_OK) status = criterion(NULL, pair, count, results);
  winesap_tensor_free(pair[0]);
  return status;
}

static void train_one_epoch(winesap_module* model, winesap_dataset* images) {
  winesap_variables parameters;
  winesap_optimizer* adam;
  winesap_function* loss;
  winesap_compiled* step;
  winesap_loader* loader;
  winesap_scheduler* schedule;
  int64_t steps;
  check(winesap_data_loader(images, 32, true, false, true, 0, &loader));
  check(winesap_loader_size(loader, &steps));
  check(winesap_module_parameters(model, &parameters));
  check(winesap_optim_adam(parameters.items, parameters.count, 1e-3, 0.9, 0.999, 1e-8, 0, false,
                           &adam));
  check(winesap_schedule_one_cycle_lr(adam, 3e-3, steps, 0.3, WINESAP_ANNEAL_STRATEGY_COS, 25, 1e4,
                                      &schedule));
  check(winesap_function_new(batch_loss, model, NULL, &loss));
  check(winesap_train_compile_step(adam, loss, WINESAP_DTYPE_FLOAT32, NULL, 1, schedule, &step));
  for (;;) {
    winesap_tensors batch, results;
    check(winesap_loader_next_batch(loader, &batch));
    if (batch.count == 0) break;
    check(winesap_compiled_call(step, batch.items, batch.count, &results));
    winesap_tensors_free(&results);
    winesap_tensors_free(&batch);
  }
  winesap_loader_free(loader);
  winesap_compiled_free(step);
  winesap_function_free(loss);
  winesap_scheduler_free(schedule);
  winesap_optimizer_free(adam);
  winesap_variables_free(&parameters);
}

static void test_and_save(winesap_module* model, winesap_dataset* images) {
  winesap_function* loss;
  winesap_tensor* logits;
  double mean_loss, accuracy;
  check(winesap_function_new(criterion, NULL, NULL, &loss));
  check(winesap_train_evaluate(model, loss, images, 256, &mean_loss, &accuracy));
  printf("test accuracy %.4f\n", accuracy);
  check(winesap_module_save(model, "cnn.safetensors"));
  check(winesap_train_predict(model, images, 256, &logits));
  check(winesap_npy_save("logits.npy", logits));
  winesap_tensor_free(logits);
  winesap_function_free(loss);
}

int main(void) {
  winesap_dataset *train, *test;
  winesap_texts classes;
  check(winesap_data_load_images("fashion-mnist", 64, 0, &train, &test, &classes));
  winesap_module* model = make_model();
  train_one_epoch(model, train);
  test_and_save(model, test);
  winesap_module_free(model);
  winesap_texts_free(&classes);
  winesap_dataset_free(test);
  winesap_dataset_free(train);
  return 0;
}
