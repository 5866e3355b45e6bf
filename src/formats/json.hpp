/// JSON values behind a light header, so that nlohmann/json is compiled in one file alone.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace winesap::data {

/// An immutable JSON value. Reading it as the wrong type throws a DataError that names its place.
class Json {
 public:
  using List = std::vector<Json>;
  using Members = std::vector<std::pair<std::string, Json>>;

  /// null
  Json();
  Json(bool value);
  /// A number that is not finite becomes null.
  Json(double value);
  Json(std::int64_t value);
  template <std::integral Integer>
  Json(Integer value) : Json(static_cast<std::int64_t>(value)) {}
  Json(std::string_view value);
  Json(const std::string& value) : Json(std::string_view(value)) {}
  Json(const char* value) : Json(std::string_view(value)) {}

  static Json list(const List& items);
  template <class Item>
  static Json list_of(const std::vector<Item>& items) {
    return list(List(items.begin(), items.end()));
  }
  static Json object(const Members& members);

  /// `source` names the text in errors.
  static Json parse(std::string_view content, const std::string& source);
  /// On one line, unless `indent` is given.
  std::string dump(int indent = -1) const;

  bool is_null() const;
  bool has(const std::string& key) const;
  Json at(const std::string& key) const;
  List items() const;
  Members members() const;

  bool boolean() const;
  double number() const;
  std::int64_t integer() const;
  std::string string() const;
  std::vector<std::int64_t> integers() const;
  std::vector<std::string> strings() const;

 private:
  Json(std::shared_ptr<const nlohmann::json> value, std::string place);
  Json child(const nlohmann::json& value, const std::string& name) const;
  void require(bool holds, std::string_view expected) const;

  std::shared_ptr<const nlohmann::json> value_;
  std::string place_;
};

}  // namespace winesap::data
