"""Trust markers: telling the model which text came from a server, and keeping the markers out of files."""
