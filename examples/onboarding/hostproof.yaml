mcpServers:
  hr: { command: node, args: [company.mjs, hr] }
  it: { command: node, args: [company.mjs, it] }
playbooks: [playbooks]
