#include "metal_double/tables.hpp"

#include <map>
#include <set>
#include <utility>

#include "metal_double/failure.hpp"
#include "metal_double/files.hpp"

namespace metal_double {
namespace {

std::vector<std::vector<std::string>> read_rows(const std::string& name) {
  std::vector<std::vector<std::string>> rows;
  for (const std::string& line : split(read_file(DOUBLE_SOURCE_DIR "/tables/" + name), '\n')) {
    rows.push_back(split(line, '\t'));
  }
  rows.erase(rows.begin());
  return rows;
}

std::string without_remarks(std::string types) {
  for (auto start = types.find("/*"); start != std::string::npos; start = types.find("/*")) {
    types.erase(start, types.find("*/", start) + 2 - start);
  }
  std::erase_if(types, [](char c) { return c == ' ' || c == '-'; });
  return types;
}

struct Tables {
  Tables() {
    for (const auto& row : read_rows("selectors.tsv")) {
      const std::vector<std::string> version = split(row[5], '.');
      declarations[{row[0], row[1]}] = {without_remarks(row[2] + "(" + row[3] + ")"),
                                        (100 * std::stoi(version[0])) + std::stoi(version[1])};
    }
    for (const auto& row : read_rows("constants.tsv")) {
      constants[row[1]] = std::stoull(row[2]);
      members.emplace(row[0], constants[row[1]]);
    }
  }

  std::map<std::pair<std::string, std::string>, Declaration> declarations;
  std::map<std::string, std::uint64_t> constants;
  std::set<std::pair<std::string, std::uint64_t>> members;
};

const Tables& tables() {
  static const auto* const instance = new Tables;
  return *instance;
}

}  // namespace

const Declaration* find_declaration(const std::string& class_name, const std::string& selector) {
  const auto found = tables().declarations.find({class_name, selector});
  return found != tables().declarations.end() ? &found->second : nullptr;
}

std::uint64_t constant(const std::string& name) {
  const auto found = tables().constants.find(name);
  require(found != tables().constants.end(), "the tables have no ", name);
  return found->second;
}

bool is_constant(const std::string& enumeration, std::uint64_t value) {
  return tables().members.contains({enumeration, value});
}

}  // namespace metal_double
