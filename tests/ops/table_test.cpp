/// What `winesap verify` runs, on every device. WINESAP_TEST_CASES narrows it to a filter.

#include <set>

#include "support/devices.hpp"
#include "support/environment.hpp"
#include "verify/case.hpp"
#include "verify/verify.hpp"

namespace winesap::verify {
namespace {

class CaseTable : public test::OnEachDevice {};
WINESAP_ON_EACH_DEVICE(CaseTable);

TEST_P(CaseTable, AgreesWithTheReference) {
  const auto expect_no_failure = [](const Result& result) {
    log_line(LogLevel::Info, result.name + ": " + std::to_string(result.seconds) + " s");
    if (result.outcome == Outcome::Passed) return;
    const bool excused =
        result.outcome == Outcome::Unsupported && !on_cpu() && result.name.ends_with("float64");
    if (!excused) ADD_FAILURE() << result.name << ": " << result.detail;
  };
  const std::string filter = environment_variable("WINESAP_TEST_CASES").value_or("");
  EXPECT_GT(run(device(), expect_no_failure, filter).passed, 0);
}

TEST(CaseNames, AreUnique) {
  std::set<std::string> names;
  for (const Case& test : all_cases()) EXPECT_TRUE(names.insert(test.name).second) << test.name;
}

TEST(CaseNames, AreFiltered) {
  std::vector<std::string> names;
  run(
      Device("cpu"), [&](const Result& result) { names.push_back(result.name); },
      "matmul/tiny|pooling/known|!average");
  EXPECT_EQ(names, (std::vector<std::string>{"matmul/tiny", "pooling/known maximum"}));
}

}  // namespace
}  // namespace winesap::verify
