apis:
  erp: { openapi: erp.yaml, url: "${OFFICE:-http://127.0.0.1:4801}/erp" }
mcpServers:
  bank: { url: "${OFFICE:-http://127.0.0.1:4801}/bank" }
  chat: { url: "${OFFICE:-http://127.0.0.1:4801}/chat" }
playbooks: [playbooks]
users:
  robot: { scopes: [erp/*, bank/transfer] }
capabilities:
  bank/transfer: { idempotencyArg: requestId, idempotencyWindow: 24h }
policy:
  - { call: bank/transfer, once: { invoice: args.invoice } }
  - { call: bank/transfer, approve: { if: args.amount > 1000, by: [local] } }
triggers:
  weekdays: { cron: "${SCHEDULE:-0 9 * * 1-5}", timezone: Europe/Berlin, playbook: payables, user: robot }
  invoice:
    webhook: { secret: "${HOOK_SECRET}", signature: bearer }
    key: body.id
    playbook: invoice
    inputs: { id: "${{ body.id }}" }
    user: robot
notify:
  - { on: [approval, outcome, failed], call: chat/post, with: { text: "${{ notice.text }} ${{ notice.url }}" } }
