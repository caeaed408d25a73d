"""Accuracy and speed, on generated pages or on a corpus. Run `python -m benchmarks --help`."""
