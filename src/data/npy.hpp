/// NumPy's files as host arrays, which stay in the mapped file wherever its layout allows.
#pragma once

#include "data/host_array.hpp"
#include "winesap/npy.hpp"

namespace winesap::npy {

/// `bytes` is all of an .npy file, which `name` stands for in errors.
data::HostArray parse(const data::HostBytes& bytes, const std::string& name);
data::HostArray open(const std::string& path);

}  // namespace winesap::npy
