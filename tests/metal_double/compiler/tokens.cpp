#include "metal_double/compiler/tokens.hpp"

#include <algorithm>
#include <cctype>

#include "metal_double/failure.hpp"

namespace metal_double {
namespace {

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }
bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

std::size_t length_up_to(std::string_view text, std::string_view end) {
  const std::size_t place = text.find(end, 1);
  return place == std::string_view::npos ? text.size() : place + end.size();
}

/// Of the white space or the comment that the text starts with.
std::size_t blank_length(std::string_view text) {
  if (text.starts_with("//")) return length_up_to(text, "\n");
  if (text.starts_with("/*")) return length_up_to(text, "*/");
  return std::isspace(static_cast<unsigned char>(text[0])) != 0 ? 1 : 0;
}

Token first_token(std::string_view text) {
  const auto take_while = [&](Token::Kind kind, auto goes_on) {
    std::size_t length = 1;
    while (length < text.size() && goes_on(text[length - 1], text[length])) ++length;
    return Token{kind, std::string(text.substr(0, length))};
  };
  if (text[0] == '#') {
    return take_while(Token::Kind::Directive,
                      [](char last, char next) { return next != '\n' || last == '\\'; });
  }
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) {
    const char exponent = text.starts_with("0x") ? 'p' : 'e';
    return take_while(Token::Kind::Number, [&](char last, char next) {
      return is_word_character(next) || next == '.' ||
             ((next == '-' || next == '+') && std::tolower(last) == exponent);
    });
  }
  if (is_word_character(text[0])) {
    return take_while(Token::Kind::Word, [](char, char next) { return is_word_character(next); });
  }
  if (text[0] == '"')
    return {Token::Kind::Symbol, std::string(text.substr(0, length_up_to(text, "\"")))};
  for (const std::string_view symbol :
       {"<<=", ">>=", "...", "::", "->", "++", "--", "&&", "||", "<<", ">>", "<=",
        ">=",  "==",  "!=",  "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="}) {
    if (text.starts_with(symbol)) return {Token::Kind::Symbol, std::string(symbol)};
  }
  return {Token::Kind::Symbol, std::string(1, text[0])};
}

}  // namespace

bool Token::is_any(std::initializer_list<std::string_view> others) const {
  return std::find(others.begin(), others.end(), text) != others.end();
}

Tokens::Tokens(std::string_view source) {
  int line = 1;
  while (!source.empty()) {
    std::size_t length = blank_length(source);
    if (length == 0) {
      tokens_.push_back(first_token(source));
      tokens_.back().line = line;
      length = tokens_.back().text.size();
    }
    line += static_cast<int>(std::count(source.begin(), source.begin() + length, '\n'));
    source.remove_prefix(length);
  }
}

const Token& Tokens::operator[](int place) const {
  static const auto* const outside = new Token{Token::Kind::Symbol, ";"};
  return place >= 0 && place < size() ? tokens_[static_cast<std::size_t>(place)] : *outside;
}

int Tokens::closing(int opening) const {
  int depth = 0;
  for (int place = opening; place < size(); ++place) {
    if ((*this)[place].is_any({"(", "[", "{"})) ++depth;
    if ((*this)[place].is_any({")", "]", "}"}) && --depth == 0) return place;
  }
  refuse(opening, "this bracket is never closed");
}

int Tokens::find(int start, std::initializer_list<std::string_view> texts) const {
  while (start < size() && !(*this)[start].is_any(texts)) ++start;
  return start;
}

void Tokens::refuse(int place, const std::string& reason) const {
  throw CompileError(concatenate("program_source:", (*this)[place].line, ": error: ", reason));
}

}  // namespace metal_double
