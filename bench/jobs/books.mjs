// What every engine's job calls: an ERP and a bank in the same process, so that only the engine is measured.
export const lanes = 16;
const pageSize = 500;

export function openBooks(count) {
  const [paid, marked] = [new Map(), new Set()];
  const invoiceAt = (at) => ({ id: `INV-${at}`, vendor: `V-${at % 97}`, amount: 10 + (at % 900) });
  return {
    async list({ cursor = 0 }) {
      const end = Math.min(count, cursor + pageSize);
      const items = Array.from({ length: end - cursor }, (_, at) => invoiceAt(cursor + at));
      return { items, next: end < count ? end : null };
    },
    getVendor: async ({ id }) => ({ iban: `XX00-${id}` }),
    async transfer({ invoice }) {
      paid.set(invoice, (paid.get(invoice) ?? 0) + 1);
      return { payment: `PAY-${invoice}` };
    },
    markPaid: async ({ id }) => ({ marked: marked.add(id).size }),
    check() {
      if (paid.size !== count || marked.size !== count || [...paid.values()].some((times) => times !== 1))
        throw new Error(
          `Of ${count} invoices, ${paid.size} were paid and ${marked.size} marked, or one was paid twice.`,
        );
    },
  };
}
