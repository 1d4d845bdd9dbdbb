"""Real servers and a real ZooKeeper under random faults. docs/reliability.md says how to run it."""
