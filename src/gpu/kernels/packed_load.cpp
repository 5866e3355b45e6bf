#include "gpu/kernels/packed_load.hpp"

namespace winesap::gpu::kernels {

PackedLoad::PackedLoad(const compiler::Expression& load, const Frame& frame, const Points& points)
    : halves_(points.size()) {
  Writer& writer = frame.writer();
  std::vector<Wanted> wanted;
  for (const Point& point : points) {
    wanted.push_back({Frame::at(load.index, point), Frame::at(load.mask, point)});
  }
  for (const Access& access : plan_accesses(wanted, 2 * writer.vector_width(4))) {
    const Point& first = points[access[0][0]];
    const Value is_inside = frame.value_of(load.mask, first);
    const Value index = select(is_inside, frame.value_of(load.index, first), 0);
    const auto words = static_cast<int>(access.size() / 2);
    const Value loaded =
        words == 0
            ? writer.code().load(writer.buffer(load.buffer, ir::Element::U16), index)
            : writer.code().load(writer.buffer(load.buffer, ir::Element::U32), index / 2, words);
    for (int number = 0; number < std::ssize(access); ++number) {
      for (const std::size_t point : access[number]) {
        halves_[point] = {convert(lane(loaded, number / 2), ir::kU32), number % 2 == 1,
                          is_inside & points[point][compiler::kInner].is_real};
      }
    }
  }
}

Value PackedLoad::word(std::size_t low_point, std::size_t high_point) const {
  const Half& low = halves_[low_point];
  const Half& high = halves_[high_point];
  if (low.word.id == high.word.id && !low.is_high && high.is_high &&
      low.is_kept.id == high.is_kept.id) {
    return select(low.is_kept, low.word, 0);
  }
  return select(low.is_kept, low.is_high ? low.word >> 16 : low.word & 0xFFFF, 0) |
         select(high.is_kept, high.is_high ? high.word & 0xFFFF0000 : high.word << 16, 0);
}

}  // namespace winesap::gpu::kernels
