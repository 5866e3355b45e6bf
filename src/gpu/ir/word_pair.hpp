/// 64-bit integer arithmetic written with 32-bit instructions.
#pragma once

#include "gpu/ir/builder.hpp"

namespace winesap::gpu::ir {

/// The two u32 halves of a 64-bit integer, which is signed or not as each function is told.
struct WordPair {
  Value low;
  Value high;
};

WordPair operator+(WordPair a, WordPair b);
WordPair operator-(WordPair a, WordPair b);
WordPair operator*(WordPair a, WordPair b);
WordPair choose(Value condition, WordPair if_true, WordPair if_false);

Value is_equal(WordPair a, WordPair b);
Value is_less(WordPair a, WordPair b, bool is_signed);

/// `count` is a u32 below 64.
WordPair shift_left(WordPair x, Value count);
WordPair shift_right(WordPair x, Value count, bool is_signed);

struct PairDivision {
  WordPair quotient;
  WordPair remainder;
};
/// Unsigned.
PairDivision divide(WordPair a, WordPair b);

/// From an i32, a u32 or an f32, by the rules of Opcode::Convert.
WordPair to_pair(Value x);
/// Rounds to nearest even.
Value to_float(WordPair x, bool is_signed);

}  // namespace winesap::gpu::ir
