description: Takes a new employee from their record to their first day.
inputs:
  name: { type: string }
  notice: { type: string, default: 2d, description: How long from signing to the first day. }
steps:
  record:
    call: hr/createEmployee
    with: { name: "${{ inputs.name }}" }
    undo: { call: hr/deleteEmployee, with: { id: "${{ output.id }}" } }
  accounts:
    playbook: accounts
    with: { employee: "${{ steps.record.output.id }}" }
  contract:
    call: hr/sendContract
    with: { id: "${{ steps.record.output.id }}", email: "${{ steps.accounts.output.email }}" }
  reply:
    call: host/event
    needs: [contract]
    with: { name: contract, key: "${{ steps.record.output.id }}" }
    timeout: 7d
  signed:
    call: host/value
    needs: [reply]
    expect: steps.reply.output.signed
  pause:
    call: host/sleep
    needs: [signed]
    with: { for: "${{ inputs.notice }}" }
  welcome:
    call: hr/sendWelcome
    needs: [pause]
    with: { id: "${{ steps.record.output.id }}" }
