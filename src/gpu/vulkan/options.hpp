/// How Vulkan is opened. Tests change these to reach paths that their device would not take.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace winesap::gpu::vulkan {

struct Options {
  /// The first of these that opens is the loader.
  std::vector<std::string> loader_names;
  /// Turns on the validation layer, and makes each of its messages a DeviceError.
  bool validate = false;
  /// Treats every device as one whose memory the host cannot reach.
  bool always_stage = false;
  /// The most that one staged copy moves. The staging ring holds four times as much.
  std::uint64_t staging_chunk_bytes = std::uint64_t{4} << 20U;
  std::string cache_directory;
  /// Unless it is 0, each opening of a device is lost at its submission of this number.
  std::uint64_t lost_submission = 0;
};

/// Those for this system, with the variables that start with WINESAP_VULKAN_ applied.
Options default_options();

}  // namespace winesap::gpu::vulkan
