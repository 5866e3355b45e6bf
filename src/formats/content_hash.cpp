#include "formats/content_hash.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "backend/backend.hpp"
#include "graph/node.hpp"
#include "support/interruption.hpp"
#include "support/text.hpp"

namespace winesap::data {
namespace {

constexpr std::size_t kHashedPieceBytes = std::size_t{8} << 20U;

}  // namespace

struct ContentHash::State {
  XXH3_state_t xxh3;
};

ContentHash::ContentHash() : state_(std::make_unique<State>()) { XXH3_64bits_reset(&state_->xxh3); }
ContentHash::~ContentHash() = default;

ContentHash& ContentHash::add(std::string_view bytes) {
  for (std::size_t done = 0; done < bytes.size(); done += kHashedPieceBytes) {
    if (done > 0) check_for_interruption();
    const std::string_view piece = bytes.substr(done, kHashedPieceBytes);
    XXH3_64bits_update(&state_->xxh3, piece.data(), piece.size());
  }
  return *this;
}

ContentHash& ContentHash::add_layout(const Shape& shape, DType dtype) {
  return add(text("{} {};", to_string(dtype), join(shape, ",")));
}

ContentHash& ContentHash::add(const Tensor& tensor) {
  add_layout(tensor.shape(), tensor.dtype());
  const std::scoped_lock lock(graph_mutex());
  evaluate({tensor});
  const std::size_t total = static_cast<std::size_t>(tensor.size()) * size_bytes(tensor.dtype());
  std::string piece;
  for (std::size_t done = 0; done < total; done += piece.size()) {
    piece.resize(std::min(kHashedPieceBytes, total - done));
    DeviceAccess::backend(tensor.device())
        .read({node_of(tensor).buffer.get(), done}, std::as_writable_bytes(std::span(piece)));
    add(piece);
  }
  return *this;
}

std::string ContentHash::hex() const { return text("{:016x}", XXH3_64bits_digest(&state_->xxh3)); }

}  // namespace winesap::data
