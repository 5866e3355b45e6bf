// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_reshape(winesap_tensor* x, const int64_t* shape, size_t shape_count,
                               winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::reshape(required(x, "x"), to_vector(shape, shape_count, "shape")));
  });
}

winesap_status winesap_flatten(winesap_tensor* x, int64_t first_axis, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::flatten(required(x, "x"), narrowed(first_axis, "first_axis")));
  });
}

winesap_status winesap_expand_dims(winesap_tensor* x, int64_t axis, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::expand_dims(required(x, "x"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_squeeze(winesap_tensor* x, int64_t axis, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::squeeze(required(x, "x"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_permute_dims(winesap_tensor* x, const int64_t* order, size_t order_count,
                                    winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::permute_dims(required(x, "x"), to_axes(order, order_count, "order")));
  });
}

winesap_status winesap_moveaxis(winesap_tensor* x, int64_t source, int64_t destination,
                                winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::moveaxis(required(x, "x"), narrowed(source, "source"),
                                   narrowed(destination, "destination")));
  });
}

winesap_status winesap_matrix_transpose(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::matrix_transpose(required(x, "x")));
  });
}

winesap_status winesap_broadcast_to(winesap_tensor* x, const int64_t* shape, size_t shape_count,
                                    winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::broadcast_to(required(x, "x"), to_vector(shape, shape_count, "shape")));
  });
}

winesap_status winesap_slice(winesap_tensor* x, int64_t axis, int64_t start, int64_t stop,
                             int64_t step, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::slice(required(x, "x"), narrowed(axis, "axis"), start, stop, step));
  });
}

winesap_status winesap_flip(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                            winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::flip(required(x, "x"), to_axes(axes, axes_count, "axes")));
  });
}

winesap_status winesap_pad(winesap_tensor* x, const int64_t* widths, size_t widths_count,
                           winesap_scalar value, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, pad(required(x, "x"), in_pairs(to_vector(widths, widths_count, "widths")),
                     to_scalar(value, "value")));
  });
}

winesap_status winesap_pad_border(winesap_tensor* x, const int64_t* widths, size_t widths_count,
                                  winesap_border border, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, pad_border(required(x, "x"), in_pairs(to_vector(widths, widths_count, "widths")),
                            to_border(border, "border")));
  });
}

winesap_status winesap_take(winesap_tensor* x, winesap_tensor* indices, int64_t axis,
                            winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         winesap::take(required(x, "x"), required(indices, "indices"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_take_along_axis(winesap_tensor* x, winesap_tensor* indices, int64_t axis,
                                       winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::take_along_axis(required(x, "x"), required(indices, "indices"),
                                          narrowed(axis, "axis")));
  });
}

winesap_status winesap_scatter(winesap_tensor* x, winesap_tensor* indices, winesap_tensor* updates,
                               int64_t axis, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::scatter(required(x, "x"), required(indices, "indices"),
                                  required(updates, "updates"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_scatter_add(winesap_tensor* x, winesap_tensor* indices,
                                   winesap_tensor* updates, int64_t axis, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::scatter_add(required(x, "x"), required(indices, "indices"),
                                      required(updates, "updates"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_one_hot(winesap_tensor* labels, int64_t classes, winesap_dtype dtype,
                               winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::one_hot(required(labels, "labels"), classes, to_dtype(dtype, "dtype")));
  });
}

winesap_status winesap_sliding_windows(winesap_tensor* x, int64_t axis, int64_t size,
                                       int64_t stride, int64_t dilation, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::sliding_windows(required(x, "x"), narrowed(axis, "axis"), size, stride,
                                          dilation));
  });
}

winesap_status winesap_overlap_add(winesap_tensor* x, int64_t axis, int64_t length, int64_t stride,
                                   int64_t dilation, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         winesap::overlap_add(required(x, "x"), narrowed(axis, "axis"), length, stride, dilation));
  });
}

winesap_status winesap_concat(winesap_tensor* const* parts, size_t parts_count, int64_t axis,
                              winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::concat(values_of(parts, parts_count, "parts"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_stack(winesap_tensor* const* parts, size_t parts_count, int64_t axis,
                             winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::stack(values_of(parts, parts_count, "parts"), narrowed(axis, "axis")));
  });
}
