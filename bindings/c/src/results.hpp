/// From C++ values to results that the C caller owns.
#pragma once

#include <concepts>
#include <string>
#include <vector>

#include "errors.hpp"
#include "handles.hpp"

namespace winesap::c {

/// Comes before the work, so that a result can be freed whether or not the call succeeds.
template <class Result>
void clear_result(Result* result, const char* name) {
  if (result == nullptr) refuse(name, "is NULL, and must point to the place for a result");
  *result = {};
}

template <Number Result>
void give(Result* result, Result value) {
  *result = value;
}

template <class Handle>
void give(Handle** result, const decltype(Handle::value)& value) {
  *result = new Handle{value};
}

/// These take over the object.
void adopt(winesap_module** result, const nn::Module* made);
void adopt(winesap_optimizer** result, const optim::Optimizer* made);

template <class Handle, class Kind>
  requires std::derived_from<Kind, nn::Module> || std::derived_from<Kind, optim::Optimizer>
void give(Handle** result, const Kind& value) {
  adopt(result, new Kind(value));
}

void give(winesap_device** result, const Device& device);
void give(const char** result, const std::string& text);
void give(winesap_texts* result, const std::vector<std::string>& texts);
void give(winesap_tensors* result, const Tensors& tensors);
void give(winesap_variables* result, const Variables& variables);
void give(winesap_texts* names, winesap_tensors* result, const nn::StateDict& state);
void give(winesap_texts* names, winesap_variables* result, const nn::NamedVariables& variables);

}  // namespace winesap::c
