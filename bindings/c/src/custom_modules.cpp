#include "custom_modules.hpp"

#include "errors.hpp"

namespace winesap::c {

nn::Sequential chain(const std::vector<std::shared_ptr<const nn::Module>>& layers) {
  nn::Sequential sequence;
  for (const auto& item : layers) {
    const auto layer = std::dynamic_pointer_cast<const nn::Layer>(item);
    if (!layer) refuse("layers", "has an item that is not a layer with one input and one output");
    sequence.append(layer);
  }
  return sequence;
}

}  // namespace winesap::c
