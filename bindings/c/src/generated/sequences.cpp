// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_scaled_dot_product_attention(winesap_tensor* query, winesap_tensor* key,
                                                    winesap_tensor* value,
                                                    winesap_tensor* attn_mask, double dropout_p,
                                                    bool is_causal, const double* scale,
                                                    bool enable_gqa, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::scaled_dot_product_attention(
                     required(query, "query"), required(key, "key"), required(value, "value"),
                     {.attn_mask = tensor_if_given(attn_mask),
                      .dropout_p = dropout_p,
                      .is_causal = is_causal,
                      .scale = if_given(scale),
                      .enable_gqa = enable_gqa}));
  });
}

winesap_status winesap_multi_head_attention(
    winesap_tensor* query, winesap_tensor* key, winesap_tensor* value, int64_t num_heads,
    winesap_tensor* const* in_proj_weight, size_t in_proj_weight_count,
    winesap_tensor* out_proj_weight, winesap_tensor* in_proj_bias, winesap_tensor* out_proj_bias,
    winesap_tensor* attn_mask, winesap_tensor* key_padding_mask, bool is_causal, double dropout_p,
    bool batch_first, winesap_tensor** output, winesap_tensor** weights) {
  return guard(__func__, [&] {
    clear_result(output, "output");
    clear_result(weights, "weights");
    const auto [the_output, the_weights] = nn::functional::multi_head_attention(
        required(query, "query"), required(key, "key"), required(value, "value"), num_heads,
        {values_of(in_proj_weight, in_proj_weight_count, "in_proj_weight"),
         tensor_if_given(in_proj_bias), required(out_proj_weight, "out_proj_weight"),
         tensor_if_given(out_proj_bias)},
        {tensor_if_given(attn_mask), tensor_if_given(key_padding_mask), is_causal}, dropout_p,
        batch_first);
    give(output, the_output);
    give(weights, the_weights);
  });
}

winesap_status winesap_rotary_embedding(winesap_tensor* input, double base, bool interleaved,
                                        const int64_t* dims, winesap_tensor* positions,
                                        winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::rotary_embedding(required(input, "input"),
                                                  {.base = base,
                                                   .interleaved = interleaved,
                                                   .dims = if_given(dims),
                                                   .positions = tensor_if_given(positions)}));
  });
}

winesap_status winesap_rnn_cell(winesap_rnn_mode mode, winesap_tensor* input,
                                winesap_tensor* const* state, size_t state_count,
                                winesap_tensor* weight_ih, winesap_tensor* weight_hh,
                                winesap_tensor* bias_ih, winesap_tensor* bias_hh,
                                winesap_tensor* weight_hr, winesap_tensors* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::functional::rnn_cell(to_rnn_mode(mode, "mode"), required(input, "input"),
                                          values_of(state, state_count, "state"),
                                          {.weight_ih = required(weight_ih, "weight_ih"),
                                           .weight_hh = required(weight_hh, "weight_hh"),
                                           .bias_ih = tensor_if_given(bias_ih),
                                           .bias_hh = tensor_if_given(bias_hh),
                                           .weight_hr = tensor_if_given(weight_hr)}));
  });
}

winesap_status winesap_rnn(winesap_rnn_mode mode, winesap_tensor* input,
                           winesap_tensor* const* state, size_t state_count,
                           winesap_tensor* const* weights, size_t weights_count, int64_t num_layers,
                           bool bias, bool batch_first, double dropout, bool bidirectional,
                           int64_t proj_size, bool training, winesap_tensor* lengths,
                           winesap_tensor** output, winesap_tensors* last_state) {
  return guard(__func__, [&] {
    clear_result(output, "output");
    clear_result(last_state, "last_state");
    const auto [the_output, the_last_state] = nn::functional::rnn(
        to_rnn_mode(mode, "mode"), required(input, "input"), values_of(state, state_count, "state"),
        group_rnn_weights(values_of(weights, weights_count, "weights"), bias, proj_size != 0),
        {.num_layers = num_layers,
         .bias = bias,
         .batch_first = batch_first,
         .dropout = dropout,
         .bidirectional = bidirectional,
         .proj_size = proj_size},
        training, tensor_if_given(lengths));
    give(output, the_output);
    give(last_state, the_last_state);
  });
}
