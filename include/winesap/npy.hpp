/// NumPy's files: one array in .npy, and named arrays in .npz. Nothing here reads a pickle.
#pragma once

#include <map>
#include <string>

#include "winesap/tensor.hpp"

namespace winesap::npy {

/// These replace the file in one step, and add nothing to `path`. NumPy has no bfloat16, so that
/// throws TypeError.
void save(const std::string& path, const Tensor& tensor);
void save_archive(const std::string& path, const std::map<std::string, Tensor>& tensors,
                  bool compressed = false);

/// These load onto the default device, from either byte order and either memory order. They throw
/// DataError if the file is missing or damaged, or holds anything but bools and real numbers.
Tensor load(const std::string& path);
/// Members of other kinds, such as strings, are left out with a warning, unless there is no other.
std::map<std::string, Tensor> load_archive(const std::string& path);

}  // namespace winesap::npy
