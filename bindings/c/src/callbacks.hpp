/// C has one kind of callback, from tensors to tensors. These give it the signatures of C++.
#pragma once

#include <functional>

#include "handles.hpp"

namespace winesap::c {

Function to_function(const winesap_function* handle, const char* name);
ScalarFunction to_objective(const winesap_function* handle, const char* name);
std::function<Tensor()> to_loss(const winesap_function* handle, const char* name);
std::function<Tensors()> to_branch(const winesap_function* handle, const char* name);
data::Dataset::Transform to_transform(const winesap_function* handle, const char* name);
train::Loss to_criterion(const winesap_function* handle, const char* name);

/// For a function that gets the carry and then the rows, and gives its results likewise.
ScanBody as_scan_body(const Function& body);
/// For a function that gets the inputs and then any targets, and gives them likewise.
data::Dataset::BatchTransform as_batch_transform(const Function& transform);

}  // namespace winesap::c
