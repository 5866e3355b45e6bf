/// Data sets known by name: an installed copy if there is one, and otherwise a checked download.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace winesap::data {

struct RemoteFile {
  std::string name;
  /// Of the decompressed bytes, which mirrors and packages keep though they compress anew.
  std::string sha256;
};

struct DataSource {
  std::string installed_folder;
  std::string cache_folder;
  /// The address of the folder that holds the files.
  std::string url;
  std::vector<RemoteFile> files;
};

DataSource fashion_mnist_source();

/// The folder that already holds all the files, if one does.
std::optional<std::string> find_downloaded(const DataSource& source);
/// Fetches what the cache lacks with the `curl` program. A file enters the cache only when it is
/// whole and its checksum is right.
std::string find_or_download(const DataSource& source);

}  // namespace winesap::data
