/// The table of the GPU's native kernels.
#include <array>

#include "gpu/kernels/templates.hpp"
#include "graph/composite.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::kernels {

using NativeLowering = Tensors(const Machine&, const Composite&, const Tensors& inputs);
using NativeJudge = Fit(const Machine&, const Composite&, const Tensors& inputs);
using NativeTemplate = LaunchKernel(const Request&);

// Each family has a file of its name.
NativeLowering lower_attention, lower_prefix_scan, lower_sort;
NativeTemplate write_attention, write_prefix_scan, write_sort;
NativeJudge judge_attention;
NativeLowering lower_recurrence, lower_recurrence_gradient;
NativeTemplate write_recurrence;

namespace {

struct NativeFamily {
  std::string_view name;
  NativeLowering* lower;
  NativeTemplate* write;
  /// Unset where the kernels are always the fastest way.
  NativeJudge* judge = nullptr;
};

constexpr std::array kNativeFamilies{
    NativeFamily{"flash_attention", lower_attention, write_attention, judge_attention},
    NativeFamily{"prefix_scan", lower_prefix_scan, write_prefix_scan},
    NativeFamily{"recurrence", lower_recurrence, write_recurrence},
    NativeFamily{"recurrence_gradient", lower_recurrence_gradient, write_recurrence},
    NativeFamily{"sort", lower_sort, write_sort},
};

const NativeFamily* find_family(std::string_view name) {
  for (const NativeFamily& family : kNativeFamilies) {
    if (family.name == name) return &family;
  }
  return nullptr;
}

}  // namespace

Tensors lower_natively(const Machine& machine, const Composite& composite, const Tensors& inputs) {
  const NativeFamily* family = find_family(composite.name());
  return family != nullptr ? family->lower(machine, composite, inputs) : Tensors();
}

Fit native_fit(const Machine& machine, const Composite& composite, const Tensors& inputs) {
  const NativeFamily* family = find_family(composite.name());
  const bool has_judge = family != nullptr && family->judge != nullptr;
  return has_judge ? family->judge(machine, composite, inputs) : Fit::Fast;
}

LaunchKernel write_native(const Request& request) {
  const std::string_view name = request.groups[0].native.family;
  const NativeFamily* family = find_family(name);
  if (family == nullptr) throw InternalError(text("a GPU has no kernel for {}", name));
  return family->write(request);
}

}  // namespace winesap::gpu::kernels
