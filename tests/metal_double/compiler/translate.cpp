#include "metal_double/compiler/translate.hpp"

#include <algorithm>

#include "metal_double/failure.hpp"

namespace metal_double {
namespace {

/// MSL has suffixes for half and bfloat, and a literal with none is a float.
std::string rewrite_number(const std::string& number) {
  const bool is_hexadecimal = number.starts_with("0x") || number.starts_with("0X");
  if (number.find_first_of(is_hexadecimal ? "pP" : ".eE") == std::string::npos) return number;
  const std::size_t digits = number.find_last_of("0123456789.") + 1;
  const std::string suffix = number.substr(digits);
  const std::string as_float = number.substr(0, digits) + "f";
  if (suffix == "h" || suffix == "H") return "half(" + as_float + ")";
  if (suffix == "bf" || suffix == "BF") return "bfloat(" + as_float + ")";
  return suffix.empty() ? as_float : number;
}

class Rewriter {
 public:
  Rewriter(const Tokens& tokens, const std::vector<Kernel>& kernels, bool erases)
      : tokens_(tokens), kernels_(kernels), erases_(erases), variable_counts_(kernels.size()) {}

  std::string run() {
    code_ = concatenate("#include <passes/", erases_ ? "begin_erased.h" : "begin_checked.h",
                        ">\n#line 1 \"program_source\"\n");
    for (int place = 0; place < tokens_.size();) place = rewrite(place) + 1;
    code_ += "\n" + undefinitions_ + "#line 1 \"entry_points\"\n}\n";
    if (erases_) {
      for (std::size_t i = 0; i < kernels_.size(); ++i) add_entry_point(i);
    }
    return code_ + "}\n";
  }

 private:
  void emit(int place, const std::string& text) {
    for (; line_ < tokens_[place].line; ++line_) code_ += '\n';
    line_ += static_cast<int>(std::count(text.begin(), text.end(), '\n'));
    (code_ += text) += ' ';
  }

  std::string spelling(int start, int end) const {
    std::string text;
    for (int place = start; place < end; ++place) text += tokens_[place].text + " ";
    return text;
  }

  /// Gives the place of the last token that it has dealt with.
  int rewrite(int place) {
    const Token& token = tokens_[place];
    if (token.text.starts_with("#define")) {
      undefinitions_ += "#undef " + Tokens(token.text.substr(7))[0].text + "\n";
    }
    if (starts_threadgroup_variable(place)) return rewrite_threadgroup_variable(place);
    if (token.kind == Token::Kind::Number) {
      emit(place, rewrite_number(token.text));
    } else if (erases_ && token.is("%") && !tokens_[place - 1].is("operator")) {
      emit(place, "% __remainder_check() %");
    } else if (erases_ && is_swizzle(place)) {
      emit(place, swizzle_call(place));
    } else {
      emit(place, token.text + cast_check(place));
    }
    return place;
  }

  bool is_swizzle(int place) const {
    const std::string& name = tokens_[place].text;
    return tokens_[place - 1].is(".") && name.size() >= 2 && name.size() <= 4 &&
           name.find_first_not_of("xyzw") == std::string::npos;
  }

  std::string swizzle_call(int place) const {
    std::string lanes;
    for (const char lane : tokens_[place].text) {
      lanes += concatenate(lanes.empty() ? "" : ", ", std::string_view("xyzw").find(lane));
    }
    return concatenate(tokens_[place + 1].is("=") ? "put_lanes<" : "get_lanes<", lanes, ">()");
  }

  /// C++ would let a cast change a pointer's address space, or misalign it. So after the ) of such
  /// a cast comes a second one, to a class that checks the first in one pass and the second in the
  /// other.
  std::string cast_check(int place) const {
    if (!tokens_[place].is(")") || !tokens_[place - 1].is("*")) return "";
    std::string space;
    int first = place - 2;
    for (; tokens_[first].is_word(); --first) {
      if (tokens_[first].is_address_space()) space = tokens_[first].text;
    }
    const Token& before = tokens_[first - 1];
    const bool is_cast = tokens_[first].is("(") && (!before.is_word() || before.is("return"));
    return is_cast && !space.empty() ? "(__pointer_into<" + space + " void>)" : "";
  }

  bool starts_threadgroup_variable(int place) const {
    const Token& before = tokens_[place - 1];
    return tokens_[place].is("threadgroup") &&
           (before.is_any({";", "{", "}"}) || before.kind == Token::Kind::Directive) &&
           !tokens_[tokens_.find(place, {"*", "&", "[", "=", ";"})].is_any({"*", "&"});
  }

  int rewrite_threadgroup_variable(int start) {
    const auto kernel = std::find_if(kernels_.begin(), kernels_.end(), [&](const Kernel& one) {
      return one.body_start < start && start < one.body_end;
    });
    if (kernel == kernels_.end()) {
      tokens_.refuse(start, "a threadgroup variable must be declared in a kernel function");
    }
    const int end = tokens_.find(start, {"=", ";"});
    if (tokens_[end].is("=")) tokens_.refuse(start, "a threadgroup variable cannot be initialized");
    const int name = tokens_.find(start, {"[", ";"}) - 1;
    const auto kernel_number = static_cast<std::size_t>(kernel - kernels_.begin());
    emit(start,
         concatenate("using __type_of_", tokens_[name].text, " = ", spelling(start, name),
                     spelling(name + 1, end), "; __THREADGROUP_VARIABLE(", tokens_[name].text, ", ",
                     kernel_number, ", ", variable_counts_[kernel_number]++, ")"));
    return end;
  }

  static std::string argument_for(const Parameter& parameter, std::size_t number) {
    const std::string input = concatenate("inputs[", number, "]");
    const std::string pointer = "(__pointer_into<void>)" + input;
    if (parameter.is_reference) return concatenate("*(", parameter.type, "*)", pointer);
    if (parameter.source >= Source::Buffer) return concatenate("(", parameter.type, ")", pointer);
    std::string components;
    for (int i = 0; i < component_count(parameter.type); ++i) {
      components += concatenate(i == 0 ? "" : ", ", "((uint*)", input, ")[", i, "]");
    }
    return concatenate(parameter.type, "(", components, ")");
  }

  void add_entry_point(std::size_t number) {
    const Kernel& kernel = kernels_[number];
    code_ += concatenate("extern \"C\" __UNWATCHED void entry_", number, "(void* const* inputs) { ",
                         kernel.name, "(");
    for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
      code_ += (i == 0 ? "" : ", ") + argument_for(kernel.parameters[i], i);
    }
    code_ += "); }\n";
  }

  const Tokens& tokens_;
  const std::vector<Kernel>& kernels_;
  bool erases_;
  std::vector<int> variable_counts_;
  std::string code_;
  /// So that the source's macros do not reach its second copy.
  std::string undefinitions_;
  int line_ = 1;
};

}  // namespace

std::string translate(const Tokens& tokens, const std::vector<Kernel>& kernels) {
  return Rewriter(tokens, kernels, false).run() + Rewriter(tokens, kernels, true).run();
}

}  // namespace metal_double
