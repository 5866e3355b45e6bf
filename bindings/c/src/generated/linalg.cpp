// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_matmul(winesap_tensor* a, winesap_tensor* b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::matmul(required(a, "a"), required(b, "b")));
  });
}

winesap_status winesap_lu_factor(winesap_tensor* a, winesap_tensor** factors,
                                 winesap_tensor** pivots, winesap_tensor** order) {
  return guard(__func__, [&] {
    clear_result(factors, "factors");
    clear_result(pivots, "pivots");
    clear_result(order, "order");
    const auto [the_factors, the_pivots, the_order] = winesap::lu_factor(required(a, "a"));
    give(factors, the_factors);
    give(pivots, the_pivots);
    give(order, the_order);
  });
}

winesap_status winesap_cholesky(winesap_tensor* a, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::cholesky(required(a, "a")));
  });
}

winesap_status winesap_solve(winesap_tensor* a, winesap_tensor* b, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::solve(required(a, "a"), required(b, "b")));
  });
}

winesap_status winesap_solve_triangular(winesap_tensor* a, winesap_tensor* b, bool lower,
                                        winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::solve_triangular(required(a, "a"), required(b, "b"), lower));
  });
}

winesap_status winesap_det(winesap_tensor* a, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::det(required(a, "a")));
  });
}

winesap_status winesap_slogdet(winesap_tensor* a, winesap_tensor** sign,
                               winesap_tensor** logarithm) {
  return guard(__func__, [&] {
    clear_result(sign, "sign");
    clear_result(logarithm, "logarithm");
    const auto [the_sign, the_logarithm] = winesap::slogdet(required(a, "a"));
    give(sign, the_sign);
    give(logarithm, the_logarithm);
  });
}

winesap_status winesap_einsum(const char* equation, winesap_tensor* const* operands,
                              size_t operands_count, winesap_tensor** result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, winesap::einsum(to_text(equation, "equation"),
                                 values_of(operands, operands_count, "operands")));
  });
}

winesap_status winesap_fft(winesap_tensor* real, winesap_tensor* imag, winesap_tensor** real_part,
                           winesap_tensor** imag_part) {
  return guard(__func__, [&] {
    clear_result(real_part, "real_part");
    clear_result(imag_part, "imag_part");
    const auto [the_real_part, the_imag_part] =
        winesap::fft({.real = required(real, "real"), .imag = required(imag, "imag")});
    give(real_part, the_real_part);
    give(imag_part, the_imag_part);
  });
}

winesap_status winesap_ifft(winesap_tensor* real, winesap_tensor* imag, winesap_tensor** real_part,
                            winesap_tensor** imag_part) {
  return guard(__func__, [&] {
    clear_result(real_part, "real_part");
    clear_result(imag_part, "imag_part");
    const auto [the_real_part, the_imag_part] =
        winesap::ifft({.real = required(real, "real"), .imag = required(imag, "imag")});
    give(real_part, the_real_part);
    give(imag_part, the_imag_part);
  });
}
