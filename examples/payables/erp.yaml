openapi: 3.1.0
info: { title: Example ERP, version: "1" }
paths:
  /invoices:
    get:
      operationId: listOpenInvoices
      summary: One page of the invoices that are still to be paid.
      parameters: [{ name: cursor, in: query, schema: { type: string } }]
      responses:
        "200":
          description: The page. `next` is the cursor of the one after it.
          content:
            application/json:
              schema:
                type: object
                properties:
                  items: { type: array, items: { $ref: "#/components/schemas/Invoice" } }
                  next: { type: [string, "null"] }
  /invoices/{id}:
    get:
      operationId: getInvoice
      summary: One invoice.
      parameters: [{ name: id, in: path, required: true, schema: { type: string } }]
      responses:
        "200":
          description: The invoice.
          content: { application/json: { schema: { $ref: "#/components/schemas/Invoice" } } }
  /invoices/{id}/payment/{payment}:
    put:
      operationId: markPaid
      summary: Records the bank's payment of an invoice.
      parameters:
        - { name: id, in: path, required: true, schema: { type: string } }
        - { name: payment, in: path, required: true, schema: { type: string } }
      responses:
        "200": { description: It is marked. }
        "423": { description: Someone has the invoice open for editing. }
components:
  schemas:
    Invoice:
      type: object
      properties:
        id: { type: string }
        vendor: { type: string }
        iban: { type: string }
        amount: { type: number }
        status: { enum: [open, paid] }
