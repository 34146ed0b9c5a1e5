description: Pays one invoice, if it is open, and marks it paid.
inputs:
  id: { type: string }
steps:
  invoice: { call: erp/getInvoice, with: { id: "${{ inputs.id }}" } }
  pay:
    call: bank/transfer
    if: steps.invoice.output.status == 'open'
    with:
      invoice: ${{ steps.invoice.output.id }}
      to: ${{ steps.invoice.output.iban }}
      amount: ${{ steps.invoice.output.amount }}
  mark: { call: erp/markPaid, with: { id: "${{ inputs.id }}", payment: "${{ steps.pay.output.payment }}" } }
