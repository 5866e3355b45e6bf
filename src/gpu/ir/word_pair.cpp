#include "gpu/ir/word_pair.hpp"

namespace winesap::gpu::ir {
namespace {

Value one_if(Value condition) { return convert(condition, kU32); }

/// All ones if the top bit is set, and otherwise 0.
Value sign_word(Value word) { return bitcast(bitcast(word, kI32) >> 31, kU32); }

WordPair negated_if(Value condition, WordPair x) {
  const Value zero = x.low.builder->u32(0);
  return choose(condition, WordPair{zero, zero} - x, x);
}

class LocalPair {
 public:
  explicit LocalPair(WordPair initial) : low_(initial.low), high_(initial.high) {}
  WordPair get() const { return {low_.get(), high_.get()}; }
  void set(WordPair value) const {
    low_.set(value.low);
    high_.set(value.high);
  }

 private:
  Local low_;
  Local high_;
};

}  // namespace

WordPair operator+(WordPair a, WordPair b) {
  const Value low = a.low + b.low;
  return {low, a.high + b.high + one_if(low < a.low)};
}

WordPair operator-(WordPair a, WordPair b) {
  return {a.low - b.low, a.high - b.high - one_if(a.low < b.low)};
}

WordPair operator*(WordPair a, WordPair b) {
  return {a.low * b.low, multiply_high(a.low, b.low) + (a.low * b.high) + (a.high * b.low)};
}

WordPair choose(Value condition, WordPair if_true, WordPair if_false) {
  return {select(condition, if_true.low, if_false.low),
          select(condition, if_true.high, if_false.high)};
}

Value is_equal(WordPair a, WordPair b) { return equal(a.low, b.low) & equal(a.high, b.high); }

Value is_less(WordPair a, WordPair b, bool is_signed) {
  const Type type = is_signed ? kI32 : kU32;
  return select(equal(a.high, b.high), a.low < b.low,
                bitcast(a.high, type) < bitcast(b.high, type));
}

// The bits that cross between the words move in two steps, as a shift by 32 is not allowed.
WordPair shift_left(WordPair x, Value count) {
  const Value part = count & 31;
  const Value low = x.low << part;
  const Value high = (x.high << part) | ((x.low >> 1) >> (31 - part));
  return choose(count < 32, {low, high}, {low.builder->u32(0), low});
}

WordPair shift_right(WordPair x, Value count, bool is_signed) {
  const Value part = count & 31;
  const Type type = is_signed ? kI32 : kU32;
  const Value high = bitcast(bitcast(x.high, type) >> bitcast(part, type), kU32);
  const Value low = (x.low >> part) | ((x.high << 1) << (31 - part));
  const Value fill = is_signed ? sign_word(x.high) : low.builder->u32(0);
  return choose(count < 32, {low, high}, {high, fill});
}

PairDivision divide(WordPair a, WordPair b) {
  Builder& builder = *a.low.builder;
  const Value zero = builder.u32(0);
  const Value one = builder.u32(1);
  const LocalPair quotient(a);
  const LocalPair remainder({zero, zero});
  const auto divide_words = [&] {
    const Value divisor = maximum(b.low, 1);
    quotient.set({a.low / divisor, zero});
    remainder.set({a.low % divisor, zero});
  };
  // Long division: the dividend's bits leave `quotient` at the top as the result's enter it below.
  // After n steps the remainder has at most n bits, so doubling it cannot overflow.
  const auto divide_pairs = [&] {
    builder.loop(0, 64, 1, [&](Value) {
      const WordPair bits = quotient.get();
      const WordPair trial = shift_left(remainder.get(), one) + WordPair{bits.high >> 31, zero};
      const Value fits = ~is_less(trial, b, false);
      remainder.set(choose(fits, trial - b, trial));
      quotient.set(shift_left(bits, one) + WordPair{one_if(fits), zero});
    });
  };
  builder.branch(equal(a.high, 0) & equal(b.high, 0), divide_words, divide_pairs);
  return {quotient.get(), remainder.get()};
}

WordPair to_pair(Value x) {
  if (x.type == kU32) return {x, x.builder->u32(0)};
  if (x.type == kI32) return {bitcast(x, kU32), sign_word(x)};
  const Value magnitude = abs(x);
  const Value high = convert(magnitude * 0x1p-32, kU32);
  const Value low = convert(magnitude - (convert(high, kF32) * 0x1p32), kU32);
  return negated_if(x < 0, {low, high});
}

Value to_float(WordPair x, bool is_signed) {
  if (is_signed) {
    const Value is_negative = bitcast(x.high, kI32) < 0;
    const Value magnitude = to_float(negated_if(is_negative, x), false);
    return select(is_negative, -magnitude, magnitude);
  }
  // The number is cut to one word, whose last bit remembers any that were lost, and rounded once.
  const Value exponent = bitcast(convert(x.high, kF32), kU32) >> 23;
  const Value count = minimum(maximum(exponent, 126) - 126, 32);
  const WordPair kept = shift_right(x, count, false);
  const Value is_inexact = ~is_equal(shift_left(kept, count), x);
  return convert(kept.low | one_if(is_inexact), kF32) * bitcast((count + 127) << 23, kF32);
}

}  // namespace winesap::gpu::ir
