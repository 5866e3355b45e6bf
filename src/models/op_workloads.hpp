/// Workloads of one op, whose sizes are part of their name.
#pragma once

#include "models/workloads.hpp"

namespace winesap::nn {

/// The forms of the names, for messages.
std::string describe_op_workloads();
/// Throws UsageError if the name starts as one of them and has the wrong sizes.
bool is_op_workload(std::string_view name);
Workload make_op_workload(std::string_view name, DType precision);

}  // namespace winesap::nn
