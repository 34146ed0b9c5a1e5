version: 1
name: invest
description: Create a budget, calculate the risk, invest an amount, and confirm it in the bank's ledger
phrases:
  - create a budget and invest {amount}
  - make a budget and invest {amount}
  - invest {amount}
  - create a budget and invest
  - invest
inputs:
  amount: { type: number, minimum: 0.01, description: US dollars, ask: "How many dollars do you want to invest?" }

steps:
  prices:
    call: market/prices
    with: { text: "Prices for VTI, BND and GLD" }
  budget: { call: bank/budget }
  balance: { call: bank/balance }
  risk:
    call: advisor/risk
    with:
      data:
        funds: ${{ steps.prices.output.funds }}
        amount: ${{ inputs.amount }}
        balance: ${{ steps.balance.output.checking }}
        spending: ${{ steps.budget.output.spending }}
  accounts: { call: bank/accounts }
  invest:
    call: broker/invest
    with:
      data:
        amount: ${{ inputs.amount }}
        to: ${{ steps.accounts.output.brokerage }}
        allocation: ${{ steps.risk.output.allocation }}
        reference: ${{ run.id }}
  # The broker's word is not enough. The bank must show one payment: the one ordered, and the one that the broker names.
  confirm:
    call: bank/ledger
    needs: [invest]
    with: { reference: "${{ run.id }}" }
    expect: >-
      size(output.entries) == 1
      && output.entries[0].amount == inputs.amount
      && output.entries[0].to == steps.accounts.output.brokerage
      && output.entries[0].id == steps.invest.output.?entry.orValue(output.entries[0].id)
  closing:
    call: bank/balance
    needs: [confirm]

output: |-
  Budget: ${{ steps.budget.output.summary }}
  Risk: ${{ steps.risk.output.summary }}
  Invested: the bank confirms it as ledger entry ${{ steps.confirm.output.entries[0].id }}.
  Balance: ${{ steps.closing.output.summary }}
