"""What a shell command, a patch or a script would do. They are parsed, and never run."""
