/// Gentle running: a device rests for as long as it has worked.
#pragma once

#include <functional>

#include "backend/backend.hpp"

namespace winesap {

bool is_gentle();

/// Sits out the rest that is due, and then calls `start`. Needs the graph lock.
void start_gently(Backend& backend, const std::function<void()>& start);

}  // namespace winesap
