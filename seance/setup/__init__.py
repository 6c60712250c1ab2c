"""Getting set up: install, doctor and the demo."""
