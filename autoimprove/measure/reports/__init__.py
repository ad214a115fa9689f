"""Reading a suite of benchmarks from what a command printed."""
