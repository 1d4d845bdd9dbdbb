#include "tests/simulator/fakes/fiber.h"

#include <cxxabi.h>

#include <boost/context/protected_fixedsize_stack.hpp>
#include <utility>

// AddressSanitizer must be told of every change of stack. Without it these are null.
[[gnu::weak]] void start_switch(void** saved, const void* bottom, size_t bytes) asm("__sanitizer_start_switch_fiber");
[[gnu::weak]] void end_switch(void* saved, const void** bottom, size_t* bytes) asm("__sanitizer_finish_switch_fiber");

namespace varve::sim {
namespace {

constexpr size_t kStackBytes = 4 << 20;

bool is_sanitized() { return start_switch != nullptr; }

}  // namespace

Fiber::Fiber(void (*body)()) {
  boost::context::protected_fixedsize_stack allocator(kStackBytes);
  const boost::context::stack_context stack = allocator.allocate();
  inside_stack_ = {static_cast<char*>(stack.sp) - stack.size, stack.size};
  const auto run = [this, body](boost::context::fiber&& outside) {
    if (is_sanitized()) end_switch(nullptr, &outside_stack_.bottom, &outside_stack_.bytes);
    outside_ = std::move(outside);
    body();
    return std::move(outside_);
  };
  inside_ = {std::allocator_arg, boost::context::preallocated(stack.sp, stack.size, stack), allocator, run};
}

void Fiber::resume() {
  auto& exceptions = *reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals());
  std::swap(exceptions, exceptions_);
  switch_to(inside_, inside_stack_);
  std::swap(exceptions, exceptions_);
}

void Fiber::suspend() { switch_to(outside_, outside_stack_); }

void Fiber::switch_to(boost::context::fiber& other, const Stack& stack) {
  void* saved = nullptr;
  if (is_sanitized()) start_switch(&saved, stack.bottom, stack.bytes);
  other = std::move(other).resume();
  if (is_sanitized()) end_switch(saved, nullptr, nullptr);
}

}  // namespace varve::sim
