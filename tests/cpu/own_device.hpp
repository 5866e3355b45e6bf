/// CPU devices with settings of a test's choice.
#pragma once

#include "cpu/cpu_backend.hpp"

namespace winesap::test {

/// It has an id of its own, and stays open for as long as the runtime's caches may refer to it.
Device open_cpu(cpu::Options options);

}  // namespace winesap::test
