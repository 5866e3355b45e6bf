/// Initializers, as in `torch.nn.init`. Each assigns to a floating variable, and draws from the
/// default generator of that variable's device. Fans are those of [out, in, kernel...].
#pragma once

#include <optional>
#include <string_view>

#include "winesap/variable.hpp"

namespace winesap::nn::init {

/// For "linear", "sigmoid", "tanh", "relu", "leaky_relu" (whose slope is `param`), "selu", and the
/// names of the convolutions.
double calculate_gain(std::string_view nonlinearity, std::optional<double> param = std::nullopt);

void constant_(const Variable& variable, double value);
void uniform_(const Variable& variable, double a = 0, double b = 1);
void normal_(const Variable& variable, double mean = 0, double deviation = 1);
/// Normal values from `a` to `b`, which are absolute and not in deviations.
void trunc_normal_(const Variable& variable, double mean = 0, double deviation = 1, double a = -2,
                   double b = 2);
/// Ones on the diagonal of a matrix.
void eye_(const Variable& variable);

void xavier_uniform_(const Variable& variable, double gain = 1);
void xavier_normal_(const Variable& variable, double gain = 1);

enum class Fan : std::uint8_t { In, Out };

void kaiming_uniform_(const Variable& variable, double a = 0, Fan mode = Fan::In,
                      std::string_view nonlinearity = "leaky_relu");
void kaiming_normal_(const Variable& variable, double a = 0, Fan mode = Fan::In,
                     std::string_view nonlinearity = "leaky_relu");

/// Orthonormal rows or columns, whichever are fewer, with the later axes taken as one. They are
/// worked out on the host, so this cannot be compiled.
void orthogonal_(const Variable& variable, double gain = 1);

}  // namespace winesap::nn::init
