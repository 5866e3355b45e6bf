/// The table of the GPU's native kernels.
#include <array>

#include "gpu/kernels/templates.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu::kernels {

using NativeTemplate = LaunchKernel(const Request&);

// Each family has a file of its name.
NativeTemplate write_attention;

namespace {

struct NativeFamily {
  std::string_view name;
  NativeTemplate* write;
};

constexpr std::array kNativeFamilies{
    NativeFamily{"flash_attention", write_attention},
};

}  // namespace

LaunchKernel write_native(const Request& request) {
  const std::string_view name = request.groups[0].native.family;
  for (const NativeFamily& family : kNativeFamilies) {
    if (family.name == name) return family.write(request);
  }
  throw InternalError(text("a GPU has no kernel for {}", name));
}

}  // namespace winesap::gpu::kernels
