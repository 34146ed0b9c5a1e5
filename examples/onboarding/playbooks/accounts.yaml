description: Gives an employee a mailbox, and waits until it works.
inputs:
  employee: { type: string }
steps:
  mailbox:
    call: it/createMailbox
    with: { employee: "${{ inputs.employee }}" }
    undo: { call: it/deleteMailbox, with: { email: "${{ output.email }}" } }
  ready:
    call: it/getMailbox
    with: { email: "${{ steps.mailbox.output.email }}" }
    until: output.status == 'ready'
    every: 2s
    timeout: 1m
output: { email: "${{ steps.ready.output.email }}" }
