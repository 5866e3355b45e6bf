#include "array_scope.hpp"

#include <atomic>

namespace winesap::python {
namespace {

std::atomic<std::uint64_t> handles_made = 0;
thread_local ArrayScope* innermost_array_scope = nullptr;

}  // namespace

std::uint64_t next_handle_serial() { return handles_made++; }

Tensor ArrayScope::read(Handle& array) {
  for (ArrayScope* scope = innermost_array_scope; scope != nullptr && !scope->is_local(array);
       scope = scope->outer_) {
    const auto [entry, is_new] = scope->written_values_.try_emplace(&array);
    if (is_new) scope->reads_.push_back(nb::find(array));
    if (entry->second.defined()) return entry->second;
    if (const auto found = scope->substitutes_.find(&array); found != scope->substitutes_.end()) {
      return found->second;
    }
  }
  return array.tensor;
}

bool ArrayScope::hold_back(Handle& array, const Tensor& value) {
  ArrayScope* const scope = innermost_array_scope;
  if (scope == nullptr || scope->is_local(array)) return false;
  Tensor& held = scope->written_values_[&array];
  if (!held.defined()) scope->written_.push_back(nb::find(array));
  held = value;
  return true;
}

void ArrayScope::open() {
  outer_ = std::exchange(innermost_array_scope, this);
  first_serial_ = handles_made;
}

void ArrayScope::close() { innermost_array_scope = outer_; }

std::vector<std::pair<nb::object, Tensor>> ArrayScope::writes() const {
  std::vector<std::pair<nb::object, Tensor>> writes;
  for (const nb::object& array : written_) {
    writes.emplace_back(array, written_values_.at(nb::inst_ptr<Handle>(array)));
  }
  return writes;
}

void bind_array_scope(nb::module_& module) {
  nb::class_<ArrayScope>(module, "ArrayScope")
      .def(nb::init<>())
      .def("__enter__", &ArrayScope::open)
      .def(
          "__exit__", [](ArrayScope& self, const nb::args& /*details*/) { self.close(); },
          nb::sig("def __exit__(self, *details: object) -> None"))
      .def("substitute", &ArrayScope::substitute)
      .def("reads", &ArrayScope::reads, nb::sig("def reads(self) -> list[winesap._array.Array]"))
      .def("writes", &ArrayScope::writes,
           nb::sig("def writes(self) -> list[tuple[winesap._array.Array, winesap._array.Array]]"));
}

}  // namespace winesap::python
