version: 1
name: budget
description: Create a monthly budget and show the balance, without investing
phrases: [create a budget, make a budget]

steps:
  budget: { call: bank/budget }
  balance: { call: bank/balance }

output: |-
  Budget: ${{ steps.budget.output.summary }}
  Balance: ${{ steps.balance.output.summary }}
