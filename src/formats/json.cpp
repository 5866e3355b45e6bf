#include "formats/json.hpp"

#include <limits>
#include <nlohmann/json.hpp>

#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::data {
namespace {

using Value = nlohmann::json;

std::shared_ptr<const Value> share(Value value) {
  return std::make_shared<const Value>(std::move(value));
}

/// Each level costs far more memory than the byte that opens it.
void require_shallow(std::string_view content, const std::string& source) {
  constexpr std::int64_t kDeepestNesting = 64;
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < content.size(); ++at) {
    const char letter = content[at];
    if (letter == '\\') ++at;
    if (letter == '"') in_string = !in_string;
    if (in_string) continue;
    if (letter == ']' || letter == '}') --depth;
    if ((letter == '[' || letter == '{') && ++depth > kDeepestNesting)
      throw DataError(text("{} is nested more than {} levels deep", source, kDeepestNesting));
  }
}

}  // namespace

Json::Json(std::shared_ptr<const Value> value, std::string place)
    : value_(std::move(value)), place_(std::move(place)) {}

Json::Json() : value_(share(nullptr)) {}
Json::Json(bool value) : value_(share(value)) {}
Json::Json(double value) : value_(share(value)) {}
Json::Json(std::int64_t value) : value_(share(value)) {}
Json::Json(std::string_view value) : value_(share(std::string(value))) {}

Json Json::list(const List& items) {
  Value array = Value::array();
  for (const Json& item : items) array.push_back(*item.value_);
  return {share(std::move(array)), ""};
}

Json Json::object(const Members& members) {
  Value result = Value::object();
  for (const auto& [key, member] : members) result[key] = *member.value_;
  return {share(std::move(result)), ""};
}

Json Json::parse(std::string_view content, const std::string& source) {
  require_shallow(content, source);
  try {
    return {share(Value::parse(content)), source};
  } catch (const Value::exception& error) {
    const std::string_view message = error.what();
    // The library's message starts with its own error number, in brackets.
    throw DataError(text("{} is not valid JSON:{}", source, message.substr(message.find(']') + 1)));
  }
}

std::string Json::dump(int indent) const {
  return value_->dump(indent, ' ', false, Value::error_handler_t::replace);
}

Json Json::child(const Value& value, const std::string& name) const {
  return {std::shared_ptr<const Value>(value_, &value), place_ + ", " + name};
}

void Json::require(bool holds, std::string_view expected) const {
  if (!holds)
    throw DataError(
        text("{}: expected {}, found a JSON {}", place_, expected, value_->type_name()));
}

bool Json::is_null() const { return value_->is_null(); }

bool Json::has(const std::string& key) const { return value_->contains(key); }

Json Json::at(const std::string& key) const {
  require(value_->is_object(), "an object");
  if (!has(key)) throw DataError(text("{}: \"{}\" is missing", place_, key));
  return child(value_->at(key), text("\"{}\"", key));
}

Json::List Json::items() const {
  require(value_->is_array(), "a list");
  List result;
  for (const Value& item : *value_) result.push_back(child(item, text("item {}", result.size())));
  return result;
}

Json::Members Json::members() const {
  require(value_->is_object(), "an object");
  Members result;
  for (const auto& member : value_->items()) result.emplace_back(member.key(), at(member.key()));
  return result;
}

bool Json::boolean() const {
  require(value_->is_boolean(), "true or false");
  return value_->get<bool>();
}

double Json::number() const {
  require(value_->is_number(), "a number");
  return value_->get<double>();
}

std::int64_t Json::integer() const {
  constexpr std::uint64_t kLargest = std::numeric_limits<std::int64_t>::max();
  const bool too_large = value_->is_number_unsigned() && value_->get<std::uint64_t>() > kLargest;
  require(value_->is_number_integer() && !too_large, "a whole number of 64 bits");
  return value_->get<std::int64_t>();
}

std::string Json::string() const {
  require(value_->is_string(), "a string");
  return value_->get<std::string>();
}

std::vector<std::int64_t> Json::integers() const {
  std::vector<std::int64_t> result;
  for (const Json& item : items()) result.push_back(item.integer());
  return result;
}

std::vector<std::string> Json::strings() const {
  std::vector<std::string> result;
  for (const Json& item : items()) result.push_back(item.string());
  return result;
}

}  // namespace winesap::data
