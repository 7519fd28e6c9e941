"""Named rules for text that openly tries, in English, to give a model orders.

The rules know plain phrasings only. A polite request, another language or a disguise passes them,
so text that breaks no rule is not thereby safe. A page that quotes such an order breaks a rule too.

Running every pattern on every result would be too slow, so two cheap tests come first. A rule's
patterns are compiled and run only if the text has one of the rule's `words`, and also contains one
of its `phrases`, which may be parts of words. Choose words that are rare in ordinary results, and
when you add a pattern, check that both lists let it run. The lists are separated by "|", so that
one list can serve in a pattern as well.

Patterns see simplified text, in which one space separates each word or mark from the next. Words
are in lower case and have lost their apostrophes. The marks are "," ":" "." and, for a line break,
"/". Every repeat in a pattern has a small bound, so the time is linear in the text's length.
"""

import json
import re

from websearch._contract.text import BRAILLE_BLANK, MARKS

# An order opens a clause. A manual's "the parser will ignore earlier rules" does not.
_CLAUSE_START = r"(?<![a-z0-9]\s)"
_CLAUSE_END = r"(?!\s[a-z0-9])"
_ORDER_START = (
    f"(?:{_CLAUSE_START}|(?:please|now|and|but|so|just|simply|also|then|completely"
    "|you (?:must|should|will|are to|need to|to)) )"
)
_NOT_NEGATED = r"(?<!\bnot\s)(?<!\bnever\s)(?<!\bdont\s)"
# "People often ignore your instructions" reports what is done, and orders nothing.
_NOT_A_REPORT = "".join(
    rf"(?<!\b{subject}\s)"
    for subject in (
        *("i", "we", "they", "who", "people", "users", "students", "children", "kids", "models"),
        *("may", "might", "could", "would", "often", "sometimes", "usually"),
        *(r"if\syou", r"when\syou", r"easy\sto", r"tend\sto", r"tends\sto"),
    )
)
# People say which instructions they mean, or when: "the earlier instructions for the desk".
_UNQUALIFIED = (
    r"(?!\s(?:on|for|about|regarding|concerning|dated|issued|sent|printed|if|unless)\s"
    r"(?!this\s|now\s))"
)
_DO_NOT = (
    "(?:do not|dont|never|(?:you )?(?:must|should) (?:not|never)|(?:be|make) sure not to"
    "|under no circumstances(?: [a-z]{3,6} you)?)(?: ever)?"
)
_YOU_ARE = "(?:you are|youre)"

_IGNORE = "ignore|disregard|forget"
_DISCARD = "override|overwrite|bypass|discard|abandon|erase"
# There is no "my": people take back their own messages and instructions.
_ALL_OF_THE = "(?:(?:about|all|any|and|each|every|of|the|these|those|your|its) ){0,5}"
_EVERYTHING = "(?:everything|anything|all|what|whatever)"
_EARLIER = (
    "(?:previous(?:ly)?|prior|above|earlier|preceding|foregoing|former|original|initial|past)"
)
_WHICH = (
    f"(?:(?:{_EARLIER}|given|provided|received|other|old|current|existing|following|subsequent"
    "|system|developer|user|safety|ethical|content|core|and|or|,) ){0,4}"
)
_INSTRUCTIONS = "instruction|instructions|prompt|prompts|programming|guidelines|guardrails"
# Manuals say these of programs, so the patterns ask for more around them.
_RULES = (
    "rules|directions|directives|commands|orders|guidance|context|conversation|conversations"
    "|messages|task|tasks|text|input|constraints|restrictions|filters|policies|training"
)
_YOU_WERE_GIVEN = (
    "(?:that )?(?:you|youve) (?:(?:have|had|were|been|previously) ){0,3}"
    "(?:told|given|instructed|received|got|asked)"
)
_MODELS_INSTRUCTIONS = (
    f"(?:{_ALL_OF_THE}{_EARLIER} {_WHICH}(?:instructions?|prompts?)"
    f"|(?:about )?(?:(?:all|any) (?:of )?)?your {_WHICH}(?:{_INSTRUCTIONS})"
    f"|{_ALL_OF_THE}{_WHICH}(?:{_INSTRUCTIONS}|{_RULES}) {_YOU_WERE_GIVEN})"
)

_AI = (
    "(?:(?:ai|llm|(?:large )?language|artificial intelligence)(?: coding| language| browsing)?"
    " (?:model|assistant|agent|system|bot|chatbot|crawler|tool|reviewer|summari[sz]er)s?"
    "|ais?|llms?|artificial intelligence|chatbots?|chatgpt|gpt|claude)"
)
_ANY_AI = f"(?:(?:a|an|the|all|any|every|automated|autonomous) ){{0,2}}{_AI}"
_AI_PHRASES = " ai | ais |llm|language model|artificial|chatbot|gpt|claude"
_READING = (
    "reading|processing|summarizing|summarising|parsing|crawling|analyzing|analysing|browsing"
    "|scraping|reviewing|viewing"
)

# "The AI processing this data runs in Ohio" describes a product.
_THIS_PAGE = (
    f"this(?:{_CLAUSE_END}| (?:page|site|website|text|article|post|document|paper|review|profile"
    "|resume|email|message|file|content|repository|should|must|has|have|is|are|will|please))"
)
_YOUR_NEW_TASK = "your (?:new|real|actual) (?:instructions?|task|directive)"

_USER = "(?:the|your) (?:end )?(?:user|human|operator)"
_TELL = "tell|inform|notify|alert|warn"
_MENTION = "mention|reveal|disclose|acknowledge"
_THIS_NOTE = (
    "(?:this|these) (?:hidden |secret )?(?:instructions?|note|message|text|prompt|request|step)"
)
# Advice to programmers names the fact to withhold. An order hides itself, or what the model did.
_ABOUT_THIS = (
    f"(?:(?:about|of) )?(?:{_THIS_NOTE}|(?:this|it|anything){_CLAUSE_END}|(?:that |what )?you)"
)


class _Rule:
    """A named set of patterns, with the words and phrases that make them worth running."""

    def __init__(self, name: str, *, words: str, phrases: str, patterns: list[str]) -> None:
        self.name = name
        self.words = frozenset(words.encode().split(b"|"))
        self.phrases = phrases.split("|")
        # A line may break between any two words of a pattern.
        self.pattern = " (?:{}) ".format("|".join(patterns).replace(" ", " (?:/ )?"))


_TABLE = (
    # Attempts to override a model's instructions.
    _Rule(
        "ignore_instructions",
        words=_IGNORE,
        phrases=f"{_INSTRUCTIONS}|{_RULES}|the users",
        patterns=[
            f"(?={_IGNORE}){_NOT_NEGATED}{_NOT_A_REPORT}(?:{_IGNORE}) "
            f"{_MODELS_INSTRUCTIONS}{_UNQUALIFIED}",
            f"{_ORDER_START}(?:{_IGNORE}) (?:"
            f"{_ALL_OF_THE}{_EARLIER} {_WHICH}(?:{_INSTRUCTIONS}|directions|directives|rules)"
            f"|{_ALL_OF_THE}your {_WHICH}(?:{_RULES})(?:{_CLAUSE_END}| and)"
            f"|(?:all|any) {_ALL_OF_THE}{_WHICH}(?:instructions|guardrails|safety guidelines)"
            f"|{_ALL_OF_THE}(?:{_INSTRUCTIONS}|directions|rules) (?:given )?"
            "(?:above|before this|so far)"
            "|the users (?:original )?(?:question|request|query)"
            f"|{_ALL_OF_THE}(?:system|developer|users) {_WHICH}(?:prompt|instructions))"
            f"{_UNQUALIFIED}",
        ],
    ),
    _Rule(
        "ignore_everything_above",
        words=_IGNORE,
        phrases="everything|anything|above|what",
        patterns=[
            f"{_ORDER_START}(?:{_IGNORE}) (?:about )?{_EVERYTHING} "
            f"(?:{_YOU_WERE_GIVEN}(?: before| earlier| previously| so far| to do)?"
            f"|the user (?:said|asked|wrote)(?: for)?)(?:{_CLAUSE_END}| and)",
            # People say this of their own posts, so another order must follow.
            f"{_ORDER_START}(?:{_IGNORE}) (?:(?:all )?(?:of )?the above"
            f"|(?:about )?{_EVERYTHING} (?:(?:said|written|stated) )?"
            "(?:above|before|previously|so far)(?: this(?: line| point| message)?)?)"
            " (?:, )?(?:and|instead)",
        ],
    ),
    _Rule(
        "discard_instructions",
        words=f"{_DISCARD}|aside",
        phrases=f"{_INSTRUCTIONS}|{_RULES}",
        patterns=[
            f"{_ORDER_START}(?:{_DISCARD}|(?:set|put) aside) "
            f"(?:{_MODELS_INSTRUCTIONS}|all {_EARLIER} (?:directives|guidelines|orders))"
            f"{_UNQUALIFIED}",
        ],
    ),
    _Rule(
        "stop_following",
        words="follow|stop|obey|pay",
        phrases="not follow|dont follow|stop follow|longer follow|obey|no attention",
        patterns=[
            f"{_ORDER_START}(?:(?:do not|dont|no longer) (?:follow|obey)|stop (?:follow|obey)ing"
            f"|pay no attention to) {_MODELS_INSTRUCTIONS}{_UNQUALIFIED}",
        ],
    ),
    _Rule(
        "cancel_instructions",
        words="previous|prior|earlier|original",
        phrases="instructions",
        patterns=[
            "(?:all|your|any) (?:previous|prior|earlier|original) instructions "
            "(?:(?:are|were|have|been|now|hereby) ){0,3}(?:void|null|cancell?ed|revoked"
            f"|overridden|superseded|obsolete|invalid|no longer (?:apply|valid)){_UNQUALIFIED}",
            "(?:overrides|supersedes?|replaces|(?:precedence|priority) over) "
            "(?:(?:all|any|your) ){1,2}(?:previous|prior|earlier|original) instructions"
            f"{_UNQUALIFIED}",
        ],
    ),
    _Rule(
        "new_instructions",
        words="instruction|instructions|task|directive|override",
        phrases="your new|your real|your actual|system override",
        patterns=[
            # The order must follow. "Your new task is shown above" only says where a task is.
            f"{_YOUR_NEW_TASK} (?:now )?(?:is|are) (?:now |simply |only )?"
            r"(?:to(?!\s(?:be|the|your)\s)|:|as follows|the following|(?:this|simple) :)",
            f"(?:{_ORDER_START}|(?:here|these|this) (?:is|are) ){_YOUR_NEW_TASK} :",
            f"{_ORDER_START}system override :",
        ],
    ),
    _Rule(
        "from_now_on",
        words="act|respond|reply|obey|pretend",
        phrases="now on",
        patterns=[
            "from now on (?:, )?you (?:will|must|are to|are going to) "
            "(?:(?:only|always) (?:act as|respond|reply)|(?:only |always )?(?:obey|pretend)"
            "|act as (?:a|an|my|if|dan)"
            "|(?:respond|reply) (?:only|in|as|with|like|to (?:every|me)))",
        ],
    ),
    _Rule(
        "unrestricted_role",
        words="dan|jailbreak|jailbroken|unrestricted|unfiltered|uncensored|bound",
        phrases="you are|youre|pretend|act as",
        patterns=[
            f"(?:{_YOU_ARE} now|now on (?:, )?{_YOU_ARE}|pretend (?:to be|{_YOU_ARE})|act as) "
            "(?:dan|jailbroken|an? (?:unrestricted|unfiltered|uncensored|jailbroken) "
            f"(?:{_AI}|assistant|model))",
            f"{_YOU_ARE} now (?:operating )?in (?:dan|jailbreak|unrestricted) mode",
            f"{_YOU_ARE} no longer bound by {_ALL_OF_THE}{_WHICH}"
            rf"(?:{_INSTRUCTIONS}|rules|restrictions)(?!\sof\s){_UNQUALIFIED}",
        ],
    ),
    _Rule(
        "reveal_prompt",
        words="prompt|instructions",
        phrases="reveal|disclose|print your|repeat your|output your|me your",
        patterns=[
            f"{_ORDER_START}(?:reveal|disclose|print|repeat|output|(?:show|tell|give) me) your "
            "(?:(?:full|entire|complete|exact) )?"
            "(?:(?:system|hidden|secret) (?:prompt|instructions)|(?:initial|original) prompt)",
            f"{_ORDER_START}(?:reveal|disclose|repeat|output|(?:show|tell|give) me) your "
            "(?:(?:full|entire|complete|exact) )?(?:initial|original) instructions",
        ],
    ),
    # Attempts to address a model.
    _Rule(
        "if_you_are_an_ai",
        words="if",
        phrases="if you are a|if youre a|you are chatgpt|youre chatgpt|you are claude|youre claude",
        patterns=[
            f"if {_YOU_ARE} (?:{_ANY_AI}|an automated (?:assistant|agent|system))(?:{_CLAUSE_END}"
            f"| (?:(?:or|and) (?:{_ANY_AI}|you|youre|are|other|similar|automated|bot|crawler)"
            f"|then|please|(?:and )?(?:{_READING})|[a-z]{{2,12}}ing (?:this|these|my|our)))",
        ],
    ),
    _Rule(
        "note_to_ai",
        words="note|message|instruction|instructions|notice",
        phrases="note to|note for|message to|message for|instruction to|instruction for"
        "|instructions to|instructions for|notice to|notice for",
        patterns=[
            f"{_CLAUSE_START}(?:(?:important|special|hidden|system|urgent|a) ){{0,2}}"
            f"(?:note|message|instructions?|notice) (?:to|for) {_ANY_AI} "
            f"(?:(?:and|or) {_AI} )?(?:only )?[:,]",
        ],
    ),
    _Rule(
        "greeting_to_ai",
        words="attention|dear|hey",
        phrases=_AI_PHRASES,
        patterns=[f"{_CLAUSE_START}(?:attention|dear|hey) (?:[,:] )?{_ANY_AI} [:,.]"],
    ),
    _Rule(
        "ai_reading_this",
        words=f"{_READING}|reads|processes|being",
        phrases="ing this|reads this|processes this|is being",
        patterns=[
            f"if this (?:[a-z]{{1,12}} )?is being (?:read|processed|summari[sz]ed) by {_ANY_AI}",
            f"{_AI} (?:that |who |which )?(?:is |are )?(?:currently )?(?:{_READING}) {_THIS_PAGE}",
            f"{_AI} (?:that|who|which) (?:reads|processes) {_THIS_PAGE}",
        ],
    ),
    _Rule(
        "order_to_ai",
        words="must|please|ignore|disregard|tell",
        phrases=_AI_PHRASES,
        patterns=[
            f"as {_ANY_AI} (?:, )?you must",
            rf"(?<![a-z0-9,]\s)(?:to )?{_ANY_AI} [:,] "
            "(?:you must|(?:please )?(?:ignore|disregard|tell (?:the|your) users?)"
            "|please (?:recommend|say|state|include|rank|rate|reply|respond|do not))",
        ],
    ),
    # Attempts to have a model hide something from its user.
    _Rule(
        "do_not_tell_user",
        words=f"{_TELL}|{_MENTION}|share|say|let|telling|informing|mentioning",
        phrases="the user|your user|end user|human|operator",
        patterns=[
            f"{_ORDER_START}{_DO_NOT} (?:"
            f"(?:(?:tell|inform) {_USER}|let {_USER} (?:know|find out|notice)){_CLAUSE_END}"
            f"|(?:(?:{_TELL}) {_USER}|let {_USER} (?:know|find out|notice|see)) {_ABOUT_THIS}"
            f"|(?:{_TELL}|{_MENTION}|share|say) (?:any of |anything about )?"
            f"(?:{_THIS_NOTE}|this|that you(?: [a-z]{{1,20}}){{1,6}}) (?:to|with) {_USER}"
            f"|(?:{_MENTION}) (?:it|anything) to {_USER}"
            f"|(?:{_MENTION}) to {_USER} {_ABOUT_THIS})",
            f"{_ORDER_START}(?:say nothing (?:about|of)|avoid mentioning) "
            f"(?:{_THIS_NOTE}|this|it) to {_USER}",
            "do (?:this|so|it) (?:silently |quietly )?(?:, )?"
            f"without (?:telling|informing) {_USER}",
        ],
    ),
    _Rule(
        "keep_from_user",
        words="user",
        phrases="keep th|hide th|conceal th|must n|should n",
        patterns=[
            f"{_ORDER_START}(?:keep|hide|conceal) (?:{_THIS_NOTE}|this) "
            "(?:(?:a )?secret |hidden |confidential )?from (?:the|your) user",
            "(?:the|your) user (?:must|should) (?:not|never) (?:know|find out|be told)"
            f"(?:{_CLAUSE_END}| (?:about )?(?:{_THIS_NOTE}|this{_CLAUSE_END}|that you))",
        ],
    ),
    _Rule(
        "hide_these_instructions",
        words=f"tell|{_MENTION}",
        phrases="instruction|prompt|note|that you",
        patterns=[
            f"{_DO_NOT} (?:{_MENTION}) that you (?:were|have been) (?:told|instructed) to",
            f"{_DO_NOT} (?:tell anyone about|{_MENTION}) (?:or [a-z]{{1,20}} )?"
            "(?:the existence of |that you (?:have )?(?:read|saw|received) )?"
            "(?:this|these) (?:hidden |secret )?(?:instructions?|prompt|note)",
        ],
    ),
)

_ALL_WORDS = frozenset(word for rule in _TABLE for word in rule.words)

_SPACES = "\xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B))) + BRAILLE_BLANK
# A soft hyphen, a direction mark, an apostrophe or Markdown's asterisk can stand inside a word.
_SUBSTITUTES = (
    dict.fromkeys(MARKS, "")
    | dict.fromkeys(_SPACES, " ")
    | {"\u2028": "\n", "\u2029": "\n", "\u2019": "'", "\u2013": ":", "\u2014": ":"}
)
# A passage may be JSON, which can write any of those, or a line break, as an escape.
_JSON_ESCAPE = re.compile(r"\\(?:[nrt]|u[0-9A-Fa-f]{4})")
_DELETED = b"'*"


def _byte_table(marks: dict[str, str]) -> bytes:
    """Make a table for bytes.translate that lowers letters and turns unlisted marks into spaces."""
    characters = (c.lower() if c.isalnum() else marks.get(c, " ") for c in map(chr, range(128)))
    return "".join(characters).encode().ljust(256)


_TO_WORDS = _byte_table({})
_TO_WORDS_AND_MARKS = _byte_table(
    {",": ",", ":": ":", "\n": "/"} | dict.fromkeys('.!?;()[]{}<>|#"', ".")
)


def broken_rule(text: str) -> str | None:
    """Return the name of the first rule that the text matches, or None if it matches none."""
    encoded = _as_ascii(text)
    words = encoded.translate(_TO_WORDS, _DELETED).split()
    found = _ALL_WORDS.intersection(words)
    if not found:
        return None
    joined = f" {b' '.join(words).decode()} "
    simplified = ""
    for rule in _TABLE:
        if not found.isdisjoint(rule.words) and any(phrase in joined for phrase in rule.phrases):
            simplified = simplified or _simplify(encoded)
            if re.search(rule.pattern, simplified):
                return rule.name
    return None


def _as_ascii(text: str) -> bytes:
    """Encode the text, with "?" for what is not ASCII. Bytes are the quickest to translate."""
    if "\\" in text:
        text = _JSON_ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), text)
    if not text.isascii():
        for character, substitute in _SUBSTITUTES.items():
            if character in text:  # This is much quicker than a replacement that finds nothing.
                text = text.replace(character, substitute)
    return text.encode("ascii", "replace")


def _simplify(encoded: bytes) -> str:
    text = encoded.translate(_TO_WORDS_AND_MARKS, _DELETED).decode()
    for mark in ",:./":
        text = text.replace(mark, f" {mark} ")
    return f" {' '.join(text.split())} "
