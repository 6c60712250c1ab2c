"""The demo: scripted agents, through the real wrappers, monitors and service, against a stand-in for Séance."""
