/// Random changes to a batch of images, as ops on its device.
#include "graph/sizes.hpp"
#include "ops/indexing.hpp"
#include "support/text.hpp"
#include "winesap/data.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::data {
namespace {

/// [batch, 1, ..., 1]: a value for each image.
Shape one_for_each(const Tensor& images) {
  Shape shape(static_cast<std::size_t>(images.ndim()), 1);
  shape.front() = images.length(0);
  return shape;
}

/// The border is masked afterwards, so that no padded copy is stored.
Tensor crop_axis(const Tensor& images, int axis, std::int64_t size, std::int64_t padding,
                 const random::Generator& generator) {
  const std::int64_t length = images.dim(axis);
  if (size == length && padding == 0) return images;
  const Tensor first =
      random::randint(one_for_each(images), static_cast<std::int32_t>(-padding),
                      static_cast<std::int32_t>(length + padding - size + 1), generator);
  const Tensor places = first + (axis == -1 ? arange(size) : expand_dims(arange(size), 1));
  const Tensor inside = clip(places, 0, length - 1);
  const Tensor window = take_along_axis_unchecked(images, inside, axis);
  return padding == 0 ? window : where(equal(places, inside), window, zeros_like(window));
}

}  // namespace

Tensor random_crop(const Tensor& images, Size2d size, Size2d padding,
                   const random::Generator& generator) {
  constexpr std::int64_t kWidestPadding = 1 << 20;
  const auto fits = [&](int axis, std::int64_t window, std::int64_t border) {
    return window > 0 && border >= 0 && border <= kWidestPadding && images.length(axis) > 0 &&
           window <= images.length(axis) + 2 * border;
  };
  if (images.ndim() < 3 || !fits(-2, size.height, padding.height) ||
      !fits(-1, size.width, padding.width)) {
    throw ShapeError(
        text("random_crop: a window of {}x{} does not fit [batch, ..., height, width] = {} padded "
             "by {}x{}",
             size.height, size.width, to_string(images.shape()), padding.height, padding.width));
  }
  const DeviceScope scope(images.device());
  const Tensor rows = crop_axis(images, -2, size.height, padding.height, generator);
  return crop_axis(rows, -1, size.width, padding.width, generator);
}

Tensor random_horizontal_flip(const Tensor& images, double p, const random::Generator& generator) {
  if (images.ndim() < 2) {
    throw ShapeError(
        text("random_horizontal_flip: {} is not [batch, ..., width]", to_string(images.shape())));
  }
  return where(random::bernoulli(one_for_each(images), p, generator), flip(images, {-1}), images);
}

}  // namespace winesap::data
