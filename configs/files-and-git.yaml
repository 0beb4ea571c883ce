# One folder to read, a folder of notes to write, and git in whichever project the client was started in.
version: 1
preset: strict # reads run freely; whatever has an effect waits for you
workspaces: ["~/src/*"]

servers:
  files:
    command: [npx, -y, "@modelcontextprotocol/server-filesystem", ~/files]
    profile: filesystem
    sandbox:
      read: [~/files]
      write: [~/files/notes, ~/files/drafts]
      hide: [~/files/private]
  git:
    command: [uvx, mcp-server-git]
    profile: git
    sandbox:
      write: [$workspace]

rules:
  - id: notes-need-no-approval
    tools: [files/write_file, files/edit_file]
    when: {path: {under: ~/files/notes}}
    verdict: notify
  - id: no-keys
    tools: ["files/*"]
    when: {$path: {glob: "**/*.{pem,key}"}}
    verdict: deny
    reason: Private keys stay on this machine.
