#include "results.hpp"

#include <algorithm>
#include <bit>

#include "arguments.hpp"

namespace winesap::c {
namespace {

/// Makes room for one more item. The capacity is always the count, rounded up to a power of two.
template <class List>
auto* next_place(List& list) {
  if (list.count == 0 || std::has_single_bit(list.count)) {
    auto* items = new std::remove_pointer_t<decltype(list.items)>[list.count * 2 + 1];
    std::copy_n(list.items, list.count, items);
    delete[] list.items;
    list.items = items;
  }
  return list.items + list.count;
}

template <class List, class Value>
void append(List& list, const Value& value) {
  give(next_place(list), value);
  ++list.count;
}

template <class List, class Item>
void free_list(List* list, void (*free_item)(Item)) {
  if (list == nullptr) return;
  std::for_each_n(list->items, list->count, free_item);
  delete[] list->items;
  *list = {};
}

template <class List, class Named>
void give_named(winesap_texts* names, List* values, const Named& named) {
  for (const auto& [name, value] : named) {
    append(*names, name);
    append(*values, value);
  }
}

}  // namespace

void adopt(winesap_module** result, const nn::Module* made) {
  give(result, std::shared_ptr<const nn::Module>(made));
}

void adopt(winesap_optimizer** result, const optim::Optimizer* made) {
  give(result, std::shared_ptr<const optim::Optimizer>(made));
}

void give(const char** result, const std::string& text) {
  auto* copy = new char[text.size() + 1];
  std::copy_n(text.c_str(), text.size() + 1, copy);
  *result = copy;
}

void give(winesap_texts* result, const std::vector<std::string>& texts) {
  for (const std::string& text : texts) append(*result, text);
}

void give(winesap_tensors* result, const Tensors& tensors) {
  for (const Tensor& tensor : tensors) append(*result, tensor);
}

void give(winesap_variables* result, const Variables& variables) {
  for (const Variable& variable : variables) append(*result, variable);
}

void give(winesap_texts* names, winesap_tensors* result, const nn::StateDict& state) {
  give_named(names, result, state);
}

void give(winesap_texts* names, winesap_variables* result, const nn::NamedVariables& variables) {
  give_named(names, result, variables);
}

}  // namespace winesap::c

using namespace winesap::c;

winesap_status winesap_tensors_append(winesap_tensors* list, winesap_tensor* tensor) {
  return guard(__func__, [&] {
    if (list == nullptr) refuse("list", "is NULL");
    append(*list, required(tensor, "tensor"));
  });
}

void winesap_text_free(const char* text) { delete[] text; }
void winesap_texts_free(winesap_texts* list) { free_list(list, winesap_text_free); }
void winesap_tensors_free(winesap_tensors* list) { free_list(list, winesap_tensor_free); }
void winesap_variables_free(winesap_variables* list) { free_list(list, winesap_variable_free); }
