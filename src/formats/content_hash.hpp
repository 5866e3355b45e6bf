/// A fast hash that tells data apart, however large it is. It is no defence against forgery.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "winesap/tensor.hpp"

namespace winesap::data {

/// 64-bit XXH3, which is the same on every machine.
class ContentHash {
 public:
  ContentHash();
  ~ContentHash();
  ContentHash(const ContentHash&) = delete;
  ContentHash& operator=(const ContentHash&) = delete;

  ContentHash& add(std::string_view bytes);
  ContentHash& add_layout(const Shape& shape, DType dtype);
  /// Its layout and its elements, which come to the host a piece at a time.
  ContentHash& add(const Tensor& tensor);

  std::string hex() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace winesap::data
