/// Named tensors in the safetensors format, which PyTorch, JAX and MLX also read and write.
#pragma once

#include <map>
#include <string>

#include "winesap/tensor.hpp"

namespace winesap::safetensors {

using Metadata = std::map<std::string, std::string>;

/// Replaces the file in one step: if this throws or the process dies, the old one is still whole.
///
///     safetensors::save("model.safetensors", model.state_dict());
void save(const std::string& path, const std::map<std::string, Tensor>& tensors,
          const Metadata& metadata = {});

/// Loads onto the default device. Throws DataError if the file is missing, cut off or damaged.
std::map<std::string, Tensor> load(const std::string& path);
Metadata load_metadata(const std::string& path);

}  // namespace winesap::safetensors
