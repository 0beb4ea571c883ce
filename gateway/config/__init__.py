"""Turning the policy file, and the environment that it is read in, into an unchanging snapshot.

environment  a client's variables and launch folder, passed in explicitly (`environment`)
workspace    the launch folder, if the policy's `workspaces` list it; `$workspace` in a path stands for it
snapshot     one reading of the policy, its profiles and any managed policy (`snapshot`, with the keys in `schema`)
settings     the keys of each block (`server_settings`, `approval_settings`, `serve_settings`)
watcher      gives the current snapshot, and reads the files again when they change (`watcher`)
managed      a system-wide policy that a user's own can only tighten (`managed`)
boundary     the files that a server may reach, less those that carry Holdgate's own authority (`authority`)

The built-in profiles are the YAML files in `profiles/`.
"""
