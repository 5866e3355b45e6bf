#include "metal_double/api/object.hpp"

#include <map>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "metal_double/system/exports.hpp"

namespace metal_double {
namespace {

std::unordered_set<void*>& all_handles() {
  static auto* const handles = new std::unordered_set<void*>;
  return *handles;
}

struct Pool {
  Pool* outer = nullptr;
  std::vector<Held<Object>> objects = {};
};

thread_local Pool* innermost_pool = nullptr;

/// A program may keep its GPU open until it ends, and with it these.
bool may_stay(std::string_view name, int count, bool has_queue) {
  if (name == "MTLDevice" || name == "NSActivity") return true;
  if (!has_queue) return false;
  if (name == "MTLComputeCommandEncoder") return count <= 4;
  if (name == "MTLCommandBuffer") return count <= 64;
  return name == "MTLCommandQueue" || name == "MTLBuffer" || name == "MTLComputePipelineState";
}

}  // namespace

std::mutex& double_mutex() {
  static auto* const mutex = new std::mutex;
  return *mutex;
}

Handle* new_handle(const char* class_name) {
  auto* handle = new Handle{.class_name = class_name};
  all_handles().insert(handle);
  return handle;
}

Handle& checked_handle(void* pointer) {
  require(all_handles().contains(pointer), "what was passed as an object is not one");
  Handle& handle = *static_cast<Handle*>(pointer);
  require(handle.is_class || handle.object != nullptr, "use of a deallocated ", handle.class_name);
  return handle;
}

void collect(Handle& handle) {
  if (handle.owned == 0 && handle.held == 0) delete std::exchange(handle.object, nullptr);
}

void require_pool(const char* action) {
  require(innermost_pool != nullptr, "no autorelease pool on this thread for ", action);
}

void add_to_pool(Object* object) { innermost_pool->objects.emplace_back(object); }

void check_leaks() {
  // Another thread may still be at work, or this process be a fork made while one was.
  const std::unique_lock lock(double_mutex(), std::try_to_lock);
  if (!lock) return;
  std::map<std::string_view, int> kept;
  for (void* pointer : all_handles()) {
    const Handle& handle = *static_cast<Handle*>(pointer);
    if (handle.owned > 0) ++kept[handle.class_name];
  }
  for (const auto& [name, count] : kept) {
    require(may_stay(name, count, kept.contains("MTLCommandQueue")), "leak of ", count, " ", name);
  }
}

}  // namespace metal_double

void* metal_double_push_pool() {
  using namespace metal_double;
  innermost_pool = new Pool{.outer = innermost_pool};
  return innermost_pool;
}

void metal_double_pop_pool(void* token) {
  using namespace metal_double;
  require(token != nullptr && token == innermost_pool,
          "a pool was popped that is not this thread's innermost");
  const std::scoped_lock lock(double_mutex());
  delete std::exchange(innermost_pool, innermost_pool->outer);
}
