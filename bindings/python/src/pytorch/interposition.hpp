/// Puts C++ in front of what Python has registered with PyTorch, which stays behind it for all that
/// is unusual. So the device does the same with and without this.
///
/// These come after `libtorch::load`, while the device is being registered.
#pragma once

#include "libtorch.hpp"

namespace winesap::python::pytorch {

/// Has PyTorch call `front` in place of the kernel that Python has registered for `key`, with the
/// same functor. Gives that kernel.
libtorch::KernelFunction interpose(const std::string& op, libtorch::DispatchKey key,
                                   libtorch::BoxedKernel front);

/// Gives `key` the CPU's kernel of a view, which touches only sizes and strides.
void share_view_kernel(const std::string& op, libtorch::DispatchKey key,
                       libtorch::DispatchKey cpu_key);

/// Answers the questions that autograd asks the device guard at each node, which would each take
/// the GIL. The guard has `method_count` entries in its table of virtual methods.
void answer_for_device_guard(std::size_t method_count);

}  // namespace winesap::python::pytorch
