/// Labelled images on the host, from photos or from IDX, CIFAR-10 or NumPy files. Reading needs no
/// device, so it can go on while one is opened.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "formats/host_array.hpp"
#include "winesap/data.hpp"

namespace winesap::data {

/// Models see pixels divided by this.
constexpr double kWhite = 255;

struct Images {
  /// [count, channels, height, width], or [count, features].
  Shape shape;
  HostBytes pixels;
  /// Empty if there are none.
  std::vector<std::int32_t> labels;
  /// Whether `pixels` is in the order [count, height, width, channels].
  bool channels_last = false;
  /// The path of each photo. Empty for the other formats.
  std::vector<std::string> files = {};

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

/// `array` holds bytes: [count, features], [count, height, width], or that with 1 to 4 channels
/// last or second. `name` stands for it in errors.
Images to_images(const HostArray& array, const std::string& name);
/// An .npz file, or a folder of .npy files, with x_train, y_train, x_test and y_test.
bool is_array_collection(const std::string& path);
/// `split` is "train" or "test".
Images read_array_images(const std::string& path, const std::string& split);

bool is_named_as_photo(const std::string& path);
/// Whether there is a JPEG or PNG file at `path` or below it.
bool has_photos(const std::string& path);
/// The files themselves, and the photos below those that are folders, as squares of `side` pixels.
/// A photo in a folder that cannot be read is left out, with a warning.
Images read_photos(const std::vector<std::string>& paths, std::int64_t side);
ImageCollection read_photo_collection(const std::string& folder, const ImageOptions& options);

/// Whether `--data` means "fashion-mnist", a folder or an .npz file.
bool is_image_collection(const std::string& name_or_path);
ImageCollection read_image_collection(const std::string& name_or_path,
                                      const ImageOptions& options = {});
/// The test images of a collection, or all of a single file or a folder of photos, without labels.
Images read_unlabelled_images(const std::string& name_or_path, std::int64_t photo_side);

/// On the default device, or streamed to it if the images would take much of its memory.
Dataset to_dataset(const Images& images);

}  // namespace winesap::data
