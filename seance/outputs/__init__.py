"""One small module for each place that news goes. Each escapes text for its own medium."""
