/// Cuts MSL into tokens, for the rules that clang does not know and the rewrites that it needs.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace metal_double {

/// The source is not valid MSL.
class CompileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Token {
  /// A directive is one token, from its # to the end of its line.
  enum class Kind : std::uint8_t { Word, Number, Symbol, Directive };

  Kind kind = Kind::Symbol;
  std::string text = {};
  int line = 0;

  bool is_word() const { return kind == Kind::Word; }
  bool is(std::string_view other) const { return text == other; }
  bool is_any(std::initializer_list<std::string_view> others) const;
  bool is_address_space() const { return is_any({"device", "constant", "threadgroup", "thread"}); }
};

class Tokens {
 public:
  explicit Tokens(std::string_view source);

  int size() const { return static_cast<int>(tokens_.size()); }
  /// Out of range, a ";".
  const Token& operator[](int place) const;
  /// The place of the bracket that closes the one at `opening`.
  int closing(int opening) const;
  /// The first of these from `start` on, or the size.
  int find(int start, std::initializer_list<std::string_view> texts) const;

  [[noreturn]] void refuse(int place, const std::string& reason) const;

 private:
  std::vector<Token> tokens_;
};

}  // namespace metal_double
