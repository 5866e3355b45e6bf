#include "metal_double/compiler/dialect.hpp"

#include <set>

namespace metal_double {
namespace {

/// "float" for "packed_float4".
std::string_view scalar_part(std::string_view name) {
  if (name.starts_with("packed_")) name.remove_prefix(7);
  if (name.size() > 1 && name.back() >= '2' && name.back() <= '4') name.remove_suffix(1);
  return name;
}

class DialectChecker {
 public:
  DialectChecker(const Tokens& tokens, int language) : tokens_(tokens), language_(language) {}

  Features run() {
    for (int place = 0; place < tokens_.size(); ++place) {
      const Token& token = tokens_[place];
      if (token.is_word()) check_word(place);
      if (token.kind == Token::Kind::Number) check_number(place);
      if (token.is_any({"*", "&"})) check_pointer(place);
      if (token.is("[")) check_lambda(place);
    }
    check_program_scope(0, tokens_.size());
    return features_;
  }

 private:
  bool is_type(const Token& token) const {
    static const auto* const scalars = new std::set<std::string_view>{
        "void", "bool",  "char", "uchar", "short",  "ushort",      "int",        "uint",
        "long", "ulong", "half", "float", "bfloat", "atomic_uint", "atomic_int", "atomic_float"};
    return token.is_word() &&
           (scalars->contains(scalar_part(token.text)) || token.text.ends_with("8x8") ||
            token.text.ends_with("_t") || declared_types_.contains(token.text));
  }

  void need_language(int place, int language) const {
    if (language_ >= language) return;
    tokens_.refuse(place, "this needs MSL " + std::to_string(language / 10) + "." +
                              std::to_string(language % 10));
  }

  void check_word(int place) {
    const Token& token = tokens_[place];
    const Token& before = tokens_[place - 1];
    if (token.is_any({"goto", "virtual", "new", "try", "throw"}) ||
        scalar_part(token.text) == "double") {
      tokens_.refuse(place, "'" + token.text + "' is not supported in Metal");
    }
    if (token.is("long") && before.is("long")) {
      tokens_.refuse(place, "'long long' is not supported in Metal");
    }
    const bool is_declared =
        is_type(before) || (before.is_any({"*", "&"}) && is_type(tokens_[place - 2]));
    if (is_declared &&
        token.is_any({"kernel", "vertex", "fragment", "half", "matrix", "vec", "main", "assert"})) {
      tokens_.refuse(place, "'" + token.text + "' is a reserved name");
    }
    if (before.is_any({"struct", "class", "typename"})) {
      declared_types_.insert(token.text);
      if (tokens_[place + 1].is(":") && !tokens_[place - 2].is("enum")) {
        tokens_.refuse(place, "derived classes are not supported in Metal");
      }
    }
    note_feature(place);
  }

  void note_feature(int place) {
    const std::string& word = tokens_[place].text;
    const std::string_view scalar = scalar_part(word);
    if (scalar == "bfloat" || word == "simdgroup_bfloat8x8") {
      need_language(place, 31);
      features_.bfloat = true;
    }
    if (word == "atomic_float") need_language(place, 30);
    features_.long_integers |= scalar == "long" || scalar == "ulong" || word.ends_with("int64_t");
    features_.matrices |= word.ends_with("simdgroup_matrix") || word.ends_with("8x8");
    features_.simd_functions |= word.starts_with("simd_") && tokens_[place + 1].is("(");
  }

  void check_number(int place) {
    const std::string& number = tokens_[place].text;
    if (number.find("ll") != std::string::npos || number.find("LL") != std::string::npos) {
      tokens_.refuse(place, "'long long' is not supported in Metal");
    }
    features_.long_integers |= number.find_first_of("lL") != std::string::npos;
  }

  /// After a type, a * or an & is never an operator.
  void check_pointer(int place) const {
    int first = place;
    bool has_type = false;
    bool has_space = false;
    for (; tokens_[first - 1].is_word(); --first) {
      const Token& word = tokens_[first - 1];
      if (!is_type(word) && !word.is_address_space() && !word.is_any({"const", "volatile"})) break;
      has_type |= is_type(word);
      has_space |= word.is_address_space();
    }
    if (has_type && !has_space && !tokens_[first - 1].is_any({"::", "unsigned"})) {
      tokens_.refuse(place, "a pointer or a reference must have an explicit address space");
    }
  }

  void check_lambda(int place) const {
    const bool starts_expression = tokens_[place - 1].is_any({"=", "(", ",", "return"});
    if (starts_expression && !tokens_[place + 1].is("[")) need_language(place, 32);
  }

  void check_program_scope(int start, int end) const {
    while (start < end) {
      if (tokens_[start].kind == Token::Kind::Directive || tokens_[start].is(";")) {
        ++start;
        continue;
      }
      const int stop = tokens_.find(start, {"(", "=", "{", ";"});
      if (tokens_[start].is("namespace") && tokens_[stop].is("{")) {
        check_program_scope(stop + 1, tokens_.closing(stop));
      }
      const bool is_variable = !tokens_[stop].is("(") &&
                               !tokens_[start].is_any({"using", "typedef", "struct", "class",
                                                       "union", "enum", "template", "namespace"});
      if (is_variable && tokens_.find(start, {"constant", "(", "=", "{", ";"}) == stop) {
        tokens_.refuse(start, "a program scope variable must be in the constant address space");
      }
      const int last = tokens_.find(start, {"{", ";"});
      start = (tokens_[last].is("{") ? tokens_.closing(last) : last) + 1;
    }
  }

  const Tokens& tokens_;
  int language_;
  std::set<std::string> declared_types_;
  Features features_;
};

}  // namespace

Features check_dialect(const Tokens& tokens, int language) {
  return DialectChecker(tokens, language).run();
}

}  // namespace metal_double
