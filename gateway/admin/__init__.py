"""What an operator does outside a call. Each part is the work behind one or more commands.

onboarding     `init` and `restore`: putting a client's servers behind the gateway, and taking them out again
workbench      `check`, `replay`, `suggest` and `schema`: working on a policy
profile_draft  `profile draft`: a starting profile for a server that has none
hooks          the hook's command for each client, and whether hooks are in force
phone_setup    switching Slack or ntfy on in the policy, and trying it out
doctor         `doctor`: trying each part of the set-up
undo           `undo`: reversing a call, with a new call through the engine
handoff        `handoff`: a page from which someone else can settle a call whose outcome is unknown
"""
