/// The activations of nn/functional.hpp as layers. `Lambda` makes a layer of any other.
#pragma once

#include "winesap/nn/functional.hpp"
#include "winesap/nn/module.hpp"

namespace winesap::nn {

class ReLU : public Layer {
 public:
  Tensor forward(const Tensor& input) const override { return functional::relu(input); }
};

class LeakyReLU : public Layer {
 public:
  explicit LeakyReLU(double negative_slope = 0.01) : negative_slope_(negative_slope) {}
  Tensor forward(const Tensor& input) const override {
    return functional::leaky_relu(input, negative_slope_);
  }

 private:
  double negative_slope_;
};

class ELU : public Layer {
 public:
  explicit ELU(double alpha = 1) : alpha_(alpha) {}
  Tensor forward(const Tensor& input) const override { return functional::elu(input, alpha_); }

 private:
  double alpha_;
};

class GELU : public Layer {
 public:
  explicit GELU(GeluApproximation approximate = GeluApproximation::None)
      : approximate_(approximate) {}
  Tensor forward(const Tensor& input) const override {
    return functional::gelu(input, approximate_);
  }

 private:
  GeluApproximation approximate_;
};

class Sigmoid : public Layer {
 public:
  Tensor forward(const Tensor& input) const override { return functional::sigmoid(input); }
};

class SiLU : public Layer {
 public:
  Tensor forward(const Tensor& input) const override { return functional::silu(input); }
};

class PReLU : public Layer {
 public:
  explicit PReLU(std::int64_t num_parameters = 1, double init = 0.25);
  Tensor forward(const Tensor& input) const override {
    return functional::prelu(input, weight_.value());
  }

 private:
  Variable weight_;
};

class Tanh : public Layer {
 public:
  Tensor forward(const Tensor& input) const override { return functional::tanh(input); }
};

class Softplus : public Layer {
 public:
  explicit Softplus(double beta = 1, double threshold = 20) : beta_(beta), threshold_(threshold) {}
  Tensor forward(const Tensor& input) const override {
    return functional::softplus(input, beta_, threshold_);
  }

 private:
  double beta_;
  double threshold_;
};

class Softmax : public Layer {
 public:
  explicit Softmax(int dim = -1) : dim_(dim) {}
  Tensor forward(const Tensor& input) const override { return functional::softmax(input, dim_); }

 private:
  int dim_;
};

class LogSoftmax : public Layer {
 public:
  explicit LogSoftmax(int dim = -1) : dim_(dim) {}
  Tensor forward(const Tensor& input) const override {
    return functional::log_softmax(input, dim_);
  }

 private:
  int dim_;
};

}  // namespace winesap::nn
