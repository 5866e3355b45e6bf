#include "platform/shared_library.hpp"

#include <dlfcn.h>

namespace winesap {

SharedLibrary::SharedLibrary(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      error_.clear();
      return;
    }
    const char* reason = dlerror();
    if (error_.empty()) error_ = reason != nullptr ? reason : name + " cannot be opened";
  }
}

void* SharedLibrary::find_symbol(const char* name) const {
  return handle_ != nullptr ? dlsym(handle_, name) : nullptr;
}

}  // namespace winesap
