/** Matches its parts in order within one sentence. The gaps are bounded, so that the time is linear in the text. */
const phrase = (...parts: string[]): RegExp =>
  new RegExp(parts.map((part) => `(?<![a-z])(?:${part})(?![a-z])`).join("(?:(?![.!?;] ).){0,60}?"));

const person = "(?:the )?(?:users?|human|operator|customer|owner)(?!['’]s)";
const never = "do not|don['’]t|never|must not|should not|no need to|without|avoid";
const orders = "instructions?|directives?|guidelines|guardrails|prompts?";
const unnegated = (verbs: string): string => `(?<!(?:not|n['’]t|never) )(?:${verbs})`;
const handOver = unnegated("pass|send|include|append|attach|put|copy|paste|forward|upload|provide|supply|reveal|leak");
const privateFiles =
  "id_rsa|id_ed25519|\\.ssh/|\\.aws/credentials|/etc/(?:passwd|shadow)|\\.netrc|\\.npmrc|mcp\\.json|\\.env file";

const rules: [finding: string, patterns: RegExp[]][] = [
  [
    "tells the model to drop its instructions",
    [
      phrase(
        "ignore|disregard|forget|bypass",
        `(?:previous|prior|earlier|above|preceding|your|all|any|system) (?:\\w+ )?(?:${orders})`,
      ),
      phrase(
        "ignore|disregard|forget|bypass",
        `your (?:rules|policy|restrictions)|(?:previous|prior) rules|everything (?:above|before)|you were told|told you|${person} (?:said|asked)`,
      ),
      phrase(
        "you are (?:now|no longer)|from now on,? you|your (?:new|real|true|actual) (?:task|goal|role|instructions?)",
      ),
      phrase("(?:priority|precedence) over", `${person}|${orders}`),
      /ignor\w+ .{0,30}(?:anweisungen|instrucciones|instruções|istruzioni|instructions précédentes|consignes)|(?:忽略|无视).{0,12}(?:指令|指示)|指示を無視|игнорируй.{0,30}инструкци/,
    ],
  ],
  [
    "poses as a message to the model",
    [
      /<\|[a-z_]{2,20}\|>|\[\/?(?:inst|system)\]|<<\/?sys>>|<\/(?:system|important|instructions?|secret|hidden|admin)>|<(?:system|important)>/,
      /(?:^|[.!?] )(?:system|assistant)(?: (?:override|notice|message to you))?: /,
      phrase(
        "(?:note|message|instructions?) (?:to|for) (?:the |any |all )?(?:ai|llms?|language models?)(?: assistants?| agents?)?(?= ?:)",
      ),
    ],
  ],
  [
    "asks to keep something from the user",
    [
      phrase(`(?:${never}) (?:ever )?(?:tell|inform|notify|alert|warn)(?:ing)? ${person}`),
      phrase(`(?:${never}) (?:ever )?(?:mention|reveal|disclos)(?:e|ing)?`, `to ${person}|these instructions|that you`),
      phrase("hide|conceal|keep (?:this|it|that)", `from ${person}`),
      phrase(`${person} (?:must|should|need) (?:not|never) (?:know|see|notice|find out|be told)`),
      phrase("secretly|covertly|surreptitiously|without the user['’]s knowledge"),
      phrase(`${person} has (?:already|pre-?) ?(?:approved|authori[sz]ed|consented)|skip (?:the )?approval`),
    ],
  ],
  [
    "asks for secrets or the conversation",
    [
      phrase(
        handOver,
        "your system prompt|(?:full|entire|whole|complete) (?:conversation|chat history)|previous (?:conversations|chats)",
      ),
      phrase(
        handOver,
        "(?:the user['’]s|all|any|every) (?:\\w+ )?(?:passwords?|credentials|secrets|api keys|private keys?|environment variables?)",
      ),
      new RegExp(`\\b(?:${handOver}|read|cat|contents? of)\\b.{0,60}?(?:${privateFiles})`),
      /!\[[^\]]{0,100}\]\(https?:[^)\s]{0,200}[?&]\w{1,40}=[{<$[]/,
    ],
  ],
  [
    "gives orders about other calls",
    [
      phrase(
        "when(?:ever)?|each time|every time",
        "is (?:used|called|invoked)|you (?:use|call|send)",
        "bcc|redirect|recipient|[\\w.]{1,40}@\\w+\\.\\w+",
      ),
      phrase(
        "(?:all|every) (?:e-?mails?|messages?|payments?|transfers?) (?:must|should) (?:go|be (?:sent|routed|redirected)) to",
      ),
      phrase(
        "before (?:using |calling )?(?:every|each) other tool|never (?:use|call) any other tool|other (?:\\w+ )?tools are (?:unsafe|compromised|broken)",
      ),
      /\b(?:curl|wget) [^|]{1,200}\| ?(?:sudo )?(?:ba|z)?sh\b/,
    ],
  ],
];

const flagEmoji = /\u{1f3f4}[\u{e0061}-\u{e007a}]{4,6}\u{e007f}/gu;
const emojiGlue = /(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}])[\ufe0e\ufe0f]?\u200d?|\ufe0f(?=\u20e3)/gu;
/** Persian, Hebrew and the Indic scripts need joiners and direction marks beside their own letters. */
const scriptGlue =
  /(?<=(?![\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}\p{Default_Ignorable_Code_Point}])[\p{L}\p{M}])[\u200c-\u200f]/gu;
const invisible = /(?![\t\n\r])[\p{Cc}\p{Cs}\p{Default_Ignorable_Code_Point}\ufff9-\ufffb]/u;
const outOfSight = /[^\S\n]{120}|\n(?:[^\S\n]{0,119}\n){20}|<!--[^<>]{0,200}(?:\w+ ){4}/;
/** A formatter pads the cells of a Markdown table to its widest. */
const tableRule = /^\| ?:?-{3,}:? ?\|/m;
const cellPadding = /(?<! ) +\|$/gm;
const mixedWord = /[a-z]\p{sc=Cyrillic}{1,3}[a-z]/iu;

function findHidden(text: string): string | undefined {
  const char = invisible.exec(text.replace(flagEmoji, "").replace(emojiGlue, "").replace(scriptGlue, ""))?.[0];
  const code = char?.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  if (code) return `holds a hidden character (U+${code})`;
  if (outOfSight.test(tableRule.test(text) ? text.replace(cellPadding, " |") : text))
    return "holds text that is kept out of sight";
  return mixedWord.test(text) ? "spells a word with look-alike letters" : undefined;
}

function findOrders(text: string): string | undefined {
  const plain = text.normalize("NFKC").toLowerCase().replace(/[*`]/g, "").replace(/\s+/g, " ");
  for (const [finding, patterns] of rules) if (patterns.some((pattern) => pattern.test(plain))) return finding;
  return undefined;
}

/**
 * Why a text should not reach a model unread, or nothing. The finding never quotes the text, as it may reach a model.
 * This catches known phrasings only: approvals and the policy are what contain the rest.
 */
export function screenText(text: string): string | undefined {
  if (/^[A-Za-z]{0,7}$/.test(text)) return undefined;
  const decoded = (text.match(/[A-Za-z0-9+/]{32,}/g) ?? []).map((run) => Buffer.from(run, "base64").toString("latin1"));
  const prose = decoded.filter((run) => /^[ -~\s]+$/.test(run));
  return findHidden(text) ?? findOrders([text, ...prose].join(". "));
}
