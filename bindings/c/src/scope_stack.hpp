/// C++ scopes that C opens with one call and closes with another.
#pragma once

#include <forward_list>

#include "errors.hpp"

namespace winesap::c {

template <class Scope>
class ScopeStack {
 public:
  template <class Setting>
  static void push(const Setting& setting) {
    scopes().emplace_front(setting);
  }

  static void pop() {
    if (scopes().empty()) refuse("this thread", "has pushed nothing that is left to pop");
    scopes().pop_front();
  }

 private:
  static std::forward_list<Scope>& scopes() {
    thread_local std::forward_list<Scope> innermost_first;
    return innermost_first;
  }
};

}  // namespace winesap::c
