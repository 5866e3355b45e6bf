/// What the families of losses share.
#pragma once

#include <string_view>

#include "winesap/nn/functional.hpp"

namespace winesap::nn::functional {

Tensor reduce(const Tensor& losses, Reduction reduction);
void require_equal_shapes(std::string_view op, const Tensor& input, const Tensor& target);

}  // namespace winesap::nn::functional
