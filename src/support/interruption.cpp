#include "support/interruption.hpp"

#include <atomic>

namespace winesap {
namespace {

std::atomic<void (*)()> interruption_check = nullptr;

}  // namespace

void set_interruption_check(void (*check)()) { interruption_check = check; }

void check_for_interruption() {
  if (const auto check = interruption_check.load(std::memory_order_relaxed)) check();
}

}  // namespace winesap
