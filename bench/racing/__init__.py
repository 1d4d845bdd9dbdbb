"""Workloads, and the ClickHouse that generates their rows and knows their answers."""
