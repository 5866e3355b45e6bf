#include "runtime/failure.hpp"

#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {
namespace {

std::uint64_t failures_made = 0;

std::string with_evidence(std::string message, std::int32_t evidence) {
  const std::size_t place = message.find("{}");
  if (place == std::string::npos) return message;
  // A status holds 32 bits of its evidence.
  const char* const beyond = evidence == INT32_MAX ? " or more" : " or less";
  const bool is_clipped = evidence == INT32_MAX || evidence == INT32_MIN;
  return message.replace(place, 2, text("{}{}", evidence, is_clipped ? beyond : ""));
}

std::string with_limit(const Complaint& complaint) {
  constexpr std::string_view kField = "{limit}";
  std::string message = complaint.message;
  const std::size_t place = message.find(kField);
  if (place == std::string::npos) return message;
  return message.replace(place, kField.size(), std::to_string(complaint.limit.current()));
}

const char* consequence_of(Harm harm) {
  switch (harm) {
    case Harm::Lost: return "";
    case Harm::SkippedWrite: return ", so a write in place was skipped";
    default: return ", so a step or an assignment changed nothing";
  }
}

}  // namespace

Failure::Failure(const Complaint& complaint, std::int32_t evidence, const std::string& device_id,
                 std::thread::id thread)
    : message_(text("{}. This was found in work on {}",
                    with_evidence(with_limit(complaint), evidence), device_id)),
      is_about_index_(complaint.is_about_index),
      thread_(thread),
      age_(failures_made++) {}

std::shared_ptr<Failure> Failure::join(std::shared_ptr<Failure> a, std::shared_ptr<Failure> b) {
  if (!b || (a && b->was_thrown())) return a;
  if (!a || a->was_thrown()) return b;
  while (a->leader_) a = std::shared_ptr(a->leader_);
  while (b->leader_) b = std::shared_ptr(b->leader_);
  if (b->age_ < a->age_) std::swap(a, b);
  if (a != b) b->leader_ = a;
  return a;
}

std::shared_ptr<Failure> Failure::renewed() const {
  auto copy = std::make_shared<Failure>(*this);
  copy->thread_ = std::this_thread::get_id();
  copy->age_ = failures_made++;
  copy->leader_ = nullptr;
  copy->was_thrown_ = false;
  return copy;
}

void Failure::mark_thrown() {
  Failure* first = this;
  while (first->leader_) first = first->leader_.get();
  first->was_thrown_ = true;
}

void Failure::throw_for(Harm harm) {
  mark_thrown();
  if (is_about_index_) throw IndexError(message_ + consequence_of(harm));
  throw UsageError(message_ + consequence_of(harm));
}

}  // namespace winesap
