// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_nn_linear(int64_t in_features, int64_t out_features, bool bias,
                                 winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::Linear(in_features, out_features, bias));
  });
}

winesap_status winesap_nn_lora_linear(winesap_module* base_layer, int64_t r, double lora_alpha,
                                      double lora_dropout, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    const GraphLock lock;
    give(result, nn::LoRALinear(module_of<nn::Linear>(base_layer, "base_layer", "a Linear"),
                                {.r = r, .lora_alpha = lora_alpha, .lora_dropout = lora_dropout}));
  });
}

winesap_status winesap_nn_embedding(int64_t num_embeddings, int64_t embedding_dim,
                                    winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::Embedding(num_embeddings, embedding_dim));
  });
}

winesap_status winesap_nn_flatten(int64_t start_dim, int64_t end_dim, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::Flatten(narrowed(start_dim, "start_dim"), narrowed(end_dim, "end_dim")));
  });
}

winesap_status winesap_nn_dropout(double p, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::Dropout(p));
  });
}

winesap_status winesap_nn_identity(winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::Identity());
  });
}

winesap_status winesap_nn_relu(winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::ReLU());
  });
}

winesap_status winesap_nn_sigmoid(winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::Sigmoid());
  });
}

winesap_status winesap_nn_silu(winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::SiLU());
  });
}

winesap_status winesap_nn_tanh(winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::Tanh());
  });
}

winesap_status winesap_nn_leaky_relu(double negative_slope, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::LeakyReLU(negative_slope));
  });
}

winesap_status winesap_nn_elu(double alpha, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::ELU(alpha));
  });
}

winesap_status winesap_nn_gelu(winesap_gelu_approximation approximate, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::GELU(to_gelu_approximation(approximate, "approximate")));
  });
}

winesap_status winesap_nn_prelu(int64_t num_parameters, double init, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::PReLU(num_parameters, init));
  });
}

winesap_status winesap_nn_softplus(double beta, double threshold, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::Softplus(beta, threshold));
  });
}

winesap_status winesap_nn_softmax(int64_t dim, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::Softmax(narrowed(dim, "dim")));
  });
}

winesap_status winesap_nn_log_softmax(int64_t dim, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::LogSoftmax(narrowed(dim, "dim")));
  });
}

winesap_status winesap_nn_batch_norm1d(int64_t num_features, double eps, double momentum,
                                       winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::BatchNorm(num_features, {.eps = eps, .momentum = momentum}));
  });
}

winesap_status winesap_nn_batch_norm2d(int64_t num_features, double eps, double momentum,
                                       winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::BatchNorm(num_features, {.eps = eps, .momentum = momentum}));
  });
}

winesap_status winesap_nn_batch_norm3d(int64_t num_features, double eps, double momentum,
                                       winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::BatchNorm(num_features, {.eps = eps, .momentum = momentum}));
  });
}

winesap_status winesap_nn_layer_norm(const int64_t* normalized_shape, size_t normalized_shape_count,
                                     double eps, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::LayerNorm(
                     to_vector(normalized_shape, normalized_shape_count, "normalized_shape"), eps));
  });
}

winesap_status winesap_nn_rms_norm(const int64_t* normalized_shape, size_t normalized_shape_count,
                                   const double* eps, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result,
         nn::RMSNorm(to_vector(normalized_shape, normalized_shape_count, "normalized_shape"),
                     if_given(eps)));
  });
}

winesap_status winesap_nn_group_norm(int64_t num_groups, int64_t num_channels, double eps,
                                     winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::GroupNorm(num_groups, num_channels, eps));
  });
}
