"""The words that every other package uses, as value types. Nothing here does I/O or reads a clock.

call       one request to run a tool, read a resource or get a prompt (`values`)
principal  who makes a call: a person, their AI client, the policy file and the workspace (`values`)
effect     a kind of thing that a call does, such as `read`, `write` or `pay` (`values`)
verdict    what the policy says of a call, from `allow` to `deny` (`values`)
state      how far a call has come, such as `attempted`; `states` has the table of every allowed change
record     a call as it is stored; an attempt is the extra record of a sent call that may change something (`records`)
outcome    what came back after a call was sent (`outcomes`)
hold       a call that waits for a person, who is shown its card (`approvals`)
grant      a person's approval of similar calls, for a limited time or always (`approvals`)
diff       the lines that a change removes and adds; `diffs` marks the changed words in them
"""
