// tests/simulator/fakes/fiber.h: a stack of its own, with the state that the C++ runtime keeps for each thread.
#pragma once

#include <boost/context/fiber.hpp>

namespace varve::sim {

// Never destroyed.
class Fiber {
 public:
  // `body` starts at the first resume(), and never returns.
  explicit Fiber(void (*body)());

  void resume();   // From outside any fiber. Returns when this one suspends.
  void suspend();  // From inside this one.

 private:
  // The runtime's record of the exceptions that a thread is throwing and handling.
  struct ExceptionState {
    void* caught = nullptr;
    unsigned uncaught = 0;
  };

  struct Stack {
    const void* bottom = nullptr;
    size_t bytes = 0;
  };

  static void switch_to(boost::context::fiber& other, const Stack& stack);

  boost::context::fiber inside_;
  boost::context::fiber outside_;
  Stack inside_stack_;
  Stack outside_stack_;
  ExceptionState exceptions_;
};

}  // namespace varve::sim
