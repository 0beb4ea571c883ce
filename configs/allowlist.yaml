# A security team's allowlist: every definition is reviewed, and only what is named here can run.
version: 1
default: deny

servers:
  time:
    command: [uvx, mcp-server-time]
    pins: review
    features: [tools]
  wiki:
    command: [wiki-mcp, --data, ~/wiki]
    profile: profiles/wiki.yaml
    pins: review
    sandbox:
      write: [~/wiki]

rules:
  - id: clock
    tools: [time/get_current_time, time/convert_time]
    verdict: allow
  - id: small-searches
    tools: [wiki/search]
    when: {limit: {min: 51}}
    verdict: advise
    advice: Large searches are slow. Narrow the query first.
  - id: only-drafts-can-be-deleted
    tools: [wiki/delete_page]
    unless: {title: {glob: "Draft: *"}}
    verdict: deny

approvals:
  expire: 8h
  valid: 15m
