/// The tree of names behind a module, and Sequential.
#include "winesap/nn/module.hpp"

#include <algorithm>

#include "graph/guards.hpp"
#include "nn/state.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::nn {

struct Module::Registry : std::enable_shared_from_this<Registry> {
  /// A registry, and the dotted path that leads to it.
  using Place = std::pair<std::string, std::shared_ptr<Registry>>;

  NamedVariables parameters;
  NamedVariables buffers;
  std::vector<std::pair<std::string, std::shared_ptr<Registry>>> children;
  bool training = true;
  /// Grows with each new member, and when a module that had this registry is assigned to.
  std::int64_t revision = 0;

  void revise() {
    ++revision;
    note_change();
  }

  /// This registry and all below it, each before its children.
  std::vector<Place> walk() {
    std::vector<Place> visited;
    std::vector<Place> pending{{"", shared_from_this()}};
    while (!pending.empty()) {
      visited.push_back(std::move(pending.back()));
      pending.pop_back();
      const auto& [prefix, registry] = visited.back();
      guard(registry, &Registry::revision);
      for (std::size_t i = registry->children.size(); i-- > 0;) {
        const auto& [name, child] = registry->children[i];
        pending.emplace_back(prefix + name + ".", child);
      }
    }
    return visited;
  }

  NamedVariables collect(bool with_buffers) {
    NamedVariables found;
    for (const auto& [prefix, registry] : walk()) {
      for (const auto& [name, variable] : registry->parameters) {
        found.emplace_back(prefix + name, variable);
      }
      if (!with_buffers) continue;
      for (const auto& [name, variable] : registry->buffers) {
        found.emplace_back(prefix + name, variable);
      }
    }
    return found;
  }

  void check_new_name(const std::string& name) const {
    if (name.empty() || name.find('.') != std::string::npos) {
      throw UsageError(
          text("Module: \"{}\" cannot be a name; give one that is not empty and has no dot", name));
    }
    const auto has_name = [&](const auto& entry) { return entry.first == name; };
    if (std::ranges::any_of(parameters, has_name) || std::ranges::any_of(buffers, has_name) ||
        std::ranges::any_of(children, has_name)) {
      throw UsageError(text("Module: the name \"{}\" is already registered", name));
    }
  }
};

Module::Module() : registry_(std::make_shared<Registry>()) { note_local(registry_.get()); }

Module& Module::operator=(const Module& other) {
  if (this == &other || registry_ == other.registry_) return *this;
  // What a traced function assigns to is a name of its own.
  if (Guards::recording() == nullptr) registry_->revise();
  registry_ = other.registry_;
  return *this;
}

void Module::guard_members() const { guard(registry_, &Registry::revision); }

NamedVariables Module::named_parameters() const {
  NamedVariables distinct;
  for (auto& entry : registry_->collect(false)) {
    const auto same = [&](const auto& earlier) { return earlier.second == entry.second; };
    if (std::ranges::none_of(distinct, same)) distinct.push_back(std::move(entry));
  }
  return distinct;
}

Variables Module::parameters() const {
  Variables variables;
  for (auto& entry : named_parameters()) variables.push_back(std::move(entry.second));
  return variables;
}

void Module::set_requires_grad(bool value) const {
  for (const Variable& parameter : parameters()) parameter.set_requires_grad(value);
}

StateDict Module::state_dict() const { return read_state(registry_->collect(true)); }

void Module::load_state_dict(const StateDict& state) const {
  write_state(registry_->collect(true), state);
}

void Module::train(bool mode) const {
  for (const Registry::Place& place : registry_->walk()) {
    set_guarded(place.second, &Registry::training, mode);
  }
}

bool Module::training() const {
  guard_members();
  guard(registry_, &Registry::training);
  return registry_->training;
}

Variable Module::register_parameter(const std::string& name, Variable parameter) {
  registry_->check_new_name(name);
  if (!is_floating(parameter.dtype())) {
    throw TypeError(
        text("Module: the parameter \"{}\" is {}, which has no gradient; register it as a buffer",
             name, to_string(parameter.dtype())));
  }
  registry_->parameters.emplace_back(name, parameter);
  registry_->revise();
  return parameter;
}

Variable Module::register_buffer(const std::string& name, Variable buffer) {
  registry_->check_new_name(name);
  registry_->buffers.emplace_back(name, buffer);
  registry_->revise();
  return buffer;
}

void Module::register_child(const std::string& name, const Module& child) {
  registry_->check_new_name(name);
  for (const Registry::Place& place : child.registry_->walk()) {
    if (place.second == registry_) {
      throw UsageError(text("Module: \"{}\" would make the module contain itself", name));
    }
  }
  registry_->children.emplace_back(name, child.registry_);
  registry_->revise();
}

Tensor Layer::operator()(const Tensor& input) const {
  guard_members();
  return forward(input);
}

std::size_t Sequential::size() const {
  guard_members();
  return layers_->size();
}

Sequential& Sequential::append(std::shared_ptr<const Layer> layer) {
  if (!layer) throw UsageError("Sequential: the layer to append is null");
  register_child(std::to_string(size()), *layer);
  layers_->push_back(std::move(layer));
  return *this;
}

const Layer& Sequential::operator[](std::size_t position) const {
  if (position >= size()) {
    throw UsageError(text("Sequential: there is no layer {} among {}", position, size()));
  }
  return *(*layers_)[position];
}

Tensor Sequential::forward(const Tensor& input) const {
  guard_members();
  Tensor value = input;
  for (const auto& layer : *layers_) value = layer->forward(value);
  return value;
}

}  // namespace winesap::nn
