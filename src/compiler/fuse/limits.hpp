/// The limits of one kernel, which keep it within its registers and the compile time that it is
/// worth. Every other bound on fusion is a share or a multiple of these.
#pragma once

#include "compiler/ir/group.hpp"

namespace winesap::compiler {

constexpr int kMaxExpressions = 256;
constexpr int kMaxBuffers = 32;
constexpr int kMaxReductions = 8;
/// Of the index of a store: its axes, quotients and remainders.
constexpr int kMaxIndexAtoms = 48;
/// How many places an epilogue may store one result to. A thread holds the loads for all of them.
constexpr int kMaxBroadcast = 4;

bool fits_one_kernel(const Group& group);

}  // namespace winesap::compiler
