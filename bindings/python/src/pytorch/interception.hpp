/// Changes the arguments and the answers of built-in functions in place.
///
/// Dynamo, TorchScript and `__torch_function__` know PyTorch's functions by identity, so a wrapper
/// in Python would hide them, and would cost each call. Here they stay the same objects, and a call
/// with nothing to change runs no Python code. This uses CPython's structures, and none of
/// PyTorch's. Nothing is ever undone.
#pragma once

#include "../binding.hpp"

namespace winesap::python::pytorch {

/// Which calls have their arguments rewritten.
enum class Trigger : std::uint8_t {
  DeviceKeyword,  ///< Those whose `device=` may name another device.
  AnyArgument,    ///< Those with any argument that may.
  PinMemory,      ///< Those with `pin_memory=True`.
  Always,
};

/// `target` is a built-in function, method or class that takes a tuple and a dict.
/// `rewrite(self, args, kwargs)` gives a new pair of those two, or else the call's result. `self`
/// is a method's object, or the class to construct. An argument may name another device if it is a
/// string, an int or a `device_type`, and is not in the set `usual`. A later interception of the
/// same target goes in front of the earlier ones.
void intercept_calls(nb::handle target, nb::handle rewrite, Trigger trigger, nb::handle usual,
                     nb::handle device_type);

/// `target` is a built-in attribute, or a built-in class, whose `str` is then meant. Code in a
/// module for whose name `askers` holds True gets `amend(object, answer)` in place of the answer.
void intercept_answers(nb::handle target, nb::handle amend, nb::handle askers);

}  // namespace winesap::python::pytorch
