"""Looking at the world, so that `policy` does not have to. Nothing here decides or changes anything but the taint.

gather     the facts about one call: where its paths lead, its schema, its digests (`gather`)
state      what the store knows that bears on the call (`state`)
taint      what a person's clients have read: fingerprints of untrusted text, and known destinations (`taint`)
flow       the call's destinations and links, and which of them nobody has vouched for (`flow`, `links`)
label      a profile's word on one field of a result, such as `trusted` or `secret` (`labelling`)
read-back  looking, from outside the sandbox, at whether a change really happened (`readback`, `files`, `git`)
built-in   a call to a coding agent's own tool, and what its command line would do (`builtin`, `shell`)
sensitive  the sensitive files that a call touches (`sensitive`)
wall       a host or path that the call names, and that its server's sandbox would block (`walls`)
basis      what a verdict rested on apart from the policy, kept so that `replay` can decide again (`basis`)
"""
