/// The usual case of winesap/torch/_device/autocast.py, with no Python and no GIL.
#pragma once

#include "libtorch.hpp"

namespace winesap::python::pytorch {

/// PyTorch's numbers for the device's dispatch keys, which differ between releases.
struct AutocastKeys {
  libtorch::DispatchKey autocast;
  libtorch::DispatchKey autograd;
  libtorch::DispatchKey device;
  /// The bits of autocast and of autograd, and all that a call with plain tensors may have.
  libtorch::DispatchKeySet autocast_bits;
  libtorch::DispatchKeySet autograd_bits;
  libtorch::DispatchKeySet usual_bits;
};

/// Interposes on the op's autocast kernel. If it `narrows`, the op runs in autocast's dtype, and
/// otherwise in float32.
void interpose_autocast(const std::string& op, std::size_t argument_count, bool narrows,
                        const AutocastKeys& keys);

}  // namespace winesap::python::pytorch
