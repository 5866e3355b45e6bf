// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_astype(winesap_tensor* x, winesap_dtype dtype, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::astype(required(x, "x"), to_dtype(dtype, "dtype")));
  });
}

winesap_status winesap_negative(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::negative(required(x, "x")));
  });
}

winesap_status winesap_abs(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::abs(required(x, "x")));
  });
}

winesap_status winesap_sign(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::sign(required(x, "x")));
  });
}

winesap_status winesap_square(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::square(required(x, "x")));
  });
}

winesap_status winesap_floor(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::floor(required(x, "x")));
  });
}

winesap_status winesap_ceil(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::ceil(required(x, "x")));
  });
}

winesap_status winesap_round(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::round(required(x, "x")));
  });
}

winesap_status winesap_trunc(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::trunc(required(x, "x")));
  });
}

winesap_status winesap_reciprocal(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::reciprocal(required(x, "x")));
  });
}

winesap_status winesap_isnan(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::isnan(required(x, "x")));
  });
}

winesap_status winesap_isinf(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::isinf(required(x, "x")));
  });
}

winesap_status winesap_isfinite(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::isfinite(required(x, "x")));
  });
}

winesap_status winesap_signbit(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::signbit(required(x, "x")));
  });
}

winesap_status winesap_logical_not(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::logical_not(required(x, "x")));
  });
}

winesap_status winesap_bitwise_invert(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::bitwise_invert(required(x, "x")));
  });
}

winesap_status winesap_exp(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::exp(required(x, "x")));
  });
}

winesap_status winesap_expm1(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::expm1(required(x, "x")));
  });
}

winesap_status winesap_log(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::log(required(x, "x")));
  });
}

winesap_status winesap_log1p(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::log1p(required(x, "x")));
  });
}

winesap_status winesap_log2(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::log2(required(x, "x")));
  });
}

winesap_status winesap_log10(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::log10(required(x, "x")));
  });
}

winesap_status winesap_sqrt(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::sqrt(required(x, "x")));
  });
}

winesap_status winesap_sin(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::sin(required(x, "x")));
  });
}

winesap_status winesap_cos(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::cos(required(x, "x")));
  });
}

winesap_status winesap_tan(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::tan(required(x, "x")));
  });
}

winesap_status winesap_asin(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::asin(required(x, "x")));
  });
}

winesap_status winesap_acos(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::acos(required(x, "x")));
  });
}

winesap_status winesap_atan(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::atan(required(x, "x")));
  });
}

winesap_status winesap_sinh(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::sinh(required(x, "x")));
  });
}

winesap_status winesap_cosh(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::cosh(required(x, "x")));
  });
}

winesap_status winesap_tanh(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::tanh(required(x, "x")));
  });
}

winesap_status winesap_asinh(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::asinh(required(x, "x")));
  });
}

winesap_status winesap_acosh(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::acosh(required(x, "x")));
  });
}

winesap_status winesap_atanh(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::atanh(required(x, "x")));
  });
}

winesap_status winesap_erf(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::erf(required(x, "x")));
  });
}

winesap_status winesap_erfc(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::erfc(required(x, "x")));
  });
}

winesap_status winesap_erfinv(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::erfinv(required(x, "x")));
  });
}

winesap_status winesap_i0(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::i0(required(x, "x")));
  });
}

winesap_status winesap_lgamma(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::lgamma(required(x, "x")));
  });
}

winesap_status winesap_digamma(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::digamma(required(x, "x")));
  });
}

winesap_status winesap_add(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::add(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_subtract(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::subtract(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_multiply(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::multiply(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_divide(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::divide(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_floor_divide(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::floor_divide(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_remainder(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::remainder(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_fmod(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::fmod(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_pow(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::pow(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_maximum(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::maximum(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_minimum(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::minimum(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_atan2(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::atan2(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_hypot(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::hypot(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_logaddexp(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::logaddexp(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_copysign(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::copysign(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_nextafter(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::nextafter(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_bitwise_and(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::bitwise_and(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_bitwise_or(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::bitwise_or(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_bitwise_xor(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::bitwise_xor(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_bitwise_left_shift(winesap_operand a, winesap_operand b,
                                          winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::bitwise_left_shift(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_bitwise_right_shift(winesap_operand a, winesap_operand b,
                                           winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::bitwise_right_shift(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_logical_and(winesap_tensor* a, winesap_tensor* b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::logical_and(required(a, "a"), required(b, "b")));
  });
}

winesap_status winesap_logical_or(winesap_tensor* a, winesap_tensor* b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::logical_or(required(a, "a"), required(b, "b")));
  });
}

winesap_status winesap_clip(winesap_tensor* x, winesap_operand lowest, winesap_operand highest,
                            winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::clip(required(x, "x"), to_operand(lowest, "lowest"),
                               to_operand(highest, "highest")));
  });
}

winesap_status winesap_equal(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::equal(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_not_equal(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::not_equal(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_less(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::less(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_less_equal(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::less_equal(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_greater(winesap_operand a, winesap_operand b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::greater(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_greater_equal(winesap_operand a, winesap_operand b,
                                     winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::greater_equal(to_operand(a, "a"), to_operand(b, "b")));
  });
}

winesap_status winesap_stop_gradient(winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::stop_gradient(required(x, "x")));
  });
}

winesap_status winesap_ldexp(winesap_tensor* x, winesap_tensor* exponent, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::ldexp(required(x, "x"), required(exponent, "exponent")));
  });
}

winesap_status winesap_bitcast(winesap_tensor* x, winesap_dtype dtype, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::bitcast(required(x, "x"), to_dtype(dtype, "dtype")));
  });
}

winesap_status winesap_where(winesap_tensor* condition, winesap_operand if_true,
                             winesap_operand if_false, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::where(required(condition, "condition"), to_operand(if_true, "if_true"),
                                to_operand(if_false, "if_false")));
  });
}

winesap_status winesap_polygamma(int64_t n, winesap_tensor* x, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::polygamma(narrowed(n, "n"), required(x, "x")));
  });
}
