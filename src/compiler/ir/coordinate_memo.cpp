#include "compiler/ir/coordinate_memo.hpp"

#include <algorithm>
#include <utility>

namespace winesap::compiler {
namespace {

thread_local CoordinateMemo* innermost_memo = nullptr;

/// Unlike `Index::hash` it holds only within the process, and asks the symbols nothing.
std::uint64_t hash_question(const CoordinateMemo::Question& question) {
  auto hash = static_cast<std::uint64_t>(question.conversion);
  const auto add = [&](auto number) {
    hash = (hash ^ (hash >> 29U) ^ static_cast<std::uint64_t>(number)) * 0x9E3779B97F4A7C15;
  };
  for (const Index& index : question.coordinates) {
    add(index.constant().identity());
    for (const Term& term : index.terms()) {
      add(term.atom->hash);
      add(term.coefficient.identity());
    }
  }
  for (const Size length : question.from) add(length.identity());
  for (const Size length : question.to) add(length.identity());
  return hash;
}

}  // namespace

CoordinateMemo::CoordinateMemo() : outer_(std::exchange(innermost_memo, this)) {}
CoordinateMemo::~CoordinateMemo() { innermost_memo = outer_; }

bool CoordinateMemo::Entry::answers(const Question& question) const {
  const auto are_same = [](Size a, Size b) { return is_same(a, b); };
  return conversion == question.conversion && std::ranges::equal(from, question.from, are_same) &&
         std::ranges::equal(to, question.to, are_same) &&
         std::ranges::equal(coordinates, question.coordinates);
}

Coordinates CoordinateMemo::answer(const Question& question,
                                   const std::function<Coordinates()>& convert) {
  if (innermost_memo == nullptr) return convert();
  auto& entries = innermost_memo->entries_;
  const std::uint64_t hash = hash_question(question);
  for (auto [entry, end] = entries.equal_range(hash); entry != end; ++entry) {
    if (entry->second.answers(question)) return entry->second.answer;
  }
  Coordinates found = convert();
  entries.emplace(hash, Entry{question.conversion,
                              {question.coordinates.begin(), question.coordinates.end()},
                              {question.from.begin(), question.from.end()},
                              {question.to.begin(), question.to.end()},
                              found});
  return found;
}

}  // namespace winesap::compiler
