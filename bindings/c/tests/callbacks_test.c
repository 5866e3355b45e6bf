/// Gradients and compiled functions, through callbacks.
#include "harness.h"

static winesap_status sum_of_cubes(void* calls, winesap_tensor* const* inputs, size_t count,
                                   winesap_tensors* results) {
  winesap_tensor *cubes, *total;
  CHECK(count == 1);
  if (calls != NULL) ++*(int*)calls;
  OK(winesap_pow(winesap_tensor_operand(inputs[0]), winesap_number_operand(winesap_integer(3)),
                 &cubes));
  const winesap_status status = give(winesap_sum_all(cubes, &total), &total, results);
  winesap_tensor_free(cubes);
  return status;
}

TEST(a_gradient_has_its_known_value) {
  winesap_tensor* value;
  winesap_tensors gradients;
  winesap_tensor* x = vector(LIST(float, 1, -2, 3));
  OK(winesap_value_and_grad(function(sum_of_cubes, NULL), &x, 1, &value, &gradients));
  CHECK(holds(value, LIST(float, 20)));
  CHECK(gradients.count == 1 && holds(gradients.items[0], LIST(float, 3, 12, 27)));
  winesap_tensor_free(value);
  winesap_tensors_free(&gradients);
}

static void negate(void* calls) { *(int*)calls = -*(int*)calls; }

TEST(a_compiled_function_traces_once_and_keeps_its_callback) {
  int calls = 0;
  winesap_function* body;
  winesap_compiled* compiled;
  OK(winesap_function_new(sum_of_cubes, &calls, negate, &body));
  OK(winesap_compile(body, true, &compiled));
  winesap_function_free(body);
  for (float x = 1; x <= 3; ++x) {
    winesap_tensors results;
    OK(winesap_compiled_call(compiled, LIST(winesap_tensor*, vector(&x, 1)), &results));
    CHECK(holds(results.items[0], LIST(float, x* x* x)));
    winesap_tensors_free(&results);
  }
  CHECK(calls == 1);
  winesap_compiled_free(compiled);
  CHECK(calls == -1);
}

TEST(a_context_is_released_when_its_function_cannot_be_made) {
  int mark = 1;
  winesap_function* made;
  FAILS(winesap_function_new(NULL, &mark, negate, &made), WINESAP_USAGE_ERROR, "callback is NULL");
  CHECK(mark == -1);
}

static winesap_status square_matrix(void* unused, winesap_tensor* const* inputs, size_t count,
                                    winesap_tensors* results) {
  winesap_tensor* product;
  (void)unused, (void)count;
  return give(winesap_matmul(inputs[0], inputs[0], &product), &product, results);
}

static winesap_status give_up(void* message, winesap_tensor* const* inputs, size_t count,
                              winesap_tensors* results) {
  (void)inputs, (void)count, (void)results;
  return message == NULL ? WINESAP_OK : winesap_fail(WINESAP_CALLBACK_ERROR, message);
}

TEST(a_callbacks_failure_reaches_the_caller) {
  winesap_tensors gradients;
  winesap_tensor* x = ones(2, 3);
  char message[] = "not today";
  FAILS(winesap_grad(function(square_matrix, NULL), &x, 1, &gradients), WINESAP_SHAPE_ERROR,
        "matmul");
  FAILS(winesap_grad(function(give_up, message), &x, 1, &gradients), WINESAP_CALLBACK_ERROR,
        "not today");
  FAILS(winesap_grad(function(give_up, NULL), &x, 1, &gradients), WINESAP_USAGE_ERROR,
        "gave 0 tensors");
}
