#include "gpu/slab_allocator.hpp"

#include <algorithm>
#include <iterator>

#include "support/arithmetic.hpp"
#include "winesap/error.hpp"

namespace winesap::gpu {
namespace {

constexpr std::uint64_t kBlockAlignment = 256;
constexpr std::size_t kRememberedSlabs = 256;

}  // namespace

SlabAllocator::SlabAllocator(Driver& driver)
    : driver_(&driver),
      sizes_(profile_of(driver.capabilities().family, driver.capabilities().compute_units).slabs) {}

SlabAllocator::Block SlabAllocator::take(std::uint64_t size_bytes, std::uint64_t spare_bytes) {
  // A size too large to round up is for the driver to refuse.
  if (size_bytes < UINT64_MAX / 2)
    size_bytes = round_up(std::max<std::uint64_t>(size_bytes, 1), kBlockAlignment);
  Pool pool = size_bytes <= sizes_.medium_bytes / 4 ? kMedium : kLarge;
  if (size_bytes <= sizes_.small_bytes / 8) pool = kSmall;

  const std::scoped_lock lock(mutex_);
  const auto best = gaps_.lower_bound({pool, size_bytes});
  const bool fits = best != gaps_.end() && best->pool == pool &&
                    (pool != kLarge || best->size_bytes / 2 <= size_bytes);
  const Gap gap = fits ? *best : add_slab(pool, size_bytes, spare_bytes);
  remove_gap(*gap.slab, gap.offset_bytes);
  // Another tensor in the headroom would keep the slab from being freed.
  if (pool == kLarge && gap.size_bytes - size_bytes <= size_bytes / sizes_.headroom_divisor) {
    size_bytes = gap.size_bytes;
  }
  if (gap.size_bytes > size_bytes) {
    add_gap(*gap.slab, gap.offset_bytes + size_bytes, gap.size_bytes - size_bytes);
  }
  return {{gap.slab->memory.get(), gap.offset_bytes}, size_bytes, gap.slab};
}

std::optional<SlabAllocator::Block> SlabAllocator::take_for_upload(const Block& block,
                                                                   std::uint64_t spare_bytes) {
  if (!driver_->allows_host_writes() ||
      driver_->host_writes(*block.region.memory) == HostWrites::Anywhere) {
    return std::nullopt;
  }
  const std::scoped_lock lock(mutex_);
  Slab* slab = find_upload_slab(block.size_bytes);
  if (slab == nullptr) slab = add_upload_slab(block.size_bytes, spare_bytes);
  if (slab == nullptr) return std::nullopt;
  const std::uint64_t start = slab->fresh_start;
  slab->fresh_start += block.size_bytes;
  const std::uint64_t end = slab->fresh_start;
  // Blocks that came back have joined the fresh range's gap.
  const auto [gap_start, gap_bytes] = *std::prev(slab->gaps.upper_bound(start));
  remove_gap(*slab, gap_start);
  if (gap_start < start) add_gap(*slab, gap_start, start - gap_start);
  if (end < gap_start + gap_bytes) add_gap(*slab, end, gap_start + gap_bytes - end);
  return Block{{slab->memory.get(), start}, block.size_bytes, slab};
}

SlabAllocator::Slab* SlabAllocator::find_upload_slab(std::uint64_t size_bytes) {
  for (Slab& slab : slabs_) {
    if (slab.pool != kUploads || slab.lost || slab.gaps.empty()) continue;
    const HostWrites allowed = driver_->host_writes(*slab.memory);
    if (allowed == HostWrites::Anywhere) {
      const auto widest = std::ranges::max_element(
          slab.gaps, [](const auto& a, const auto& b) { return a.second < b.second; });
      slab.fresh_start = widest->first;
      slab.fresh_end = widest->first + widest->second;
    }
    if (allowed != HostWrites::Nowhere && slab.fresh_end - slab.fresh_start >= size_bytes) {
      return &slab;
    }
  }
  return nullptr;
}

SlabAllocator::Slab* SlabAllocator::add_upload_slab(std::uint64_t size_bytes,
                                                    std::uint64_t spare_bytes) {
  const std::uint64_t slab_bytes = std::max(size_bytes, sizes_.upload_bytes);
  std::uint64_t total_bytes = slab_bytes;
  for (const Slab& slab : slabs_) total_bytes += slab.pool == kUploads ? slab.size_bytes : 0;
  if (total_bytes > std::min(sizes_.most_upload_bytes, spare_bytes)) return nullptr;
  try {
    slabs_.push_back({driver_->allocate(slab_bytes), slab_bytes, kUploads, next_serial_++, {}});
  } catch (const MemoryError&) {
    return nullptr;
  }
  slabs_.back().fresh_end = slab_bytes;
  return add_gap(slabs_.back(), 0, slab_bytes).slab;
}

void SlabAllocator::give_back(const Block& block) {
  const std::scoped_lock lock(mutex_);
  Slab& slab = *block.slab;
  std::uint64_t start = block.region.offset_bytes;
  std::uint64_t end = start + block.size_bytes;
  if (const auto after = slab.gaps.find(end); after != slab.gaps.end()) {
    end += after->second;
    remove_gap(slab, after->first);
  }
  if (const auto next = slab.gaps.lower_bound(start); next != slab.gaps.begin()) {
    const auto [offset_bytes, size_bytes] = *std::prev(next);
    if (offset_bytes + size_bytes == start) {
      start = offset_bytes;
      remove_gap(slab, start);
    }
  }
  add_gap(slab, start, end - start);
}

std::uint64_t SlabAllocator::held_bytes() {
  const std::scoped_lock lock(mutex_);
  std::uint64_t total = 0;
  for (const Slab& slab : slabs_) total += slab.size_bytes;
  return total;
}

void SlabAllocator::empty_cache() {
  const std::scoped_lock lock(mutex_);
  release_empty_slabs(0);
}

// A slab stays until its last block has come back, as the host may hold a view of one.
void SlabAllocator::start_over(Driver& driver) {
  const std::scoped_lock lock(mutex_);
  for (Slab& slab : slabs_) slab.lost = true;
  gaps_.clear();
  release_empty_slabs(0);
  driver_ = &driver;
}

SlabAllocator::Gap SlabAllocator::add_slab(Pool pool, std::uint64_t size_bytes,
                                           std::uint64_t spare_bytes) {
  std::uint64_t slab_bytes =
      pool == kSmall ? sizes_.small_bytes : std::max(sizes_.medium_bytes, size_bytes);
  if (pool == kLarge) slab_bytes = size_bytes;
  const bool recurs = std::ranges::any_of(released_bytes_, [&](std::uint64_t released) {
    return released / 2 <= slab_bytes && slab_bytes <= released;
  });
  std::uint64_t used_bytes = slab_bytes;
  for (const Slab& slab : slabs_) used_bytes += slab.is_empty() ? 0 : slab.size_bytes;
  if (pool == kLarge && release_outgrown_slabs(size_bytes)) {
    slab_bytes += std::min(size_bytes / sizes_.headroom_divisor,
                           spare_bytes - std::min(spare_bytes, size_bytes));
    slab_bytes -= slab_bytes % kBlockAlignment;
  }
  release_empty_slabs(std::min(std::max(peak_bytes_, sizes_.kept_empty_bytes),
                               spare_bytes - std::min(spare_bytes, size_bytes)));
  std::unique_ptr<Memory> memory;
  try {
    memory = driver_->allocate(slab_bytes);
  } catch (const MemoryError&) {
    release_empty_slabs(0);
    slab_bytes = size_bytes;
    memory = driver_->allocate(slab_bytes);
  }
  peak_bytes_ = std::max(peak_bytes_, used_bytes);
  slabs_.push_back({std::move(memory), slab_bytes, pool, next_serial_++, {}, recurs});
  return add_gap(slabs_.back(), 0, slab_bytes);
}

SlabAllocator::Gap SlabAllocator::add_gap(Slab& slab, std::uint64_t offset_bytes,
                                          std::uint64_t size_bytes) {
  slab.gaps.emplace(offset_bytes, size_bytes);
  const Gap gap{slab.pool, size_bytes, slab.serial, offset_bytes, &slab};
  if (!slab.lost) gaps_.insert(gap);
  return gap;
}

void SlabAllocator::remove_gap(Slab& slab, std::uint64_t offset_bytes) {
  gaps_.erase({slab.pool, slab.gaps.at(offset_bytes), slab.serial, offset_bytes, &slab});
  slab.gaps.erase(offset_bytes);
}

// A tensor that grows from step to step would otherwise leave a slab of each size behind.
bool SlabAllocator::release_outgrown_slabs(std::uint64_t size_bytes) {
  bool has_grown = false;
  for (auto slab = slabs_.begin(); slab != slabs_.end();) {
    const bool is_outgrown = slab->pool == kLarge && slab->size_bytes < size_bytes &&
                             (!slab->recurs || size_bytes / 2 <= slab->size_bytes);
    has_grown |= is_outgrown && slab->is_empty() && size_bytes / 2 <= slab->size_bytes;
    slab = is_outgrown && slab->is_empty() ? release(slab) : std::next(slab);
  }
  return has_grown;
}

std::list<SlabAllocator::Slab>::iterator SlabAllocator::release(std::list<Slab>::iterator slab) {
  if (released_bytes_.size() == kRememberedSlabs) released_bytes_.pop_front();
  released_bytes_.push_back(slab->size_bytes);
  remove_gap(*slab, 0);
  return slabs_.erase(slab);
}

void SlabAllocator::release_empty_slabs(std::uint64_t kept_bytes) {
  std::uint64_t others_bytes = sizes_.kept_empty_bytes;
  for (auto slab = slabs_.begin(); slab != slabs_.end();) {
    const std::uint64_t room_bytes = slab->recurs ? kept_bytes : std::min(kept_bytes, others_bytes);
    if (slab->is_empty() && (slab->size_bytes > room_bytes || slab->lost)) {
      slab = release(slab);
      continue;
    }
    if (slab->is_empty()) {
      kept_bytes -= slab->size_bytes;
      others_bytes -= slab->recurs ? 0 : slab->size_bytes;
    }
    ++slab;
  }
}

}  // namespace winesap::gpu
