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

/// The dtype that an op runs in.
enum class CastPolicy : std::uint8_t {
  Narrow,  ///< Autocast's.
  Wide,    ///< float32.
  Widest,  ///< That of its arguments if they agree, and else float32.
};

/// Interposes on the op's autocast kernel.
void interpose_autocast(const std::string& op, std::size_t argument_count, CastPolicy policy,
                        const AutocastKeys& keys);

}  // namespace winesap::python::pytorch
