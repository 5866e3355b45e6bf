#include "platform/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

namespace winesap {

FolderLock::FolderLock(const std::string& path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  // A process that was just killed holds its lock until the system has cleared it away.
  constexpr int kTries = 20;
  for (int tries = 0; tries < kTries; ++tries) {
    held_elsewhere_ = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (!held_elsewhere_) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

FolderLock::~FolderLock() { close(descriptor_); }

}  // namespace winesap
