/// Modules, optimizers and files.
#include <string.h>
#ifdef __APPLE__
#include <malloc/malloc.h>
#else
#include <malloc.h>
#endif

#include "harness.h"

static winesap_status error_against_target(void* model, winesap_tensor* const* batch, size_t count,
                                           winesap_tensors* results) {
  winesap_tensor *output, *loss;
  CHECK(count == 2);
  OK(winesap_layer_forward(model, batch[0], &output));
  const winesap_status status =
      give(winesap_mse_loss(output, batch[1], WINESAP_REDUCTION_MEAN, &loss), &loss, results);
  winesap_tensor_free(output);
  return status;
}

/// The optimizer's handle is gone by the first call, which the step must survive.
static winesap_compiled* make_step(winesap_module* model) {
  winesap_variables parameters;
  winesap_optimizer* optimizer;
  winesap_compiled* step;
  OK(winesap_module_parameters(model, &parameters));
  OK(winesap_optim_sgd(parameters.items, parameters.count, 0.05, 0, 0, 0, false, &optimizer));
  OK(winesap_train_compile_step(optimizer, function(error_against_target, model),
                                WINESAP_DTYPE_FLOAT32, NULL, 1, NULL, &step));
  winesap_variables_free(&parameters);
  winesap_optimizer_free(optimizer);
  return step;
}

/// Returns the last loss. Each step also makes a tensor and runs an op that is not compiled.
static double take_steps(winesap_compiled* step, winesap_tensor* target, int count) {
  double loss = -1;
  for (int at = 0; at < count; ++at) {
    winesap_tensor* input;
    winesap_tensors results;
    OK(winesap_ones(LIST(int64_t, 4, 3), WINESAP_DTYPE_FLOAT32, &input));
    OK(winesap_compiled_call(step, LIST(winesap_tensor*, input, target), &results));
    OK(winesap_tensor_item(results.items[0], &loss));
    winesap_tensors_free(&results);
    winesap_tensor_free(input);
  }
  return loss;
}

/// The bytes of the heap that are in use, which shows even a leak of one handle a step.
static long heap_bytes(void) {
#ifdef __APPLE__
  return (long)mstats().bytes_used;
#else
  const struct mallinfo2 heap = mallinfo2();
  return (long)(heap.uordblks + heap.hblkhd);
#endif
}

static uint64_t device_bytes(void) {
  uint64_t current, peak;
  OK(winesap_memory_stats(NULL, &current, &peak));
  return current;
}

TEST(memory_stays_flat_over_10000_steps) {
  winesap_module* model;
  OK(winesap_nn_linear(3, 2, true, &model));
  winesap_compiled* step = make_step(model);
  winesap_tensor* target = ones(4, 2);
  const double first_loss = take_steps(step, target, 1);
  take_steps(step, target, 1000);

  const uint64_t device_before = device_bytes();
  const long host_before = heap_bytes();
  CHECK(take_steps(step, target, 10000) < first_loss * 1e-6);
  CHECK(device_bytes() == device_before);
  CHECK(heap_bytes() - host_before < 64 * 1024);
  winesap_compiled_free(step);
  winesap_module_free(model);
}

static winesap_status scale(void* gain, winesap_tensor* const* inputs, size_t count,
                            winesap_tensors* results) {
  winesap_tensor *factor, *scaled;
  CHECK(count == 1);
  OK(winesap_variable_value(gain, &factor));
  const winesap_status status =
      winesap_multiply(winesap_tensor_operand(inputs[0]), winesap_tensor_operand(factor), &scaled);
  winesap_tensor_free(factor);
  return give(status, &scaled, results);
}

TEST(a_custom_layer_trains_and_is_saved_under_its_names) {
  winesap_module *parts, *layer, *model;
  winesap_variable* gain;
  OK(winesap_variable_new(vector(LIST(float, 3)), &gain));
  OK(winesap_nn_module(&parts));
  OK(winesap_module_register_parameter(parts, "gain", gain));
  OK(winesap_nn_custom_layer(parts, function(scale, gain), &layer));
  OK(winesap_nn_sequential(&layer, 1, &model));
  OK(winesap_module_save(model, "custom.safetensors"));

  winesap_tensor *trained, *loaded;
  winesap_compiled* step = make_step(model);
  take_steps(step, ones(4, 3), 1);
  OK(winesap_variable_value(gain, &trained));
  CHECK(holds(trained, LIST(float, 3 - 0.05F * 4)));
  OK(winesap_module_load(model, "custom.safetensors"));
  OK(winesap_variable_value(gain, &loaded));
  CHECK(holds(loaded, LIST(float, 3)));

  winesap_texts names;
  winesap_tensors values;
  OK(winesap_safetensors_load("custom.safetensors", &names, &values));
  CHECK(names.count == 1 && strcmp(names.items[0], "0.gain") == 0);
  OK(winesap_module_load_state_dict(model, names.items, values.items, values.count));

  winesap_texts_free(&names);
  winesap_tensors_free(&values);
  winesap_tensor_free(trained);
  winesap_tensor_free(loaded);
  winesap_compiled_free(step);
  winesap_variable_free(gain);
  winesap_module_free(model);
  winesap_module_free(layer);
  winesap_module_free(parts);
}
