/// Safetensors for a caller that replaces several files together.
#pragma once

#include "platform/staged_file.hpp"
#include "winesap/safetensors.hpp"

namespace winesap::safetensors {

/// As `save`, but leaves the commit to the caller.
void write(StagedFile& file, const std::map<std::string, Tensor>& tensors,
           const Metadata& metadata);

}  // namespace winesap::safetensors
