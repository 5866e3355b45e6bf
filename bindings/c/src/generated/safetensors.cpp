// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_safetensors_save(const char* path, const char* const* tensors_names,
                                        winesap_tensor* const* tensors, size_t tensors_count) {
  return guard(__func__, [&] {
    safetensors::save(to_text(path, "path"),
                      to_state(tensors_names, tensors, tensors_count, "tensors"));
  });
}

winesap_status winesap_safetensors_load(const char* path, winesap_texts* result_names,
                                        winesap_tensors* result) {
  return guard(__func__, [&] {
    clear_result(result_names, "result_names");
    clear_result(result, "result");
    give(result_names, result, safetensors::load(to_text(path, "path")));
  });
}
