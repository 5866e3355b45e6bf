/// Elements on their way between PyTorch's CPU tensors and the cells of the device.
#pragma once

#include <exception>

#include "tape.hpp"

namespace winesap::python::pytorch {

/// A new tensor of the device, with its axes in `order`. `source` is contiguous, and on the CPU.
nb::object upload(Tape& tape, nb::handle source, const Axes& order, const Element& element);

/// These two wait only if the host has no copy. They do nothing, and give false or None, unless the
/// tensor has the dtype of its cell. `destination` is contiguous, on the CPU, and otherwise alike.
bool download(Tape& tape, nb::handle tensor, nb::handle destination);
nb::object read_item(Tape& tape, nb::handle tensor);

/// The work of those three. The tensor has elements, and the dtype of its cell.
std::shared_ptr<Cell> upload_cell(Tape& tape, std::span<const std::byte> bytes, Packing packing,
                                  const Element& element);
void read_elements(Tape& tape, const Placement& from, std::span<std::byte> bytes);
/// Has this thread's next call of one of the three throw `error`, unless that is null.
void defer_transfer_error(std::exception_ptr error);

/// The elements of a tensor whose storage is `cell`. Their work is started, and not waited for.
Tensor read_array(Tape& tape, const Cell& cell, nb::handle tensor);

}  // namespace winesap::python::pytorch
