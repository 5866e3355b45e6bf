/// Finds the training and the test files of an image data set in a folder.
#include <algorithm>
#include <filesystem>
#include <future>
#include <sstream>

#include "data/download.hpp"
#include "data/images.hpp"
#include "formats/input_file.hpp"
#include "formats/npy.hpp"
#include "support/environment.hpp"
#include "support/strings.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

constexpr std::string_view kFashionMnist = "fashion-mnist";

enum class Split : std::uint8_t { Train, Test };

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

class Folder {
 public:
  explicit Folder(const std::string& name_or_path)
      : path_(name_or_path == kFashionMnist ? find_or_download(fashion_mnist_source())
                                            : name_or_path) {
    // CIFAR-10's archive unpacks into this.
    if (is_folder(path_of("cifar-10-batches-bin"))) path_ = path_of("cifar-10-batches-bin");
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(path_, error)) {
      const std::string name = entry.path().filename().string();
      const bool ignored =
          name.starts_with('.') || name.ends_with(".partial") || is_named_as_photo(name);
      if (!ignored && !is_folder(path_of(name))) names_.push_back(name);
    }
    if (error) {
      throw DataError(
          text("cannot read the folder {}: {}; give fashion-mnist, or a folder of images", path_,
               error.message()));
    }
    std::ranges::sort(names_);
  }

  bool holds_cifar() const { return has_name_with("_batch") && has_name_with(".bin"); }
  bool holds_photos() const {
    const bool idx = has_name_with("ubyte") || (has_name_with("idx") && has_name_with("images"));
    return !holds_cifar() && !idx && has_photos(path_);
  }

  Images read(Split split) const {
    if (holds_cifar()) return read_cifar_batches(cifar_paths(split));
    if (!has_name_with("idx") && !has_name_with("ubyte")) refuse_unknown();
    const std::string images_path = idx_path(split, "images");
    const std::string labels_path = idx_path(split, "labels");
    Images images = read_idx_images(images_path);
    images.labels = read_idx_labels(labels_path);
    if (std::ssize(images.labels) != images.shape.front()) {
      throw DataError(text("{} holds {} images, and {} holds {} labels", images_path,
                           images.shape.front(), labels_path, images.labels.size()));
    }
    return images;
  }

  /// The lines of CIFAR-10's list of classes, if the folder has one.
  std::vector<std::string> class_names() const {
    std::vector<std::string> classes;
    if (!has("batches.meta.txt")) return classes;
    std::istringstream lines(read_file(path_of("batches.meta.txt")));
    for (std::string line; std::getline(lines, line);) {
      if (!trim(line).empty()) classes.emplace_back(trim(line));
    }
    return classes;
  }

 private:
  std::string path_of(const std::string& name) const {
    return (std::filesystem::path(path_) / name).string();
  }
  bool has(const std::string& name) const { return std::ranges::binary_search(names_, name); }
  bool has_name_with(std::string_view part) const {
    return std::ranges::any_of(
        names_, [&](const std::string& name) { return contains(lowercase(name), part); });
  }

  [[noreturn]] void refuse_unknown() const {
    if (has("data_batch_1")) {
      throw DataError(
          text("{} holds the Python version of CIFAR-10; the binary version, with "
               "data_batch_1.bin, is needed",
               path_));
    }
    throw DataError(
        text("{} holds neither IDX files, such as train-images-idx3-ubyte.gz, nor CIFAR-10 files, "
             "such as data_batch_1.bin, nor JPEG or PNG photos{}",
             path_,
             has_name_with(".csv")
                 ? "; for a table, name the CSV file itself"
                 : "; on a Mac, `sips -s format jpeg` converts HEIC and other photos"));
  }

  std::string idx_path(Split split, std::string_view content) const {
    std::vector<std::string> found;
    for (const std::string& name : names_) {
      const std::string lowered = lowercase(name);
      const bool in_split = split == Split::Train
                                ? contains(lowered, "train")
                                : contains(lowered, "t10k") || contains(lowered, "test");
      const bool unpacked_too = !found.empty() && name == found.back() + ".gz";
      if (in_split && contains(lowered, content) && !unpacked_too) found.push_back(name);
    }
    if (found.empty()) {
      const std::string usual = text("{}-{}-idx{}-ubyte", split == Split::Train ? "train" : "t10k",
                                     content, content == "images" ? 3 : 1);
      throw DataError(text("{} is missing, with or without .gz", path_of(usual)));
    }
    if (found.size() > 1) {
      throw DataError(text("{} holds more than one data set ({}); give each a folder of its own",
                           path_, join(found)));
    }
    return path_of(found.front());
  }

  std::vector<std::string> cifar_paths(Split split) const {
    if (split == Split::Test) return {path_of("test_batch.bin")};
    constexpr int kBatches = 5;
    const auto batch_name = [](int number) { return text("data_batch_{}.bin", number); };
    int last = kBatches;
    while (last > 1 && !has(batch_name(last))) --last;
    std::vector<std::string> paths;
    for (int number = 1; number <= last; ++number) {
      paths.push_back(path_of(batch_name(number)));
      require_file(paths.back());
    }
    if (last < kBatches) {
      log_line(LogLevel::Warning,
               text("{} is missing, so only {} of CIFAR-10's {} batches are trained on",
                    path_of(batch_name(last + 1)), last, kBatches));
    }
    return paths;
  }

  std::string path_;
  std::vector<std::string> names_;
};

ImageCollection read_splits(const std::string& name_or_path, const ImageOptions& options) {
  if (is_array_collection(name_or_path))
    return {read_array_images(name_or_path, "train"), read_array_images(name_or_path, "test"), {}};
  const Folder folder(name_or_path);
  if (folder.holds_photos()) return read_photo_collection(name_or_path, options);
  std::future<Images> test =
      std::async(std::launch::async, [&] { return folder.read(Split::Test); });
  return {folder.read(Split::Train), test.get(), folder.class_names()};
}

Images read_samples(const std::string& name_or_path, std::int64_t photo_side) {
  if (is_array_collection(name_or_path)) return read_array_images(name_or_path, "test");
  if (is_image_collection(name_or_path)) {
    const Folder folder(name_or_path);
    return folder.holds_photos() ? read_photos({name_or_path}, photo_side)
                                 : folder.read(Split::Test);
  }
  const std::string name = lowercase(name_or_path);
  if (name.ends_with(".bin")) return read_cifar_batches({name_or_path});
  if (name.ends_with(".npy")) return to_images(npy::open(name_or_path), name_or_path);
  // That is how an IDX file of bytes starts.
  const bool idx = InputFile(name_or_path).read(3) == std::string_view("\0\0\x08", 3);
  return idx ? read_idx_images(name_or_path) : read_photos({name_or_path}, photo_side);
}

}  // namespace

bool is_image_collection(const std::string& name_or_path) {
  return name_or_path == kFashionMnist || is_folder(name_or_path) ||
         is_array_collection(name_or_path);
}

ImageCollection read_image_collection(const std::string& name_or_path,
                                      const ImageOptions& options) {
  ImageCollection collection = read_splits(name_or_path, options);
  if (collection.train.sample_shape() != collection.test.sample_shape()) {
    throw DataError(text("in {}, a training image has shape {} and a test image {}", name_or_path,
                         to_string(collection.train.sample_shape()),
                         to_string(collection.test.sample_shape())));
  }

  if (name_or_path == kFashionMnist) {
    collection.classes = {"T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
                          "Sandal",      "Shirt",   "Sneaker",  "Bag",   "Ankle boot"};
  }
  const std::int32_t last_label =
      std::max(std::ranges::max(collection.train.labels), std::ranges::max(collection.test.labels));
  while (std::ssize(collection.classes) <= last_label)
    collection.classes.push_back(std::to_string(collection.classes.size()));
  return collection;
}

Images read_unlabelled_images(const std::string& name_or_path, std::int64_t photo_side) {
  Images images = read_samples(name_or_path, photo_side);
  images.labels.clear();
  return images;
}

}  // namespace winesap::data
