"""Is this page broken, and which nodes hold the fields now? Healing makes labels, never rules."""
