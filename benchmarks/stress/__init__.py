"""What the crash and replica benchmarks share: servers to kill, a database to restart, and a crowd to serve."""
