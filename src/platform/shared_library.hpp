/// Opens system libraries at run time, so that one program starts on machines that lack them.
#pragma once

#include <string>
#include <vector>

namespace winesap {

/// A library is never closed: GPU drivers leave threads and exit handlers that need their code.
class SharedLibrary {
 public:
  /// Opens the first of `names` that can be opened.
  explicit SharedLibrary(const std::vector<std::string>& names);

  bool is_open() const { return handle_ != nullptr; }
  /// What the system said of the first name, if none could be opened.
  const std::string& error() const { return error_; }

  /// Null if the library is not open or has no such function.
  template <class FunctionPointer>
  FunctionPointer find(const char* name) const {
    return reinterpret_cast<FunctionPointer>(find_symbol(name));
  }

 private:
  void* find_symbol(const char* name) const;

  void* handle_ = nullptr;
  std::string error_;
};

}  // namespace winesap
