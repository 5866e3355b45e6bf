/// Each failure arrives as a status with a message.
#include <pthread.h>
#include <string.h>

#include "harness.h"

TEST(a_shape_error_names_the_op_and_clears_the_result) {
  winesap_tensor* product = ones(1, 1);
  FAILS(winesap_matmul(ones(2, 3), ones(4, 5), &product), WINESAP_SHAPE_ERROR, "[2, 3]");
  CHECK(strstr(winesap_last_error(), "matmul") != NULL && product == NULL);
}

TEST(each_kind_of_failure_has_its_status) {
  winesap_tensor *result, *index;
  winesap_device* device;
  double value;
  FAILS(winesap_open_device("abacus", &device), WINESAP_USAGE_ERROR, "abacus");
  FAILS(winesap_bitwise_invert(ones(1, 1), &result), WINESAP_TYPE_ERROR, "float32");
  FAILS(winesap_npy_load("no-such-file.npy", &result), WINESAP_DATA_ERROR, "no-such-file.npy");

  OK(winesap_full(LIST(int64_t, 1), winesap_integer(5), WINESAP_DTYPE_INT32, &index));
  OK(winesap_take(vector(LIST(float, 1, 2)), index, 0, &result));
  FAILS(winesap_tensor_item(result, &value), WINESAP_INDEX_ERROR, "range");
  winesap_tensor_free(result);
  winesap_tensor_free(index);
}

TEST(arguments_that_only_c_can_get_wrong_are_refused) {
  winesap_tensor* result;
  winesap_module* parts;
  float too_small[1];
  const winesap_operand nothing = winesap_tensor_operand(NULL);
  FAILS(winesap_exp(NULL, &result), WINESAP_USAGE_ERROR, "winesap_exp: x is NULL");
  FAILS(winesap_exp(ones(1, 1), NULL), WINESAP_USAGE_ERROR, "result is NULL");
  FAILS(winesap_add(nothing, nothing, &result), WINESAP_USAGE_ERROR, "NULL tensor");
  FAILS(winesap_zeros(NULL, 2, WINESAP_DTYPE_INT8, &result), WINESAP_USAGE_ERROR, "shape is NULL");
  FAILS(winesap_zeros(NULL, 0, 99, &result), WINESAP_USAGE_ERROR, "not a winesap_dtype");
  FAILS(winesap_stack(LIST(winesap_tensor*, NULL), 0, &result), WINESAP_USAGE_ERROR, "an item");
  FAILS(winesap_softmax(ones(1, 1), INT64_MAX, &result), WINESAP_USAGE_ERROR, "32 bits");
  FAILS(winesap_pop_device(), WINESAP_USAGE_ERROR, "pushed nothing");
  FAILS(winesap_tensor_read(ones(2, 2), WINESAP_DTYPE_FLOAT32, too_small, sizeof too_small),
        WINESAP_SHAPE_ERROR, "4 bytes");
  OK(winesap_nn_module(&parts));
  FAILS(winesap_layer_forward(parts, ones(1, 1), &result), WINESAP_USAGE_ERROR, "not a layer");
  winesap_module_free(parts);
}

static void* fail_elsewhere(void* unused) {
  winesap_fail(WINESAP_CALLBACK_ERROR, "theirs");
  return unused;
}

TEST(each_thread_has_its_own_message) {
  pthread_t thread;
  winesap_fail(WINESAP_CALLBACK_ERROR, "mine");
  CHECK(pthread_create(&thread, NULL, fail_elsewhere, NULL) == 0);
  CHECK(pthread_join(thread, NULL) == 0);
  CHECK(strcmp(winesap_last_error(), "mine") == 0);
}
