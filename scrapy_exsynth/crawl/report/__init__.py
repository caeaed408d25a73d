"""One self-contained HTML file that shows what the rules read."""
