/** What a function throws to say that it did nothing. After any other throw, a write may have happened. */
export class Refused extends Error {
  override name = "Refused";
}
