"""The rule language: how it prints, is stored and runs."""
