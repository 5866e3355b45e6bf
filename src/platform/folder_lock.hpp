/// Keeps two processes from writing into one folder.
#pragma once

#include <string>

namespace winesap {

/// The system drops the lock when its process ends, in whatever way. A file system that has no
/// locks grants every one.
class FolderLock {
 public:
  explicit FolderLock(const std::string& path);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

  bool is_held_elsewhere() const { return held_elsewhere_; }

 private:
  int descriptor_;
  bool held_elsewhere_ = false;
};

}  // namespace winesap
