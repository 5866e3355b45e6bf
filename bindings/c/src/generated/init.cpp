// Written by scripts/write_bindings.py from bindings/api. Do not edit.
#include "glue.hpp"

using namespace winesap;
using namespace winesap::c;

winesap_status winesap_init_calculate_gain(const char* nonlinearity, const double* param,
                                           double* result) {
  return guard(__func__, [&] {
    clear_result(result, "result");
    give(result, nn::init::calculate_gain(to_text(nonlinearity, "nonlinearity"), if_given(param)));
  });
}

winesap_status winesap_init_constant(winesap_variable* variable, double value) {
  return guard(__func__, [&] { nn::init::constant_(required(variable, "variable"), value); });
}

winesap_status winesap_init_uniform(winesap_variable* variable, double a, double b) {
  return guard(__func__, [&] { nn::init::uniform_(required(variable, "variable"), a, b); });
}

winesap_status winesap_init_normal(winesap_variable* variable, double mean, double deviation) {
  return guard(__func__,
               [&] { nn::init::normal_(required(variable, "variable"), mean, deviation); });
}

winesap_status winesap_init_trunc_normal(winesap_variable* variable, double mean, double deviation,
                                         double a, double b) {
  return guard(__func__, [&] {
    nn::init::trunc_normal_(required(variable, "variable"), mean, deviation, a, b);
  });
}

winesap_status winesap_init_eye(winesap_variable* variable) {
  return guard(__func__, [&] { nn::init::eye_(required(variable, "variable")); });
}

winesap_status winesap_init_xavier_uniform(winesap_variable* variable, double gain) {
  return guard(__func__, [&] { nn::init::xavier_uniform_(required(variable, "variable"), gain); });
}

winesap_status winesap_init_xavier_normal(winesap_variable* variable, double gain) {
  return guard(__func__, [&] { nn::init::xavier_normal_(required(variable, "variable"), gain); });
}

winesap_status winesap_init_orthogonal(winesap_variable* variable, double gain) {
  return guard(__func__, [&] { nn::init::orthogonal_(required(variable, "variable"), gain); });
}

winesap_status winesap_init_kaiming_uniform(winesap_variable* variable, double a, winesap_fan mode,
                                            const char* nonlinearity) {
  return guard(__func__, [&] {
    nn::init::kaiming_uniform_(required(variable, "variable"), a, to_fan(mode, "mode"),
                               to_text(nonlinearity, "nonlinearity"));
  });
}

winesap_status winesap_init_kaiming_normal(winesap_variable* variable, double a, winesap_fan mode,
                                           const char* nonlinearity) {
  return guard(__func__, [&] {
    nn::init::kaiming_normal_(required(variable, "variable"), a, to_fan(mode, "mode"),
                              to_text(nonlinearity, "nonlinearity"));
  });
}
