// tests/simulator/rounds.h: the course of one seed. In each round, clients send statements while faults strike. Then
// the faults stop, and the cluster must come to rest in a state that the model allows.
#pragma once

namespace varve::sim {

// Runs inside simulate().
void run_rounds();

}  // namespace varve::sim
