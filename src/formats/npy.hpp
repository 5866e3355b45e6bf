/// NumPy's files as host arrays, which stay in the mapped file wherever its layout allows.
#pragma once

#include "formats/host_array.hpp"
#include "winesap/npy.hpp"

namespace winesap::npy {

/// `bytes` is all of an .npy file, which `name` stands for in errors.
data::HostArray parse(const data::HostBytes& bytes, const std::string& name);
data::HostArray open(const std::string& path);

struct Archive {
  std::map<std::string, Tensor> tensors;
  /// Why each other member, such as an array of strings, is not among them.
  std::map<std::string, std::string> left_out;
};

/// As `load_archive`.
Archive read_archive(const std::string& path);

}  // namespace winesap::npy
