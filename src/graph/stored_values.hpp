/// What becomes of a write to a variable that no transform holds back.
#pragma once

#include "winesap/variable.hpp"

namespace winesap {

void store_value(const Variable& variable, const Tensor& value);

}  // namespace winesap
