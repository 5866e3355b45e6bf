/// Modules that are put together from C, where there is no class to derive.
#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "winesap/nn/module.hpp"

namespace winesap::c {

/// A module on which anybody may register parts. One that is made from another shares its state.
class OpenModule : public nn::Module {
 public:
  OpenModule() = default;
  explicit OpenModule(const nn::Module& shared) : nn::Module(shared) {}

  using nn::Module::register_buffer;
  using nn::Module::register_child;
  using nn::Module::register_parameter;
};

class CustomLayer : public nn::Lambda {
 public:
  CustomLayer(const nn::Module& parts, std::function<Tensor(const Tensor&)> forward)
      : nn::Lambda(std::move(forward)) {
    nn::Module::operator=(parts);
  }
};

nn::Sequential chain(const std::vector<std::shared_ptr<const nn::Module>>& layers);

}  // namespace winesap::c
