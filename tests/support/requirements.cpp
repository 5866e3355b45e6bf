#include "support/requirements.hpp"

#include <unistd.h>

#include <sstream>

#include "support/environment.hpp"
#include "support/text.hpp"

namespace winesap::test {

bool in_ci() { return environment_variable("CI") == "true"; }

bool has_program(const std::string& name) {
  std::istringstream folders(environment_variable("PATH").value_or(""));
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (access(text("{}/{}", folder, name).c_str(), X_OK) == 0) return true;
  }
  return false;
}

}  // namespace winesap::test
