#include "data/dataset.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "backend/backend.hpp"
#include "formats/content_hash.hpp"
#include "formats/npy.hpp"
#include "graph/node.hpp"
#include "ops/indexing.hpp"
#include "platform/memory.hpp"
#include "support/environment.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap::data {

/// The inputs, and maybe the targets, in one of the two places.
struct Dataset::Store {
  Device device;
  Tensors resident;
  std::vector<HostArray> streamed;
};

namespace {

/// Checkpoints of the first release hold this hash of their data, so it can never change.
std::string first_release_hash(std::string_view bytes) {
  std::uint64_t hash = bytes.size();
  for (std::size_t start = 0; start < bytes.size(); start += sizeof(hash)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data() + start, std::min(sizeof(word), bytes.size() - start));
    hash = (hash ^ word) * 0x9E3779B97F4A7C15ULL;
    hash = (hash ^ (hash >> 29U)) + 1;
  }
  return text("{:016x}", hash);
}

void require_samples(const Shape& inputs, const Shape& targets) {
  if (inputs.empty()) throw ShapeError("Dataset: the inputs are a scalar, with no axis of samples");
  if (targets.empty() || targets.front() != inputs.front()) {
    throw ShapeError(
        text("Dataset: the inputs {} and the targets {} differ in their count of samples",
             to_string(inputs), to_string(targets)));
  }
}

Dataset::BatchTransform on_inputs(Dataset::Transform transform) {
  if (!transform) return nullptr;
  return [transform = std::move(transform)](const Batch& batch) {
    return Batch{transform(batch.inputs), batch.targets};
  };
}

}  // namespace

Dataset::Dataset(Tensor inputs, Tensor targets, Transform transform) {
  Tensors stored{inputs};
  if (targets.defined()) stored.push_back(targets);
  require_samples(inputs.shape(), stored.back().shape());
  if (stored.back().device() != inputs.device()) {
    throw UsageError(text("Dataset: the inputs are on {} and the targets on {}",
                          inputs.device().id(), targets.device().id()));
  }
  // Pending work would otherwise become part of every step that gathers a batch.
  evaluate(stored);
  store_ = std::make_shared<const Store>(Store{inputs.device(), stored, {}});
  if (transform) stages_.push_back({on_inputs(std::move(transform))});
}

Dataset Dataset::stream(const std::string& inputs_path, const std::string& targets_path) {
  std::vector arrays{npy::open(inputs_path)};
  if (!targets_path.empty()) arrays.push_back(npy::open(targets_path));
  return DatasetAccess::stream(std::move(arrays));
}

Dataset Dataset::with(Stage stage) const {
  if (!stage.transform) throw UsageError("Dataset: the transform is an empty function");
  Dataset result = *this;
  result.stages_.push_back(std::move(stage));
  return result;
}

Dataset Dataset::map(Transform transform) const { return map(on_inputs(std::move(transform))); }
Dataset Dataset::map(BatchTransform transform) const { return with({std::move(transform), false}); }
Dataset Dataset::augment(Transform transform) const {
  return augment(on_inputs(std::move(transform)));
}
Dataset Dataset::augment(BatchTransform transform) const {
  return with({std::move(transform), true});
}

std::int64_t Dataset::size() const {
  return streamed() ? store_->streamed.front().shape.front() : store_->resident.front().length(0);
}

Device Dataset::device() const { return store_->device; }
bool Dataset::streamed() const { return store_->resident.empty(); }

Batch Dataset::batch(const Tensor& indices, bool augmented) const {
  if (indices.ndim() != 1 || !is_integer(indices.dtype())) {
    throw UsageError(text("Dataset: the indices must be a vector of integers, and are {}{}",
                          to_string(indices.dtype()), to_string(indices.shape())));
  }
  Tensors stored;
  if (streamed()) {
    using Limits = std::numeric_limits<std::int32_t>;
    std::vector<std::int32_t> rows;
    for (const double index : indices.to_vector<double>())
      rows.push_back(
          static_cast<std::int32_t>(std::clamp<double>(index, Limits::min(), Limits::max())));
    stored = DatasetAccess::fetch(*this, rows);
  }
  if (!streamed()) stored = DatasetAccess::gather(*this, indices);
  return DatasetAccess::transform(*this, stored, augmented);
}

Tensors DatasetAccess::gather(const Dataset& dataset, const Tensor& indices) {
  Tensors rows;
  for (const Tensor& tensor : dataset.store_->resident) rows.push_back(take(tensor, indices));
  return rows;
}

Tensors DatasetAccess::gather_unchecked(const Dataset& dataset, const Tensor& indices) {
  Tensors rows;
  for (const Tensor& tensor : dataset.store_->resident)
    rows.push_back(take_unchecked(tensor, indices, 0));
  return rows;
}

Dataset DatasetAccess::stream(std::vector<HostArray> arrays) {
  require_samples(arrays.front().shape, arrays.back().shape);
  return Dataset(std::make_shared<const Dataset::Store>(
      Dataset::Store{default_device(), {}, std::move(arrays)}));
}

Dataset DatasetAccess::place(std::vector<HostArray> arrays) {
  const DeviceInfo& device = default_device().info();
  const std::uint64_t size_bytes = arrays.front().bytes.size();
  if (size_bytes <= std::min(device.memory_bytes, memory_limit_bytes()) / 4) {
    try {
      return Dataset(arrays.front().upload(), arrays.size() > 1 ? arrays[1].upload() : Tensor());
    } catch (const MemoryError& error) {
      // A device may also limit the size of one allocation.
      log_line(LogLevel::Info, error.what());
    }
  }
  log_line(LogLevel::Info,
           text("{} of samples are streamed to {}", describe_bytes(size_bytes), device.id));
  return stream(std::move(arrays));
}

std::string DatasetAccess::fingerprint(const Dataset& dataset) {
  ContentHash hash;
  for (const HostArray& array : dataset.store_->streamed)
    hash.add_layout(array.shape, array.dtype).add(array.bytes.view());
  for (const Tensor& tensor : dataset.store_->resident) hash.add(tensor);
  return text("{} samples with the XXH3 hash {}", dataset.size(), hash.hex());
}

bool DatasetAccess::has_sampled_fingerprint(const Dataset& dataset, const std::string& stored) {
  constexpr std::uint64_t kMostExcerpts = 16;
  constexpr std::uint64_t kExcerptBytes = 1U << 16U;
  std::string hashes;
  const auto hash_excerpts = [&](std::uint64_t total_bytes, const auto& read) {
    const std::uint64_t step = std::max(kExcerptBytes, total_bytes / kMostExcerpts);
    for (std::uint64_t offset = 0; offset < total_bytes; offset += step) {
      std::string excerpt(std::min(kExcerptBytes, total_bytes - offset), '\0');
      read(offset, excerpt);
      hashes += first_release_hash(excerpt);
    }
  };
  for (const HostArray& array : dataset.store_->streamed) {
    hash_excerpts(array.bytes.size(), [&](std::uint64_t offset, std::string& part) {
      array.bytes.view().copy(part.data(), part.size(), offset);
    });
  }
  const std::scoped_lock lock(graph_mutex());
  for (const Tensor& tensor : dataset.store_->resident) {
    Buffer& buffer = *node_of(tensor).buffer;
    hash_excerpts(buffer.size_bytes(), [&](std::uint64_t offset, std::string& part) {
      DeviceAccess::backend(tensor.device())
          .read({&buffer, offset}, std::as_writable_bytes(std::span(part)));
    });
  }
  return stored == text("{} samples with the hash {}", dataset.size(), first_release_hash(hashes));
}

Tensors DatasetAccess::fetch(const Dataset& dataset, std::span<const std::int32_t> rows) {
  const DeviceScope scope(dataset.device());
  Tensors stored;
  for (const HostArray& array : dataset.store_->streamed) stored.push_back(array.upload_rows(rows));
  return stored;
}

void DatasetAccess::prefetch(const Dataset& dataset, std::span<const std::int32_t> rows) {
  for (const HostArray& array : dataset.store_->streamed) array.prefetch_rows(rows);
}

Batch DatasetAccess::transform(const Dataset& dataset, const Tensors& stored, bool augmented) {
  const DeviceScope scope(dataset.device());
  Batch batch{stored.front(), stored.size() > 1 ? stored[1] : Tensor()};
  for (const Dataset::Stage& stage : dataset.stages_) {
    if (augmented || !stage.augments) batch = stage.transform(batch);
  }
  return batch;
}

}  // namespace winesap::data
