"""A shell command, parsed once into the simple commands that it runs and the files that it changes."""
