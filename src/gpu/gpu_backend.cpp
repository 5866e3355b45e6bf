#include "gpu/gpu_backend.hpp"

#include "platform/text.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu {

std::unique_ptr<Backend> open_backend(const Adapter& adapter) {
  throw DeviceError(text("this build has no kernels for {}", adapter.info.id));
}

}  // namespace winesap::gpu
