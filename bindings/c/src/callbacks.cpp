#include "callbacks.hpp"

#include "adapters.hpp"
#include "arguments.hpp"
#include "results.hpp"

namespace winesap::c {
namespace {

struct OwnedTensors {
  OwnedTensors() = default;
  OwnedTensors(const OwnedTensors&) = delete;
  OwnedTensors& operator=(const OwnedTensors&) = delete;
  ~OwnedTensors() { winesap_tensors_free(&list); }

  winesap_tensors list{};
};

Tensors call_back(winesap_callback callback, void* context, const Tensors& arguments) {
  OwnedTensors inputs;
  OwnedTensors results;
  give(&inputs.list, arguments);
  forget_last_error();
  const winesap_status status =
      callback(context, inputs.list.items, inputs.list.count, &results.list);
  if (status != WINESAP_OK) throw_status(status);
  return values_of(results.list.items, results.list.count, "the callback's list of results");
}

[[noreturn]] void refuse_count(const char* name, const Tensors& results, const char* wanted) {
  throw UsageError(std::string("the callback `") + name + "` gave " +
                   std::to_string(results.size()) + " tensors, and must give " + wanted);
}

}  // namespace

Function to_function(const winesap_function* handle, const char* name) {
  return required(handle, name);
}

ScalarFunction to_objective(const winesap_function* handle, const char* name) {
  return [function = required(handle, name), name](const Tensors& inputs) {
    const Tensors results = function(inputs);
    if (results.size() != 1) refuse_count(name, results, "one");
    return results.front();
  };
}

std::function<Tensor()> to_loss(const winesap_function* handle, const char* name) {
  return [function = to_objective(handle, name)] { return function({}); };
}

std::function<Tensors()> to_branch(const winesap_function* handle, const char* name) {
  return [function = required(handle, name)] { return function({}); };
}

data::Dataset::Transform to_transform(const winesap_function* handle, const char* name) {
  return [function = to_objective(handle, name)](const Tensor& input) { return function({input}); };
}

train::Loss to_criterion(const winesap_function* handle, const char* name) {
  return [function = to_objective(handle, name)](const Tensor& output, const Tensor& targets) {
    return function({output, targets});
  };
}

ScanBody as_scan_body(const Function& body) {
  return [body](const Tensors& carry, const Tensors& rows) {
    Tensors inputs = carry;
    for (const Tensor& row : rows) inputs.push_back(row);
    const Tensors results = body(inputs);
    if (results.size() < carry.size()) refuse_count("body", results, "at least the whole carry");
    const auto outputs = results.begin() + std::ssize(carry);
    return ScanResult{{results.begin(), outputs}, {outputs, results.end()}};
  };
}

data::Dataset::BatchTransform as_batch_transform(const Function& transform) {
  return [transform](const data::Batch& batch) {
    const Tensors results = transform(listed(batch));
    if (results.empty() || results.size() > 2) refuse_count("transform", results, "one or two");
    return data::Batch{results[0], results.size() == 2 ? results[1] : Tensor()};
  };
}

}  // namespace winesap::c

winesap_status winesap_function_new(winesap_callback callback, void* context,
                                    winesap_release release, winesap_function** result) {
  using namespace winesap::c;
  return guard(__func__, [&] {
    // First, so that the context is released however this fails.
    const std::shared_ptr<void> owner(context, [release](void* held) {
      if (release != nullptr) release(held);
    });
    clear_result(result, "result");
    if (callback == nullptr) refuse("callback", "is NULL");
    give(result, [callback, owner](const winesap::Tensors& inputs) {
      return call_back(callback, owner.get(), inputs);
    });
  });
}
