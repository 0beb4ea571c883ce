"""What a person's clients have read, as far as it bears on where data may go. `judging/flows.py` does the judging.

links           the links in a text
fingerprints    what is kept of a text in place of the text
reading         what one reply teaches, by its profile's labels
memory          keeping that, for every process, bounded and expiring
"""
