#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { kMost = 64 };

static struct {
  const char* name;
  void (*body)(void);
} tests[kMost];
static int test_count;
static winesap_tensors kept_tensors;
static winesap_function* kept_functions[kMost];
static int function_count;

void register_test(const char* name, void (*body)(void)) {
  CHECK(test_count < kMost);
  tests[test_count].name = name;
  tests[test_count++].body = body;
}

void check(bool condition, const char* text, const char* file, int line) {
  if (condition) return;
  fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, text, winesap_last_error());
  exit(1);
}

bool failed_with(winesap_status status, winesap_status expected, const char* words) {
  return status == expected && strstr(winesap_last_error(), words) != NULL;
}

winesap_status give(winesap_status status, winesap_tensor** tensor, winesap_tensors* results) {
  if (status == WINESAP_OK) status = winesap_tensors_append(results, *tensor);
  winesap_tensor_free(*tensor);
  return status;
}

static winesap_tensor* keep(winesap_status status, winesap_tensor** tensor) {
  OK(give(status, tensor, &kept_tensors));
  return kept_tensors.items[kept_tensors.count - 1];
}

winesap_tensor* vector(const float* values, size_t count) {
  const int64_t length = (int64_t)count;
  winesap_tensor* made;
  return keep(
      winesap_tensor_new(values, count * sizeof(float), &length, 1, WINESAP_DTYPE_FLOAT32, &made),
      &made);
}

winesap_tensor* ones(int64_t rows, int64_t columns) {
  winesap_tensor* made;
  return keep(winesap_ones(LIST(int64_t, rows, columns), WINESAP_DTYPE_FLOAT32, &made), &made);
}

winesap_function* function(winesap_callback callback, void* context) {
  CHECK(function_count < kMost);
  OK(winesap_function_new(callback, context, NULL, &kept_functions[function_count]));
  return kept_functions[function_count++];
}

bool holds(winesap_tensor* tensor, const float* expected, size_t count) {
  float actual[kMost];
  CHECK(count <= kMost);
  OK(winesap_tensor_read(tensor, WINESAP_DTYPE_FLOAT32, actual, count * sizeof(float)));
  for (size_t at = 0; at < count; ++at) {
    if (!(fabsf(actual[at] - expected[at]) <= 1e-5F)) return false;
  }
  return true;
}

int main(void) {
  for (int at = 0; at < test_count; ++at) {
    tests[at].body();
    winesap_tensors_free(&kept_tensors);
    while (function_count > 0) winesap_function_free(kept_functions[--function_count]);
    printf("passed: %s\n", tests[at].name);
  }
  printf("%d C tests passed\n", test_count);
  return test_count == 0;
}
