/// The layers of the two deep reference models.
#pragma once

#include "models/models.hpp"

namespace winesap::nn {

Sequential build_resnet18(const Architecture& architecture);
Sequential build_gpt(const Architecture& architecture);

}  // namespace winesap::nn
