"""Rules, profiles and the decision. Nothing in this package reads a file, a clock or a socket."""
