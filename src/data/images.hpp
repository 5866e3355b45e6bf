/// Labelled images in host memory, from the IDX and CIFAR-10 formats. Reading needs no device, so
/// it can go on while one is opened.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "winesap/data.hpp"

namespace winesap::data {

/// Models see pixels divided by this.
constexpr double kWhite = 255;

struct Images {
  /// [count, channels, height, width], or [count, features].
  Shape shape;
  std::string pixels;
  /// Empty if there are none.
  std::vector<std::int32_t> labels;

  Shape sample_shape() const { return {shape.begin() + 1, shape.end()}; }
};

struct ImageCollection {
  Images train;
  Images test;
  std::vector<std::string> classes;
};

Images read_idx_images(const std::string& path);
std::vector<std::int32_t> read_idx_labels(const std::string& path);
Images read_cifar_batches(const std::vector<std::string>& paths);

/// Whether `--data` means "fashion-mnist" or a folder.
bool is_image_collection(const std::string& name_or_path);
ImageCollection read_image_collection(const std::string& name_or_folder);
/// The test images of a collection, or all of one IDX or CIFAR-10 file, without labels.
Images read_unlabelled_images(const std::string& name_or_path);

/// Copies to the default device.
Dataset to_dataset(const Images& images);

}  // namespace winesap::data
