/// Turns a function of single values into an ElementKernel.
#pragma once

#include <algorithm>
#include <utility>

#include "cpu/kernels/kernels.hpp"

namespace winesap::cpu::portable {

template <auto kFunction, class Out, class... In, std::size_t... kPlace>
void loop_over(const ElementArguments& arguments, std::index_sequence<kPlace...> /*places*/) {
  const ElementArguments held = arguments;
  for (std::int64_t first = 0; first < held.count; first += kUniformCopies) {
    Out* const out = static_cast<Out*>(held.out) + first;
    const std::int64_t count = std::min(kUniformCopies, held.count - first);
    for (std::int64_t i = 0; i < count; ++i) {
      out[i] = kFunction(held.in[kPlace].template from<In>(first)[i]...);
    }
  }
}

template <auto kFunction, class Out, class... In>
void loop_typed(const ElementArguments& arguments, Out (* /*signature*/)(In...)) {
  loop_over<kFunction, Out, In...>(arguments, std::index_sequence_for<In...>());
}

template <auto kFunction>
void loop(const ElementArguments& arguments) {
  loop_typed<kFunction>(arguments, kFunction);
}

}  // namespace winesap::cpu::portable
