description: Pays every open invoice.
steps:
  open:
    call: erp/listOpenInvoices
    pages: { items: output.items, next: { cursor: output.next } }
  settle: { each: steps.open.output, label: item.id, concurrency: 4, playbook: invoice, with: { id: "${{ item.id }}" } }
