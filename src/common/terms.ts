const stopWords = new Set(
  `a about all also an and any are as at be by can could do does each for from has have how i if in into is it its me my
  of on or our please should so some than that the their them then there these they this to us want was we what when
  which will with would you your`.split(/\s+/),
);

/** Splits `camelCase`, `HTTPServer`, `snake_case` and prose alike. Scripts without spaces go by character. */
const words = (text: string): string[] =>
  text
    .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?=\p{sc=Han})|(?<=\p{sc=Han})/gu, " ")
    .toLowerCase()
    .split(/[^\p{L}\p{M}\p{N}]+/u);

/** Only has to give the forms of one word the same stem. */
function stem(word: string): string {
  if (word === "people") return "person";
  if (word.length < 4 || word === "news") return word;
  return word
    .replace(/ie[sd]$/, "y")
    .replace(/ie$/, "y")
    .replace(/(?<![su])s$/, "")
    .replace(/(?<=.{3})(?:ing|ed|e)$/, "")
    .replace(/(?<=.{2})([^aeiou])\1$/, "$1");
}

/** The stems of the words that tell texts apart. */
export const termsOf = (text: string): string[] =>
  words(text)
    .filter((word) => word !== "" && !stopWords.has(word))
    .map(stem);
