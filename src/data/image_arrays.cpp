/// Images as arrays of bytes: from NumPy's files, and on their way to a device.
#include <filesystem>

#include "data/dataset.hpp"
#include "data/images.hpp"
#include "formats/npy.hpp"
#include "formats/zip.hpp"
#include "support/strings.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::data {
namespace {

bool is_archive(const std::string& path) { return lowercase(path).ends_with(".npz"); }

struct NamedArray {
  HostArray array;
  std::string name;
};

NamedArray open_member(const std::string& path, const std::string& member) {
  if (!is_archive(path)) return {npy::open(path + "/" + member), path + "/" + member};
  const std::string name = text("{} in {}", member, path);
  return {npy::parse(ZipReader(path).read(member), name), name};
}

std::vector<std::int32_t> to_labels(const NamedArray& named, std::int64_t count) {
  constexpr std::uint64_t kMostClasses = 1 << 20;
  const HostArray& array = named.array;
  if (!is_integer(array.dtype) || (array.shape != Shape{count} && array.shape != Shape{count, 1})) {
    throw DataError(text("{} is {}{}, and an integer label is needed for each of {} images",
                         named.name, to_string(array.dtype), to_string(array.shape), count));
  }
  const std::string_view bytes = array.bytes.view();
  const std::size_t width = size_bytes(array.dtype);
  std::vector<std::int32_t> labels;
  for (std::size_t offset = 0; offset < bytes.size(); offset += width) {
    const std::uint64_t label = little_endian(bytes.substr(offset, width));
    const bool negative = !is_unsigned(array.dtype) && label >> (8 * width - 1) != 0;
    if (negative || label >= kMostClasses) {
      throw DataError(text("{} has a label that is {} at index {}; number the classes from 0",
                           named.name, negative ? "negative" : "huge", labels.size()));
    }
    labels.push_back(static_cast<std::int32_t>(label));
  }
  return labels;
}

}  // namespace

Images to_images(const HostArray& array, const std::string& name) {
  constexpr std::int64_t kMostChannels = 4;
  Shape shape = array.shape;
  if (shape.size() < 2 || shape.size() > 4 || array.bytes.size() == 0) {
    throw DataError(text(
        "{} has shape {}, which is {}", name, to_string(shape),
        shape.size() == 1 ? "that of labels and not of images" : "not that of a list of images"));
  }
  if (array.dtype != DType::UInt8) {
    throw DataError(text("{} holds {}; convert the images to uint8, from 0 to 255", name,
                         to_string(array.dtype)));
  }
  const bool channels_last = shape.size() == 4 && shape[3] < shape[1] && shape[3] <= kMostChannels;
  if (channels_last) shape = {shape[0], shape[3], shape[1], shape[2]};
  if (shape.size() == 3) shape.insert(shape.begin() + 1, 1);
  return {shape, array.bytes, {}, channels_last};
}

bool is_array_collection(const std::string& path) {
  std::error_code ignored;
  return is_archive(path) || std::filesystem::exists(path + "/x_train.npy", ignored);
}

Images read_array_images(const std::string& path, const std::string& split) {
  const NamedArray pixels = open_member(path, text("x_{}.npy", split));
  Images images = to_images(pixels.array, pixels.name);
  images.labels = to_labels(open_member(path, text("y_{}.npy", split)), images.shape.front());
  return images;
}

Dataset to_dataset(const Images& images) {
  const Shape& shape = images.shape;
  const Shape stored = images.channels_last ? Shape{shape[0], shape[2], shape[3], shape[1]} : shape;
  std::vector<HostArray> arrays{{stored, DType::UInt8, images.pixels}};
  if (!images.labels.empty()) {
    const std::string bytes(reinterpret_cast<const char*>(images.labels.data()),
                            std::span(images.labels).size_bytes());
    arrays.push_back({{shape.front()}, DType::Int32, bytes});
  }
  return DatasetAccess::place(std::move(arrays))
      .map([channels_last = images.channels_last](const Tensor& pixels) {
        return astype(channels_last ? moveaxis(pixels, 3, 1) : pixels, DType::Float32) *
               (1.0 / kWhite);
      });
}

ImageSplits load_images(const std::string& name_or_path, const ImageOptions& options) {
  const ImageCollection collection = read_image_collection(name_or_path, options);
  return {to_dataset(collection.train), to_dataset(collection.test), collection.classes};
}

}  // namespace winesap::data
