version: 1
mcpServers:
  files: { command: npx, args: [-y, "@modelcontextprotocol/server-filesystem", .] }
playbooks: [playbooks]
