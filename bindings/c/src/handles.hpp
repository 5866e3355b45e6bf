/// What the opaque types of winesap.h hold.
#pragma once

#include <memory>

#include "winesap.h"
#include "winesap/winesap.hpp"

struct winesap_device {
  winesap::Device value;
};
struct winesap_tensor {
  winesap::Tensor value;
};
struct winesap_variable {
  winesap::Variable value;
};
struct winesap_generator {
  winesap::random::Generator value;
};
struct winesap_function {
  winesap::Function value;
};
struct winesap_compiled {
  winesap::CompiledFunction value;
};
struct winesap_module {
  std::shared_ptr<const winesap::nn::Module> value;
};
struct winesap_optimizer {
  std::shared_ptr<const winesap::optim::Optimizer> value;
};
struct winesap_scheduler {
  winesap::optim::lr_scheduler::LRScheduler value;
};
struct winesap_plateau {
  winesap::optim::lr_scheduler::ReduceLROnPlateau value;
};
struct winesap_dataset {
  winesap::data::Dataset value;
};
struct winesap_loader {
  winesap::data::Loader value;
};
