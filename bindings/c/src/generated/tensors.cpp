// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_full(const int64_t* shape, size_t shape_count, winesap_scalar value,
                            winesap_dtype dtype, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::full(to_vector(shape, shape_count, "shape"), to_scalar(value, "value"),
                               to_dtype(dtype, "dtype")));
  });
}

winesap_status winesap_zeros(const int64_t* shape, size_t shape_count, winesap_dtype dtype,
                             winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::zeros(to_vector(shape, shape_count, "shape"), to_dtype(dtype, "dtype")));
  });
}

winesap_status winesap_ones(const int64_t* shape, size_t shape_count, winesap_dtype dtype,
                            winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::ones(to_vector(shape, shape_count, "shape"), to_dtype(dtype, "dtype")));
  });
}

winesap_status winesap_full_like(winesap_tensor* x, winesap_scalar value, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::full_like(required(x, "x"), to_scalar(value, "value")));
  });
}

winesap_status winesap_zeros_like(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::zeros_like(required(x, "x")));
  });
}

winesap_status winesap_ones_like(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::ones_like(required(x, "x")));
  });
}

winesap_status winesap_arange(int64_t count, winesap_dtype dtype, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::arange(count, to_dtype(dtype, "dtype")));
  });
}

winesap_status winesap_evaluate(winesap_tensor* const* tensors, size_t tensors_count) {
  return guard(__func__, [&] { winesap::evaluate(values_of(tensors, tensors_count, "tensors")); });
}

winesap_status winesap_describe_graph(winesap_tensor* const* tensors, size_t tensors_count,
                                      const char** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::describe_graph(values_of(tensors, tensors_count, "tensors")));
  });
}

winesap_status winesap_variable_new(winesap_tensor* initial, winesap_variable** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, Variable(required(initial, "initial")));
  });
}

winesap_status winesap_tensor_clone(winesap_tensor* self, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self"));
  });
}

winesap_status winesap_tensor_item(winesap_tensor* self, double* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self").item<double>());
  });
}

winesap_status winesap_tensor_dtype(winesap_tensor* self, winesap_dtype* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self").dtype());
  });
}

winesap_status winesap_tensor_device(winesap_tensor* self, winesap_device** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self").device());
  });
}

winesap_status winesap_tensor_to(winesap_tensor* self, winesap_device* device,
                                 winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self").to(required(device, "device")));
  });
}

winesap_status winesap_variable_clone(winesap_variable* self, winesap_variable** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self"));
  });
}

winesap_status winesap_variable_value(winesap_variable* self, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self").value());
  });
}

winesap_status winesap_variable_assign(winesap_variable* self, winesap_tensor* value) {
  return guard(__func__, [&] { required(self, "self").assign(required(value, "value")); });
}

winesap_status winesap_variable_requires_grad(winesap_variable* self, bool* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, required(self, "self").requires_grad());
  });
}

winesap_status winesap_variable_set_requires_grad(winesap_variable* self, bool value) {
  return guard(__func__, [&] { required(self, "self").set_requires_grad(value); });
}
