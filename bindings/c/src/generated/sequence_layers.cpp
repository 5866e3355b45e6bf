// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_nn_rnn(int64_t input_size, int64_t hidden_size, int64_t num_layers,
                              bool bias, bool batch_first, double dropout, bool bidirectional,
                              winesap_rnn_mode mode, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::RNN(input_size, hidden_size,
                         {.num_layers = num_layers,
                          .bias = bias,
                          .batch_first = batch_first,
                          .dropout = dropout,
                          .bidirectional = bidirectional},
                         to_rnn_mode(mode, "mode")));
  });
}

winesap_status winesap_nn_gru(int64_t input_size, int64_t hidden_size, int64_t num_layers,
                              bool bias, bool batch_first, double dropout, bool bidirectional,
                              winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::GRU(input_size, hidden_size,
                         {.num_layers = num_layers,
                          .bias = bias,
                          .batch_first = batch_first,
                          .dropout = dropout,
                          .bidirectional = bidirectional}));
  });
}

winesap_status winesap_nn_lstm(int64_t input_size, int64_t hidden_size, int64_t num_layers,
                               bool bias, bool batch_first, double dropout, bool bidirectional,
                               int64_t proj_size, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::LSTM(input_size, hidden_size,
                          {.num_layers = num_layers,
                           .bias = bias,
                           .batch_first = batch_first,
                           .dropout = dropout,
                           .bidirectional = bidirectional,
                           .proj_size = proj_size}));
  });
}

winesap_status winesap_nn_multihead_attention(int64_t embed_dim, int64_t num_heads, double dropout,
                                              bool bias, const int64_t* kdim, const int64_t* vdim,
                                              bool batch_first, winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::MultiheadAttention(embed_dim, num_heads,
                                        {.dropout = dropout,
                                         .bias = bias,
                                         .kdim = if_given(kdim),
                                         .vdim = if_given(vdim),
                                         .batch_first = batch_first}));
  });
}

winesap_status winesap_nn_transformer_encoder_layer(int64_t d_model, int64_t nhead,
                                                    int64_t dim_feedforward, double dropout,
                                                    const char* activation, double layer_norm_eps,
                                                    bool batch_first, bool norm_first,
                                                    winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::TransformerEncoderLayer(
                     d_model, nhead,
                     {.dim_feedforward = dim_feedforward,
                      .dropout = dropout,
                      .activation = named_activation(to_text(activation, "activation")),
                      .layer_norm_eps = layer_norm_eps,
                      .batch_first = batch_first,
                      .norm_first = norm_first}));
  });
}

winesap_status winesap_nn_transformer_decoder_layer(int64_t d_model, int64_t nhead,
                                                    int64_t dim_feedforward, double dropout,
                                                    const char* activation, double layer_norm_eps,
                                                    bool batch_first, bool norm_first,
                                                    winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::TransformerDecoderLayer(
                     d_model, nhead,
                     {.dim_feedforward = dim_feedforward,
                      .dropout = dropout,
                      .activation = named_activation(to_text(activation, "activation")),
                      .layer_norm_eps = layer_norm_eps,
                      .batch_first = batch_first,
                      .norm_first = norm_first}));
  });
}
