// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_sum(winesap_tensor* x, const int64_t* axes, size_t axes_count, bool keepdims,
                           winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::sum(required(x, "x"), to_axes(axes, axes_count, "axes"), keepdims));
  });
}

winesap_status winesap_prod(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                            bool keepdims, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::prod(required(x, "x"), to_axes(axes, axes_count, "axes"), keepdims));
  });
}

winesap_status winesap_max(winesap_tensor* x, const int64_t* axes, size_t axes_count, bool keepdims,
                           winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::max(required(x, "x"), to_axes(axes, axes_count, "axes"), keepdims));
  });
}

winesap_status winesap_min(winesap_tensor* x, const int64_t* axes, size_t axes_count, bool keepdims,
                           winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::min(required(x, "x"), to_axes(axes, axes_count, "axes"), keepdims));
  });
}

winesap_status winesap_mean(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                            bool keepdims, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::mean(required(x, "x"), to_axes(axes, axes_count, "axes"), keepdims));
  });
}

winesap_status winesap_any(winesap_tensor* x, const int64_t* axes, size_t axes_count, bool keepdims,
                           winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::any(required(x, "x"), to_axes(axes, axes_count, "axes"), keepdims));
  });
}

winesap_status winesap_all(winesap_tensor* x, const int64_t* axes, size_t axes_count, bool keepdims,
                           winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::all(required(x, "x"), to_axes(axes, axes_count, "axes"), keepdims));
  });
}

winesap_status winesap_sum_all(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, sum(required(x, "x")));
  });
}

winesap_status winesap_prod_all(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, prod(required(x, "x")));
  });
}

winesap_status winesap_max_all(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, max(required(x, "x")));
  });
}

winesap_status winesap_min_all(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, min(required(x, "x")));
  });
}

winesap_status winesap_mean_all(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, mean(required(x, "x")));
  });
}

winesap_status winesap_any_true(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, any(required(x, "x")));
  });
}

winesap_status winesap_all_true(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, all(required(x, "x")));
  });
}

winesap_status winesap_var(winesap_tensor* x, const int64_t* axes, size_t axes_count, bool keepdims,
                           double correction, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         winesap::var(required(x, "x"), to_axes(axes, axes_count, "axes"), keepdims, correction));
  });
}

winesap_status winesap_logsumexp(winesap_tensor* x, const int64_t* axes, size_t axes_count,
                                 bool keepdims, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::logsumexp(required(x, "x"), to_axes(axes, axes_count, "axes"), keepdims));
  });
}

winesap_status winesap_argmax(winesap_tensor* x, int64_t axis, bool keepdims,
                              winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::argmax(required(x, "x"), narrowed(axis, "axis"), keepdims));
  });
}

winesap_status winesap_argmin(winesap_tensor* x, int64_t axis, bool keepdims,
                              winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::argmin(required(x, "x"), narrowed(axis, "axis"), keepdims));
  });
}

winesap_status winesap_softmax(winesap_tensor* x, int64_t axis, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::softmax(required(x, "x"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_log_softmax(winesap_tensor* x, int64_t axis, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::log_softmax(required(x, "x"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_cumulative_sum(winesap_tensor* x, int64_t axis, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::cumulative_sum(required(x, "x"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_cumulative_prod(winesap_tensor* x, int64_t axis, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::cumulative_prod(required(x, "x"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_cumulative_max(winesap_tensor* x, int64_t axis, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::cumulative_max(required(x, "x"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_cumulative_min(winesap_tensor* x, int64_t axis, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::cumulative_min(required(x, "x"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_cumulative_logsumexp(winesap_tensor* x, int64_t axis,
                                            winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::cumulative_logsumexp(required(x, "x"), narrowed(axis, "axis")));
  });
}

winesap_status winesap_sort(winesap_tensor* x, int64_t axis, bool descending,
                            winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::sort(required(x, "x"), narrowed(axis, "axis"), descending));
  });
}

winesap_status winesap_argsort(winesap_tensor* x, int64_t axis, bool descending,
                               winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::argsort(required(x, "x"), narrowed(axis, "axis"), descending));
  });
}

winesap_status winesap_topk(winesap_tensor* x, int64_t k, int64_t axis, bool largest,
                            winesap_tensor** values, winesap_tensor** indices) {
  return guard(__func__, [&] {
    clear_result(values, "values");
    clear_result(indices, "indices");
    const auto [the_values, the_indices] =
        winesap::topk(required(x, "x"), k, narrowed(axis, "axis"), largest);
    give(values, the_values);
    give(indices, the_indices);
  });
}

winesap_status winesap_searchsorted(winesap_tensor* sorted, winesap_tensor* values, bool right,
                                    winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         winesap::searchsorted(required(sorted, "sorted"), required(values, "values"), right));
  });
}

winesap_status winesap_flatnonzero(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::flatnonzero(required(x, "x")));
  });
}
