/// Objects and their references. All of it is guarded by one lock, which every method holds.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "metal_double/failure.hpp"

namespace metal_double {

struct Object;

/// What the program sees as an `id`. It outlives its object, so that a stale one is caught.
struct Handle {
  const char* class_name = nullptr;
  /// Null for a class, and for an object that is gone.
  Object* object = nullptr;
  bool is_class = false;
  /// The references of the program, and those of pools and other objects, are counted apart.
  int owned = 0;
  int held = 0;
};

struct Object {
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  Handle* handle = nullptr;
};

std::mutex& double_mutex();

/// Lets other threads in while it lives.
struct Unlocked {
  Unlocked() { double_mutex().unlock(); }
  ~Unlocked() { double_mutex().lock(); }
};

Handle* new_handle(const char* class_name);
/// Fails unless `pointer` is a class or a live object.
Handle& checked_handle(void* pointer);
/// Destroys the object if nothing refers to it.
void collect(Handle& handle);

/// A reference from within the double.
template <class T>
class Held {
 public:
  Held(T* object = nullptr) : object_(object) {
    if (object_ != nullptr) ++object_->handle->held;
  }
  Held(const Held& other) : Held(other.object_) {}
  Held& operator=(Held other) {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Held() {
    if (object_ == nullptr) return;
    --object_->handle->held;
    collect(*object_->handle);
  }

  T* get() const { return object_; }
  T* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  T* object_;
};

/// A new object that nothing refers to yet.
template <class T, class... Arguments>
T* make(Arguments&&... arguments) {
  T* object = new T(std::forward<Arguments>(arguments)...);
  object->handle = new_handle(T::kClass);
  object->handle->object = object;
  return object;
}

/// Gives the program a reference that it must release.
template <class T>
T* owned(T* object) {
  ++object->handle->owned;
  return object;
}

void require_pool(const char* action);
void add_to_pool(Object* object);

template <class T>
T* autoreleased(T* object) {
  add_to_pool(object);
  return object;
}

/// Fails if the program has kept references that it should have released.
void check_leaks();

}  // namespace metal_double
