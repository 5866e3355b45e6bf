/// The folder of `train --out`: which files a run may replace there, and when it does.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/commands.hpp"
#include "platform/folder_lock.hpp"
#include "winesap/nn/module.hpp"

namespace winesap::cli {

/// A table is trained from two starts, each with a checkpoint of its own.
constexpr int kMostFits = 2;

/// Of fit 1 or 2. A run that is to replace a model keeps a `pending` one until it has done so.
std::string checkpoint_name(int fit, bool pending = false);

struct ModelFiles {
  nn::StateDict weights;
  std::string description;
  std::string metrics;
  std::string curve;
};

class OutputFolder {
 public:
  /// Made before any work, so that no run is lost to a folder that it cannot use. Throws UsageError
  /// if the run would replace its input, or without leave a model or another program's file.
  explicit OutputFolder(const TrainArguments& arguments);
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  std::string checkpoint_path(int fit) const { return path_of(checkpoint_name(fit, replaces_)); }
  /// No older file is replaced until all the new ones are on the disk.
  void save(const ModelFiles& model) const;

 private:
  std::string path_of(const std::string& name) const { return (path_ / name).string(); }
  bool holds(const std::string& name) const;
  bool is_own(const std::string& name) const;
  void require_apart_from(const std::string& path, std::string_view option) const;
  void require_nothing_to_lose(bool resumes) const;
  void remove_leftovers() const;
  void promote_checkpoints() const;

  std::filesystem::path path_;
  std::optional<FolderLock> lock_;
  bool created_ = false;
  /// Whether the run takes the place of what is in the folder, and so has pending checkpoints.
  bool replaces_ = false;
};

}  // namespace winesap::cli
