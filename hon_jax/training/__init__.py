"""The one loop, and what runs it: stages, restarts, growth, cores and devices."""
