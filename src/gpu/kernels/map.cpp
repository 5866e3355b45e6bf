/// The map template: a thread for each element, or for each vector of them.
#include "gpu/kernels/evaluation.hpp"
#include "gpu/kernels/templates.hpp"
#include "support/arithmetic.hpp"

namespace winesap::gpu::kernels {
namespace {

/// A map that cannot fill the device is over soonest when it is spread as thinly as it can be.
int map_width(const Writer& writer, const compiler::Group& map) {
  const bool is_small =
      writer.is_specialized() && map.rows <= writer.machine().filling_threads() / 2;
  return is_small ? 1 : writer.vector_width(map.rows);
}

}  // namespace

std::int64_t count_map_groups(const Writer& writer, const compiler::Group& map) {
  return divide_up<std::int64_t>(map.rows / map_width(writer, map), writer.threads());
}

void write_map(Writer& writer, const compiler::Group& map, Value group_number) {
  ir::Builder& code = writer.code();
  const int width = map_width(writer, map);
  const std::uint32_t threads = writer.threads();
  const Value thread = writer.as_index(group_number) * threads + writer.as_index(code.thread_id());

  Frame frame(writer);
  const Coordinate piece = frame.declare(thread, count_map_groups(writer, map) * threads);
  const auto rows = frame.piece(piece, writer.extent(map.rows / width), width);
  Evaluation(map, frame, spread(frame.origin(), compiler::kRow, rows)).store(map.stores);
}

}  // namespace winesap::gpu::kernels
