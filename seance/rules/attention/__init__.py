"""How much attention an alert deserves, and why. Where the log cannot tell, nothing is demoted."""
