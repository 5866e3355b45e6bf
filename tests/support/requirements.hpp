/// What a test does when the machine lacks something that it needs.
#pragma once

#include <gtest/gtest.h>

#include <string>

namespace winesap::test {

/// Whether CI=true, where everything that the tests need must be installed.
bool in_ci();

/// Whether a program of this name is on the PATH.
bool has_program(const std::string& name);

}  // namespace winesap::test

/// Ends the test unless `available` holds: as a failure in CI, and as skipped elsewhere.
#define WINESAP_REQUIRE(available, what)                             \
  do {                                                               \
    if (available) break;                                            \
    if (::winesap::test::in_ci()) FAIL() << (what) << " is missing"; \
    GTEST_SKIP() << (what) << " is missing";                         \
  } while (false)
