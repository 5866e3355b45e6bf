#include "ranks/launcher.hpp"

#include <algorithm>
#include <charconv>

#include "support/environment.hpp"

namespace winesap {
namespace {

int launcher_number(const char* name, int least) {
  const std::string setting = environment_variable(name).value_or("");
  int number = least;
  std::from_chars(setting.data(), setting.data() + setting.size(), number);
  return std::max(number, least);
}

JobPlace read_job_place() {
  const int size = launcher_number("OMPI_COMM_WORLD_SIZE", 1);
  if (const int foreign_size = launcher_number("PMI_SIZE", 1); size == 1 && foreign_size > 1)
    return {.size = foreign_size, .is_foreign = true};
  return {launcher_number("OMPI_COMM_WORLD_RANK", 0), size,
          launcher_number("OMPI_COMM_WORLD_LOCAL_RANK", 0),
          launcher_number("OMPI_COMM_WORLD_LOCAL_SIZE", 1)};
}

}  // namespace

const JobPlace& job_place() {
  static const JobPlace place = read_job_place();
  return place;
}

}  // namespace winesap
