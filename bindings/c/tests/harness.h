/// The little that tests in C need: registration, checks, and a few shorthands.
#pragma once

#include <winesap.h>

void register_test(const char* name, void (*body)(void));
void check(bool condition, const char* text, const char* file, int line);
/// Whether a call failed with `expected`, and its message has `words` in it.
bool failed_with(winesap_status status, winesap_status expected, const char* words);

#define TEST(name)                                                                               \
  static void name(void);                                                                        \
  __attribute__((constructor)) static void register_##name(void) { register_test(#name, name); } \
  static void name(void)

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == WINESAP_OK)
#define FAILS(call, status, words) CHECK(failed_with(call, status, words))
/// A list and its count, as two arguments.
#define LIST(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)

/// What the shorthands make is freed when the test ends.
winesap_tensor* vector(const float* values, size_t count);
winesap_tensor* ones(int64_t rows, int64_t columns);
winesap_function* function(winesap_callback callback, void* context);

bool holds(winesap_tensor* tensor, const float* expected, size_t count);
/// Appends `tensor` to a callback's results and frees it, if the call that made it went well.
winesap_status give(winesap_status status, winesap_tensor** tensor, winesap_tensors* results);
