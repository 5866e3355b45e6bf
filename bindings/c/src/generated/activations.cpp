// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_relu(winesap_tensor* input, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::relu(required(input, "input")));
  });
}

winesap_status winesap_relu6(winesap_tensor* input, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::relu6(required(input, "input")));
  });
}

winesap_status winesap_sigmoid(winesap_tensor* input, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::sigmoid(required(input, "input")));
  });
}

winesap_status winesap_silu(winesap_tensor* input, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::silu(required(input, "input")));
  });
}

winesap_status winesap_selu(winesap_tensor* input, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::selu(required(input, "input")));
  });
}

winesap_status winesap_mish(winesap_tensor* input, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::mish(required(input, "input")));
  });
}

winesap_status winesap_logsigmoid(winesap_tensor* input, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::logsigmoid(required(input, "input")));
  });
}

winesap_status winesap_softsign(winesap_tensor* input, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::softsign(required(input, "input")));
  });
}

winesap_status winesap_hardsigmoid(winesap_tensor* input, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::hardsigmoid(required(input, "input")));
  });
}

winesap_status winesap_hardswish(winesap_tensor* input, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::hardswish(required(input, "input")));
  });
}

winesap_status winesap_tanhshrink(winesap_tensor* input, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::tanhshrink(required(input, "input")));
  });
}

winesap_status winesap_leaky_relu(winesap_tensor* input, double negative_slope,
                                  winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::leaky_relu(required(input, "input"), negative_slope));
  });
}

winesap_status winesap_elu(winesap_tensor* input, double alpha, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::elu(required(input, "input"), alpha));
  });
}

winesap_status winesap_celu(winesap_tensor* input, double alpha, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::celu(required(input, "input"), alpha));
  });
}

winesap_status winesap_gelu(winesap_tensor* input, winesap_gelu_approximation approximate,
                            winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::gelu(required(input, "input"),
                                      to_gelu_approximation(approximate, "approximate")));
  });
}

winesap_status winesap_softplus(winesap_tensor* input, double beta, double threshold,
                                winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::softplus(required(input, "input"), beta, threshold));
  });
}

winesap_status winesap_hardtanh(winesap_tensor* input, double min_val, double max_val,
                                winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::hardtanh(required(input, "input"), min_val, max_val));
  });
}

winesap_status winesap_hardshrink(winesap_tensor* input, double lambd, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::hardshrink(required(input, "input"), lambd));
  });
}

winesap_status winesap_softshrink(winesap_tensor* input, double lambd, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::softshrink(required(input, "input"), lambd));
  });
}

winesap_status winesap_threshold(winesap_tensor* input, double limit, double value,
                                 winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::threshold(required(input, "input"), limit, value));
  });
}

winesap_status winesap_prelu(winesap_tensor* input, winesap_tensor* weight,
                             winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::prelu(required(input, "input"), required(weight, "weight")));
  });
}

winesap_status winesap_glu(winesap_tensor* input, int64_t dim, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::glu(required(input, "input"), narrowed(dim, "dim")));
  });
}
