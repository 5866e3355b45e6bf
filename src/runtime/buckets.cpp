#include "runtime/buckets.hpp"

#include <algorithm>

#include "graph/shape.hpp"
#include "support/arithmetic.hpp"

namespace winesap {
namespace {

/// Large enough that the latency is lost in the time on the wire, and small enough that most of a
/// model's gradients leave before its backward pass ends.
constexpr std::uint64_t kBucketBytes = std::uint64_t{8} << 20U;

ranks::Transfer transfer_of(const Node& node) {
  const auto& exchange = node.get<Exchange>();
  return {exchange.collective, node.dtype, exchange.root};
}

/// Passes that copy a graph renumber its nodes, so a gradient's exchange states its own order.
std::pair<int, std::uint64_t> order_of(const Tensor& exchange) {
  return {node_of(exchange).get<Exchange>().order, node_of(exchange).serial};
}

void add_to_bucket(Bucket& bucket, const Tensor& exchange) {
  const auto bytes = static_cast<std::uint64_t>(exchange.size()) * size_bytes(exchange.dtype());
  bucket.members.push_back(exchange);
  bucket.offsets_bytes.push_back(bucket.size_bytes);
  bucket.size_bytes += round_up(bytes, compiler::kBufferAlignment);
  const auto& [collective, root, order, tag] = node_of(exchange).get<Exchange>();
  for (const std::int64_t number :
       joined(exchange.shape(), Shape{static_cast<int>(collective), root, order, tag}))
    bucket.transfer.label = bucket.transfer.label * 1'000'003 + static_cast<std::uint64_t>(number);
}

}  // namespace

std::vector<Bucket> fill_buckets(Tensors exchanges) {
  std::ranges::sort(exchanges, {}, order_of);
  std::vector<Bucket> buckets;
  for (const Tensor& exchange : exchanges) {
    ranks::Transfer wanted = transfer_of(node_of(exchange));
    const auto open = std::ranges::find_if(buckets, [&](const Bucket& bucket) {
      const ranks::Transfer& own = bucket.transfer;
      return own.collective == wanted.collective && own.dtype == wanted.dtype &&
             own.root == wanted.root && bucket.size_bytes < kBucketBytes;
    });
    wanted.label = buckets.size() + 1;
    add_to_bucket(open != buckets.end() ? *open : buckets.emplace_back(Bucket{{}, {}, 0, wanted}),
                  exchange);
  }
  std::ranges::sort(buckets, {},
                    [](const Bucket& bucket) { return order_of(bucket.members.back()); });
  return buckets;
}

CollectiveInFlight::CollectiveInFlight(Backend& backend, std::shared_ptr<Buffer> buffer,
                                       ranks::Transfer transfer)
    : backend_(backend), buffer_(std::move(buffer)), delivery_(start(std::move(transfer))) {}

ranks::Delivery CollectiveInFlight::start(ranks::Transfer transfer) {
  const auto size = static_cast<std::size_t>(buffer_->size_bytes());
  // The host may see a discrete GPU's memory too, but reads it very slowly.
  const bool is_shared = backend_.info().kind != DeviceKind::Discrete;
  if (std::byte* const address = buffer_->host_address(); is_shared && address != nullptr) {
    backend_.wait();
    transfer.bytes = {address, size};
    transfer.owner = buffer_;
  } else {
    staging_ = std::make_shared<std::vector<std::byte>>(size);
    if (size > 0) backend_.read({buffer_.get()}, *staging_);
    transfer.bytes = *staging_;
    transfer.owner = staging_;
  }
  return ranks::send(std::move(transfer));
}

void CollectiveInFlight::receive() {
  delivery_.wait();
  if (staging_ && !staging_->empty()) backend_.write({buffer_.get()}, *staging_);
}

}  // namespace winesap
