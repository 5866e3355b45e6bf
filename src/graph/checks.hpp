/// Checks of data that only the device sees, such as indices, and writes that heed them.
///
/// A check waits for nothing. Its outcome follows the values that depend on it, and is thrown when
/// one of them is read. See runtime/ledger.hpp.
#pragma once

#include "graph/node.hpp"
#include "winesap/variable.hpp"

namespace winesap {

/// It fails if any element of `evidence`, of integers or bools, is not zero, except in a branch of
/// `cond` that is not chosen.
Tensor make_check(const Tensor& evidence, Complaint complaint);
/// `value`, which is lost if such a check fails.
Tensor checked(const Tensor& value, const Tensor& evidence, Complaint complaint);

/// A bool scalar: whether a write of `values` must be skipped. That is so if one is lost, and for
/// SkippedStep also if one lacks a write. What depends on the answer then suffers `harm`.
Tensor has_failed(const Tensors& values, Harm harm);
/// The same answer as a plain value, which no failure harms.
Tensor peek_failed(const Tensors& values, Harm harm);

/// What a target holds after a write: `fresh`, or `old` if `failed`, a result of `has_failed`.
Tensor unless_failed(const Tensor& failed, const Tensor& old, const Tensor& fresh);

/// What an array holds after an in-place write of `fresh`, which is skipped if that is lost.
Tensor written_in_place(const Tensor& old, const Tensor& fresh);

/// What the targets of one step hold after it: `fresh`, or else all of `old`, if any of `fresh` or
/// of the step's `results` on the same device has failed.
Tensors written_by_step(const Tensors& old, const Tensors& fresh, const Tensors& results);
/// The same for the stored values of `variables`.
Tensors stored_by_step(const Variables& variables, const Tensors& old, const Tensors& fresh,
                       const Tensors& results = {});

/// Lists a check, or an output of a node that holds one, among the pending checks.
void remember_check(const Tensor& check);
/// The checks that are alive and have not run.
Tensors pending_checks();

}  // namespace winesap
