"""The synthesiser, which turns labels into rules."""
