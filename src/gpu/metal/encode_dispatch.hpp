/// Gives a kernel its arguments, in the way that its Binding says, and launches it.
#pragma once

#include "gpu/metal/command_stream.hpp"

namespace winesap::gpu::metal {

/// Needs an AutoreleasePool.
void encode_dispatch(const Gpu& gpu, CommandStream& stream, const Dispatch& dispatch);

}  // namespace winesap::gpu::metal
