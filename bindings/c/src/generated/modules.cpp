// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_nn_module(winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, OpenModule());
  });
}

winesap_status winesap_nn_custom_layer(winesap_module* parts, winesap_function* forward,
                                       winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, CustomLayer(module_of<nn::Module>(parts, "parts", "a module"),
                             to_transform(forward, "forward")));
  });
}

winesap_status winesap_nn_sequential(winesap_module* const* layers, size_t layers_count,
                                     winesap_module** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    const GraphLock lock;
    give(result, chain(values_of(layers, layers_count, "layers")));
  });
}

winesap_status winesap_module_parameters(winesap_module* self, winesap_variables* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    const GraphLock lock;
    give(result, module_of<nn::Module>(self, "self", "a module").parameters());
  });
}

winesap_status winesap_module_named_parameters(winesap_module* self, winesap_texts* result_names,
                                               winesap_variables* result) {
  return guard(__func__, [&] {
    clear_result(result_names, "result_names");
    clear_result(result, "result");
    const GraphLock lock;
    give(result_names, result, module_of<nn::Module>(self, "self", "a module").named_parameters());
  });
}

winesap_status winesap_module_set_requires_grad(winesap_module* self, bool value) {
  return guard(__func__, [&] {
    const GraphLock lock;
    module_of<nn::Module>(self, "self", "a module").set_requires_grad(value);
  });
}

winesap_status winesap_module_state_dict(winesap_module* self, winesap_texts* result_names,
                                         winesap_tensors* result) {
  return guard(__func__, [&] {
    clear_result(result_names, "result_names");
    clear_result(result, "result");
    const GraphLock lock;
    give(result_names, result, module_of<nn::Module>(self, "self", "a module").state_dict());
  });
}

winesap_status winesap_module_load_state_dict(winesap_module* self, const char* const* state_names,
                                              winesap_tensor* const* state, size_t state_count) {
  return guard(__func__, [&] {
    const GraphLock lock;
    module_of<nn::Module>(self, "self", "a module")
        .load_state_dict(to_state(state_names, state, state_count, "state"));
  });
}

winesap_status winesap_module_save(winesap_module* self, const char* path) {
  return guard(__func__, [&] {
    const GraphLock lock;
    safetensors::save(to_text(path, "path"),
                      module_of<nn::Module>(self, "self", "a module").state_dict());
  });
}

winesap_status winesap_module_load(winesap_module* self, const char* path) {
  return guard(__func__, [&] {
    const GraphLock lock;
    module_of<nn::Module>(self, "self", "a module")
        .load_state_dict(safetensors::load(to_text(path, "path")));
  });
}

winesap_status winesap_module_train(winesap_module* self, bool mode) {
  return guard(__func__, [&] {
    const GraphLock lock;
    module_of<nn::Module>(self, "self", "a module").train(mode);
  });
}

winesap_status winesap_module_eval(winesap_module* self) {
  return guard(__func__, [&] {
    const GraphLock lock;
    module_of<nn::Module>(self, "self", "a module").eval();
  });
}

winesap_status winesap_module_training(winesap_module* self, bool* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    const GraphLock lock;
    give(result, module_of<nn::Module>(self, "self", "a module").training());
  });
}

winesap_status winesap_module_register_parameter(winesap_module* self, const char* name,
                                                 winesap_variable* parameter) {
  return guard(__func__, [&] {
    const GraphLock lock;
    OpenModule(module_of<nn::Module>(self, "self", "a module"))
        .register_parameter(to_text(name, "name"), required(parameter, "parameter"));
  });
}

winesap_status winesap_module_register_buffer(winesap_module* self, const char* name,
                                              winesap_variable* buffer) {
  return guard(__func__, [&] {
    const GraphLock lock;
    OpenModule(module_of<nn::Module>(self, "self", "a module"))
        .register_buffer(to_text(name, "name"), required(buffer, "buffer"));
  });
}

winesap_status winesap_module_register_module(winesap_module* self, const char* name,
                                              winesap_module* child) {
  return guard(__func__, [&] {
    const GraphLock lock;
    OpenModule(module_of<nn::Module>(self, "self", "a module"))
        .register_child(to_text(name, "name"), module_of<nn::Module>(child, "child", "a module"));
  });
}

winesap_status winesap_layer_forward(winesap_module* self, winesap_tensor* input,
                                     winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    const GraphLock lock;
    give(result, module_of<nn::Layer>(self, "self", "a layer with one input and one output")
                     .forward(required(input, "input")));
  });
}

winesap_status winesap_recurrent_forward(winesap_module* self, winesap_tensor* input,
                                         winesap_tensor* const* state, size_t state_count,
                                         winesap_tensor* lengths, winesap_tensor** output,
                                         winesap_tensors* last_state) {
  return guard(__func__, [&] {
    clear_result(output, "output");
    clear_result(last_state, "last_state");
    const GraphLock lock;
    const auto [the_output, the_last_state] =
        module_of<nn::RNN>(self, "self", "a recurrent layer")
            .operator()(required(input, "input"), values_of(state, state_count, "state"),
                        tensor_if_given(lengths));
    give(output, the_output);
    give(last_state, the_last_state);
  });
}

winesap_status winesap_attention_forward(winesap_module* self, winesap_tensor* query,
                                         winesap_tensor* key, winesap_tensor* value,
                                         winesap_tensor* attn_mask,
                                         winesap_tensor* key_padding_mask, bool is_causal,
                                         winesap_tensor** output, winesap_tensor** weights) {
  return guard(__func__, [&] {
    clear_result(output, "output");
    clear_result(weights, "weights");
    const GraphLock lock;
    const auto [the_output, the_weights] =
        module_of<nn::MultiheadAttention>(self, "self", "a MultiheadAttention")
            .operator()(required(query, "query"), required(key, "key"), required(value, "value"),
                        {tensor_if_given(attn_mask), tensor_if_given(key_padding_mask), is_causal});
    give(output, the_output);
    give(weights, the_weights);
  });
}

winesap_status winesap_encoder_forward(winesap_module* self, winesap_tensor* input,
                                       winesap_tensor* attn_mask, winesap_tensor* key_padding_mask,
                                       bool is_causal, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    const GraphLock lock;
    give(result,
         module_of<nn::TransformerEncoderLayer>(self, "self", "a TransformerEncoderLayer")
             .operator()(required(input, "input"), {tensor_if_given(attn_mask),
                                                    tensor_if_given(key_padding_mask), is_causal}));
  });
}

winesap_status winesap_decoder_forward(winesap_module* self, winesap_tensor* target,
                                       winesap_tensor* memory, winesap_tensor* target_mask,
                                       winesap_tensor* target_key_padding_mask,
                                       bool target_is_causal, winesap_tensor* memory_mask,
                                       winesap_tensor* memory_key_padding_mask,
                                       bool memory_is_causal, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    const GraphLock lock;
    give(result, module_of<nn::TransformerDecoderLayer>(self, "self", "a TransformerDecoderLayer")
                     .operator()(required(target, "target"), required(memory, "memory"),
                                 {tensor_if_given(target_mask),
                                  tensor_if_given(target_key_padding_mask), target_is_causal},
                                 {tensor_if_given(memory_mask),
                                  tensor_if_given(memory_key_padding_mask), memory_is_causal}));
  });
}
