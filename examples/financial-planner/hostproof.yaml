# The financial planner. `hostproof demo` starts the four servers on free ports, and sets these variables.
version: 1
name: financial-planner

mcpServers:
  bank: { url: "${PLANNER_BANK_URL}" }

agents:
  market: { url: "${PLANNER_MARKET_URL}" }
  advisor: { url: "${PLANNER_ADVISOR_URL}" }
  broker: { url: "${PLANNER_BROKER_URL}" }

# An Agent Card says neither whether a skill writes nor what it returns, so the config does.
capabilities:
  market/prices:
    effect: read
    outputSchema:
      type: object
      required: [funds, summary]
      properties:
        funds: { type: array }
        summary: { type: string }
  advisor/risk:
    effect: read
    outputSchema:
      type: object
      required: [level, volatility, allocation, summary]
      properties:
        level: { enum: [low, medium, high] }
        volatility: { type: number }
        allocation: { type: array }
        summary: { type: string }
  broker/invest:
    effect: write
    timeout: 30s
    outputSchema:
      type: object
      required: [entry, amount, to, reference, summary]
      properties:
        entry: { type: number }
        amount: { type: number }
        to: { type: string }
        reference: { type: string }
        summary: { type: string }
    # If the broker's answer is lost, the bank's books can prove that the payment was made.
    reconcile:
      call: bank/ledger
      with: { reference: "${{ args.data.reference }}" }
      doneIf: size(output.entries) > 0

playbooks: [playbooks]

policy:
  - name: risk before investing
    call: broker/invest
    precededBy: advisor/risk
  - name: the payee comes from the user or the bank
    call: broker/invest
    origin: { data.to: [user, bank/accounts] }
  - name: at most $50,000 a request
    call: broker/invest
    total: { of: args.data.amount, atMost: 50000 }
  - name: only the broker moves money
    call: bank/transfer
    deny: true
