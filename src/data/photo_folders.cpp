/// A folder of photos for each class: finding them, splitting them, and reading them in parallel.
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <map>
#include <set>

#include "data/images.hpp"
#include "formats/photo.hpp"
#include "support/environment.hpp"
#include "support/parallel.hpp"
#include "support/shuffle.hpp"
#include "support/stopwatch.hpp"
#include "support/strings.hpp"
#include "support/text.hpp"
#include "support/unicode.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<std::string>;

constexpr std::int64_t kLargestSide = 4096;

/// Finder's .DS_Store and ._ files, what its archives unpack, and what Windows leaves.
bool is_litter(const fs::path& path) {
  const std::string name = lowercase(path.filename().string());
  return name.starts_with('.') || name == "__macosx" || name == "icon\r" || name == "thumbs.db" ||
         name == "desktop.ini";
}

bool is_directory_at(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

/// Sorted, so that a run does not depend on the file system.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (!is_litter(entry->path())) entries.push_back(entry->path());
  }
  if (error)
    throw DataError(text("cannot read the folder {}: {}", folder.string(), error.message()));
  std::ranges::sort(entries);
  return entries;
}

/// Calls `visit` on each file below `folder` until it returns true. Links are followed, and a
/// folder that they lead to twice is entered once.
bool visit_files(const fs::path& folder, const std::function<bool(const fs::path&)>& visit) {
  std::set<fs::path> entered;
  for (std::vector<fs::path> pending{folder}; !pending.empty();) {
    const fs::path path = std::move(pending.back());
    pending.pop_back();
    if (!is_directory_at(path)) {
      if (visit(path)) return true;
    } else if (std::error_code ignored; entered.insert(fs::canonical(path, ignored)).second) {
      const std::vector<fs::path> entries = entries_of(path);
      pending.insert(pending.end(), entries.rbegin(), entries.rend());
    }
  }
  return false;
}

void warn_of(const Paths& passed_over, std::string_view reason) {
  if (passed_over.empty()) return;
  log_line(
      LogLevel::Warning,
      text("left out {}{}: {}", passed_over.front(),
           passed_over.size() > 1 ? text(" and {} more", passed_over.size() - 1) : "", reason));
}

/// Remembers what it passes over, so that one warning can cover a whole collection.
class PhotoFinder {
 public:
  Paths below(const fs::path& folder) {
    Paths photos;
    visit_files(folder, [&](const fs::path& file) {
      (is_named_as_photo(file) ? photos : others_).push_back(file.string());
      return false;
    });
    return photos;
  }

  std::map<std::string, Paths> by_class(const fs::path& folder) {
    std::map<std::string, Paths> classes;
    for (const fs::path& entry : entries_of(folder)) {
      if (!is_directory_at(entry)) {
        if (is_named_as_photo(entry)) strays_.push_back(entry.string());
      } else if (Paths photos = below(entry); photos.empty()) {
        empty_folders_.push_back(entry.string());
      } else if (is_utf8(entry.filename().string())) {
        classes[entry.filename().string()] = std::move(photos);
      } else {
        throw DataError(text("the name of {} is not UTF-8 text; rename it", entry.string()));
      }
    }
    return classes;
  }

  void warn() const {
    warn_of(
        others_,
        "only JPEG and PNG files are read; on a Mac, `sips -s format jpeg` converts other photos");
    warn_of(empty_folders_, "it holds no photos");
    warn_of(strays_, "a photo must be in the folder of its class");
  }

 private:
  Paths others_;
  Paths empty_folders_;
  Paths strays_;
};

struct PhotoFile {
  std::string path;
  std::int32_t label = 0;
  /// Whether the user named this very file, so that it may not be left out.
  bool required = false;
};

Images decode_photos(const std::vector<PhotoFile>& files, std::int64_t side) {
  if (side < 1 || side > kLargestSide)
    throw UsageError(
        text("photos can be scaled to 1 to {} pixels a side, and not {}", kLargestSide, side));
  constexpr std::size_t kAtOnce = 128;
  constexpr double kSecondsBetweenNews = 5;
  Images images;
  Spool pixels;
  Stopwatch since_news;
  for (std::size_t first = 0; first < files.size(); first += kAtOnce) {
    if (since_news.seconds() > kSecondsBetweenNews) {
      static_cast<void>(
          std::fputs(text("Read {} of {} photos\n", first, files.size()).c_str(), stderr));
      since_news = {};
    }
    std::vector<std::string> squares(std::min(kAtOnce, files.size() - first));
    std::vector<std::string> faults(squares.size());
    run_side_by_side(squares.size(), [&](std::size_t place) {
      try {
        squares[place] = read_photo(files[first + place].path, side);
      } catch (const DataError& error) {
        if (files[first + place].required) throw;
        faults[place] = error.what();
      }
    });
    for (std::size_t place = 0; place < squares.size(); ++place) {
      if (!faults[place].empty()) {
        log_line(LogLevel::Warning, "left out a photo: " + faults[place]);
        continue;
      }
      pixels.append(squares[place]);
      images.labels.push_back(files[first + place].label);
      images.files.push_back(files[first + place].path);
    }
  }
  images.shape = {std::ssize(images.files), 3, side, side};
  images.pixels = std::move(pixels).finish();
  return images;
}

/// The first of `names`, in any letter case, that is a folder in `parent`.
std::optional<fs::path> find_folder(const fs::path& parent, const Paths& names) {
  const std::vector<fs::path> entries = entries_of(parent);
  for (const std::string& name : names) {
    for (const fs::path& entry : entries) {
      if (lowercase(entry.filename().string()) == name && is_directory_at(entry)) return entry;
    }
  }
  return std::nullopt;
}

/// "train" may also be the name of a class, and then it holds the photos themselves.
bool holds_classes(const std::optional<fs::path>& folder) {
  if (!folder) return false;
  const std::vector<fs::path> entries = entries_of(*folder);
  return std::ranges::count_if(entries, is_directory_at) >
         std::ranges::count_if(entries, is_named_as_photo);
}

struct PhotoSplit {
  Paths classes;
  std::vector<PhotoFile> train;
  std::vector<PhotoFile> test;
};

PhotoSplit split_photos(const fs::path& root, std::uint64_t seed) {
  PhotoFinder finder;
  const std::optional<fs::path> train_folder = find_folder(root, {"train", "training"});
  const bool presplit = holds_classes(train_folder);
  std::optional<fs::path> test_folder;
  for (const char* name : {"test", "testing", "val", "valid", "validation"}) {
    if (presplit && !test_folder && holds_classes(find_folder(root, {name})))
      test_folder = find_folder(root, {name});
  }

  PhotoSplit split;
  for (const auto& [name, photos] : finder.by_class(presplit ? *train_folder : root)) {
    const auto label = static_cast<std::int32_t>(split.classes.size());
    split.classes.push_back(name);
    const std::int64_t count = std::ssize(photos);
    const std::int64_t held_out =
        test_folder || count < 2 ? 0 : std::max<std::int64_t>(count / 5, 1);
    const std::vector<std::int32_t> ranks = shuffled_indices(count, seed, split.classes.size());
    for (std::size_t place = 0; place < photos.size(); ++place)
      (ranks[place] < held_out ? split.test : split.train).push_back({photos[place], label});
  }
  if (split.classes.size() < 2) {
    throw DataError(
        text("{} needs a folder of JPEG or PNG photos for each of two or more classes, and has {}",
             root.string(), split.classes.empty() ? "none" : "only " + split.classes.front()));
  }
  for (const auto& [name, photos] :
       test_folder ? finder.by_class(*test_folder) : std::map<std::string, Paths>()) {
    const auto known = std::ranges::find(split.classes, name);
    if (known == split.classes.end()) {
      throw DataError(text("{} has the class \"{}\", and {} has no photos of it",
                           test_folder->string(), name, train_folder->string()));
    }
    for (const std::string& photo : photos)
      split.test.push_back({photo, static_cast<std::int32_t>(known - split.classes.begin())});
  }
  finder.warn();
  return split;
}

}  // namespace

bool is_named_as_photo(const std::string& path) {
  const std::string extension = lowercase(fs::path(path).extension().string());
  return extension == ".jpg" || extension == ".jpeg" || extension == ".jfif" || extension == ".png";
}

bool has_photos(const std::string& path) { return visit_files(path, is_named_as_photo); }

Images read_photos(const Paths& paths, std::int64_t side) {
  PhotoFinder finder;
  std::vector<PhotoFile> files;
  for (const std::string& path : paths) {
    if (!is_directory_at(path)) {
      files.push_back({.path = path, .required = true});
      continue;
    }
    for (std::string& photo : finder.below(path)) files.push_back({std::move(photo)});
  }
  finder.warn();
  Images images = decode_photos(files, side);
  if (images.files.empty())
    throw DataError(text("there is no JPEG or PNG photo that can be read in {}",
                         paths.empty() ? "an empty list" : join(paths)));
  images.labels.clear();
  return images;
}

ImageCollection read_photo_collection(const std::string& folder, const ImageOptions& options) {
  const PhotoSplit split = split_photos(folder, options.seed);
  ImageCollection collection{decode_photos(split.train, options.side),
                             decode_photos(split.test, options.side), split.classes};
  const std::set<std::int32_t> trained(collection.train.labels.begin(),
                                       collection.train.labels.end());
  for (std::int32_t label = 0; label < std::ssize(split.classes); ++label) {
    if (trained.contains(label)) continue;
    throw DataError(
        text("in {}, no photo of \"{}\" is left to train on; add some, or remove its folder",
             folder, split.classes[label]));
  }
  if (collection.test.labels.empty())
    throw DataError(text("{} has too few photos to hold any out for a test; add more", folder));
  return collection;
}

}  // namespace winesap::data
