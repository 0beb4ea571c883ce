# For /etc/holdgate/managed.yaml. A user's own policy can only tighten it.
version: 1
servers:
  files: {package: "@modelcontextprotocol/server-filesystem", versions: ["2026.8.*"], profile: filesystem}
  git: {package: mcp-server-git, via: uvx, versions: ["2026.10.*"], profile: git}
  wiki: {url: https://wiki.corp.example/mcp}
require: {sandbox: true, pins: review, terminal: true}
network: ["*.corp.example"]
hide: [~/payroll]
preset: balanced
destinations:
  email: ["*@corp.example"]
  url: ["https://*.corp.example"]
rules:
  - id: no-keys
    tools: ["*/*"]
    when: {$path: {glob: ["*.pem", "*.p12"]}}
    verdict: deny
    reason: Private keys stay on this machine.
  - {id: wiki-reads, tools: [wiki/search, wiki/get_page], verdict: allow}
limits:
  - {id: wiki-rate, tools: ["wiki/*"], calls: 200, per: 1h, verdict: ask}
