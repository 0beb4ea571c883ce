"""Where people come in: their decisions from every channel, who may make them, and what they are told of."""
