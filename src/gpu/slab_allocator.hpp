/// Cuts tensors out of large allocations, since a driver takes far longer to allocate than a small
/// step takes to run, and since Metal binds few buffers to a kernel.
///
/// A freed block may be given out again at once: work runs in order, and each program starts behind
/// a barrier. The host is outside that order, so what it fills while the GPU is busy comes from
/// upload slabs, whose blocks are given out again only once the slab has been seen idle.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "gpu/driver.hpp"
#include "gpu/profiles/profile.hpp"

namespace winesap::gpu {

class SlabAllocator {
  struct Slab;

 public:
  struct Block {
    Region region;
    std::uint64_t size_bytes = 0;
    Slab* slab = nullptr;
  };

  explicit SlabAllocator(Driver& driver);

  /// Throws MemoryError if there is no room. If a new slab is needed, no more than `spare_bytes` of
  /// empty ones are kept.
  Block take(std::uint64_t size_bytes, std::uint64_t spare_bytes = UINT64_MAX);
  /// A block that the host may fill at once, in place of `block`. Nothing if an upload to `block`
  /// itself needs no copy by the GPU, or if no such block can be had within `spare_bytes`.
  std::optional<Block> take_for_upload(const Block& block, std::uint64_t spare_bytes);
  /// Any thread may call this.
  void give_back(const Block& block);
  /// Of all slabs, full or empty.
  std::uint64_t held_bytes();
  /// Frees every slab that holds nothing.
  void empty_cache();

  /// Goes on with another driver. The blocks that are out are lost, and can only be given back.
  void start_over(Driver& driver);
  static bool is_lost(const Block& block) { return block.slab->lost; }

 private:
  /// Sizes are kept apart, so that a small tensor that lives long holds no large slab in memory.
  enum Pool : std::uint8_t { kSmall, kMedium, kLarge, kUploads };

  struct Slab {
    std::unique_ptr<Memory> memory;
    std::uint64_t size_bytes = 0;
    Pool pool = kSmall;
    /// Orders gaps of one size, so that the same requests get the same places in every run.
    std::uint64_t serial = 0;
    /// The size of each gap, by its offset.
    std::map<std::uint64_t, std::uint64_t> gaps;
    /// Whether it replaces one that was freed, as happens in a loop whose parts need other sizes.
    bool recurs = false;
    bool lost = false;
    /// Of an upload slab: a range that has been free since the slab was last idle.
    std::uint64_t fresh_start = 0;
    std::uint64_t fresh_end = 0;

    bool is_empty() const { return !gaps.empty() && gaps.begin()->second == size_bytes; }
  };

  struct Gap {
    Pool pool = kSmall;
    std::uint64_t size_bytes = 0;
    std::uint64_t serial = 0;
    std::uint64_t offset_bytes = 0;
    Slab* slab = nullptr;
    auto operator<=>(const Gap&) const = default;
  };

  /// One whose fresh range holds `size_bytes`, and that the host may write. Null if there is none.
  Slab* find_upload_slab(std::uint64_t size_bytes);
  Slab* add_upload_slab(std::uint64_t size_bytes, std::uint64_t spare_bytes);
  Gap add_slab(Pool pool, std::uint64_t size_bytes, std::uint64_t spare_bytes);
  Gap add_gap(Slab& slab, std::uint64_t offset_bytes, std::uint64_t size_bytes);
  void remove_gap(Slab& slab, std::uint64_t offset_bytes);
  std::list<Slab>::iterator release(std::list<Slab>::iterator slab);
  /// Frees the large slabs that hold nothing, and that one of `size_bytes` takes the place of.
  /// Says whether one of them was nearly as large.
  bool release_outgrown_slabs(std::uint64_t size_bytes);
  /// Frees the slabs that hold nothing, but for a few small ones and those that recur. No more than
  /// `kept_bytes` of them stay.
  void release_empty_slabs(std::uint64_t kept_bytes);

  Driver* driver_;
  Profile::Slabs sizes_;
  std::mutex mutex_;
  std::list<Slab> slabs_;
  std::set<Gap> gaps_;
  std::uint64_t next_serial_ = 0;
  /// The sizes of the slabs that were freed last.
  std::deque<std::uint64_t> released_bytes_;
  /// The most that slabs with blocks in them have held together.
  std::uint64_t peak_bytes_ = 0;
};

}  // namespace winesap::gpu
