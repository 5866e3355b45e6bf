// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_npy_save(const char* path, winesap_tensor* tensor) {
  return guard(__func__, [&] { npy::save(to_text(path, "path"), required(tensor, "tensor")); });
}

winesap_status winesap_npy_load(const char* path, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, npy::load(to_text(path, "path")));
  });
}

winesap_status winesap_npy_save_archive(const char* path, const char* const* tensors_names,
                                        winesap_tensor* const* tensors, size_t tensors_count,
                                        bool compressed) {
  return guard(__func__, [&] {
    npy::save_archive(to_text(path, "path"),
                      to_state(tensors_names, tensors, tensors_count, "tensors"), compressed);
  });
}

winesap_status winesap_npy_load_archive(const char* path, winesap_texts* result_names,
                                        winesap_tensors* result) {
  return guard(__func__, [&] {
    clear_result(result_names, "result_names");
    clear_result(result, "result");
    give(result_names, result, npy::load_archive(to_text(path, "path")));
  });
}
