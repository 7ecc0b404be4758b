"""Recognises the wordings, in English and Chinese, that show what kind of message this is, whatever its subject."""

import re


def _cue(*patterns: str) -> re.Pattern[str]:
    """Compile a pattern that matches any of these, in any case. An apostrophe may be straight, curly or left out."""
    alternatives = "|".join(f"(?:{pattern})" for pattern in patterns)
    return re.compile(alternatives.replace("'", "['’]?"), re.IGNORECASE)


HAN = re.compile("[\u3400-\u9fff]")
KANA = re.compile("[\u3040-\u30ff]")  # Japanese has Chinese characters too, and kana tell it apart.

# This clause says what the message is not about, and more follows: "I don't want to cancel, ...".
NOT_WANTED = _cue(
    r"\b(?:i|we)(?: (?:don't|do not) (?:want|need)|(?:'m| am|'re| are) not (?:asking|looking|trying))\b"
    r"[^,.;!?]{1,80}[,.;] *(?=\w)",
    "我?不是?[想要][^，。]{1,30}[，。](?=.)",
)
# The customer asks what the engine is: "Are you a bot?", "What can you do?".
WHAT_ARE_YOU = _cue(
    r"\b(?:are (?:you|u)|is this|am i (?:talking|speaking|chatting) (?:to|with)) (?:an? )?(?:(?:real|actual|live) )?"
    r"(?:(?:chat ?|ro)?bot|ai|human|person|machine|real|automated|chatgpt)\b(?: or [\w ]{1,20})?(?= *(?:$|[.,!?]))",
    r"\b(?:who|what) (?:are you|am i (?:talking|speaking) (?:to|with)|can you (?:do|help(?: me)? with))\W*$",
    r"你是谁|你是(?:不是)?(?:机器人|真人|人工|AI)(?:还是\w{1,4})?吗?|你能做什么",
)

# These three match the polite parts of a message: "Hi there", "Thanks a lot", "OK, that worked".
GREETING = _cue(
    r"\b(?:hello|hi|hiya|hey|howdy|greetings|good (?:morning|afternoon|evening|day))\b(?: (?:there|team|all)\b)?",
    r"\bhow are you(?: doing| today)?(?= *(?:$|[.,!?]))",
    "[你您]好|早上好|下午好|晚上好|在吗|嗨",
)
THANKS = _cue(
    r"\b(?:many )?(?:thanks?|thx|ty|cheers)\b(?: you)?(?: (?:so|very) much| a lot)?(?: for (?:your|the) \w+)?",
    r"(?:非常|太)?(?:谢谢|感谢|多谢)[你您了啦]?",
)
CLOSING = _cue(
    r"\b(?:ok(?:ay)?|alright|great|perfect|cool|fine|brilliant|awesome|got it|i see|understood|never ?mind"
    r"|(?:good)?bye|that's (?:all|it)|that is all|makes sense"
    r"|(?:that|it|this) (?:work(?:s|ed)|help(?:s|ed)|(?:did|fixed|solved) it)"
    r"|(?:very )?helpful|all good|have a (?:nice|good|great) \w+)\b",
    "好的|明白了?|知道了|没事了|算了|再见|解决了|可以了",
)
# The whole message asks for help, and does not say with what: "I have a question".
ASKS_FOR_HELP = _cue(
    r"^\W*(?:(?:can|could) (?:you|someone) |i need (?:some )?|please )?help(?: me)?(?: please)?\W*$",
    r"^\W*(?:i have|i've got|can i ask) a (?:quick )?(?:question|problem)\W*$",
    r"^\W*(?:我有个问题|帮帮我|请问)\W*$",
)
# The whole message is a yes, or a no.
YES = _cue(
    r"^\W*(?:yes|yeah|yep|y|sure|ok(?:ay)?|please|go ahead|是的?|好的?|要|需要|可以|对|嗯)"
    r"(?:\W+(?:please|do|thanks))*\W*$"
)
NO = _cue(r"^\W*(?:no|nope|nah|n|不用了?|不要|不需要|不是|不|没有了?)(?:\W+(?:thanks|thank you|谢谢))?\W*$")
# The message takes back what was just asked for: "No, don't!", "Wait", "Cancel that".
TAKES_BACK = _cue(
    r"^\W*(?:(?:actually|sorry|please)\W+)?"
    r"(?:no|wait|stop|hold on|never ?mind|don't|do not|(?:cancel|leave) (?:it|that))\b",
    r"^\W*(?:不要|不用|别|等等|等一下|算了)",
)
# This clause says what is not to be done: "Please don't", "I do not want", "not that one".
REFUSES = _cue(
    r"^\W*(?:(?:and|but|no|please)\W+)*(?:don't|do not|never|not)\b",
    r"\b(?:i|we) (?:don't|do not|no longer) (?:want|need)\b",
    "不要|不用|不想|别(?![的人])",
)
# These words may come before a request, and add nothing to it: "Yes, refund it", "Actually, cancel it".
LEAD_IN = _cue(r"^\W*(?:(?:yes|no|ok(?:ay)?|actually|sorry|then|so)\W+)+")
# The last reply was of no use: "That didn't help", "I already tried that".
NO_HELP = _cue(
    r"^\W*(?:no\W+|but |sorry\W+)?(?:(?:that|this|it) )?(?:still )?(?:(?:did|does|is)(?:n't| not)|not) "
    r"(?:help(?:ful|ing)?|work(?:ing)?|it|answer my question|what i (?:asked|meant))(?: (?:me|either|at all))?\W*$",
    r"\b(?:already (?:tried|did|done) (?:all )?(?:that|this|it|those|both)"
    r"|tried (?:all )?(?:that|those|both)\b(?= *(?:$|[.,!]|already|and|but)))",
    r"^\W*(?:还是)?(?:不行|没用|不管用|没解决)\W*$|试过了",
)
# The customer cannot give the value that was asked for: "I don't remember".
DONT_KNOW = _cue(
    r"\b(?:don't|do not|can't|cannot) (?:know|have|remember|find)|no idea|not sure|forgot", "不知道|不记得|忘了"
)

# The text has a question mark, or is worded as a question.
QUESTION = _cue(
    r"[?？]|^\W*(?:(?:and|also|so|but)\W+)?(?:how|what|when|where|why|which|who|can|could|do|does|is|are|will)\b",
    "怎么|如何|什么|多少|多久|哪|吗|是不是",
)
# It asks for a way of doing something, or for a rule. The articles know those, and the records do not.
HOW_TO = _cue(
    r"\bhow (?:do|does|can|could|would|should|to|long)\b|\bwhere (?:do|can|should|to)\b|\bwhat (?:happens|if)\b",
    r"\b(?:can|could|may|should) (?:i|we) (?!see|have|get|check|view)|\bis it possible\b|\bis there a way\b",
    r"\b(?:polic(?:y|ies)|rules?|allowed)\b|\b(?:will|would) (?:i|we)\b",
    r"(?<!check )(?<!see )(?<!know )(?<!me )\bif (?:i|we|my|our)\b",
    "怎么(?!样|回事)|如何|怎样|能不能|可以.{1,12}吗|政策|规定|如果|在哪里?[下改设]",
)
# It asks to see something: "Show me", "Can you check".
SHOW = _cue(
    r"\b(?:show|list|look up|pull up|check|track|see|view|status of|(?:send|give|remind) me)\b", "查|看看|看一下|列出"
)
# It is about what is so for this customer, or just now: "Was I charged?", "Where is my order?".
OWN_RECORDS = _cue(
    r"\b(?:was|were|am|are|did|have) (?:i|we)\b|\bdo (?:i|we) (?:have|owe|pay)\b",
    r"\b(?:what|when|where|which|who|why|how (?:much|many))"
    r"(?:'s|(?: \w+){0,2} (?:is|are|was|were|does|did|will|has)) (?:my|our)\b",
    r"(?:^|[.,!?] )(?:is|are|was|has|have|did) (?:my|our)\b",
    r"\b(?:i|we)(?: was| were| got|'ve been| have been) \w+ed\b|\byou(?:'ve| have)? \w+ed (?:me|us|my|our)\b",
    r"\b(?:what|which) \w+ (?:i'm|i am|we're|we are|(?:i|we) have)\b",
    "我们?的|了我|我们?.{0,2}(?:现在|目前|被|有|上个?月|这个?月)",
)
# It speaks of something that is the customer's own.
THEIRS = _cue(r"\b(?:my|our)\b", "我")
# It asks for something to be done: "Please", "Can you", "I'd like".
REQUEST = _cue(
    r"\b(?:please|pls|kindly|(?:can|could|would|will) you|(?:i|we) (?:want|need|would like|demand)|(?:i|we)'d like"
    r"|go ahead|(?:can|could) (?:i|we) (?:get|have)|give me)\b",
    "帮我|给我|我要|我想|麻烦|请(?!问)",
)
# It asks about something, and not for it: "When is the refund paid?".
ASKS_ABOUT = _cue(r"\b(?:how|when|why|what|where|whether)\b", "什么|多久|怎么|几天|多少")

# It makes sense only after the message before it: "What about May?", "And for teams?".
GOES_ON = _cue(r"^\W*(?:(?:and|but|so|ok)\W+)?(?:what|how) about\b|^\W*and (?:for|in|on|the|with)\b", r"呢\W*$")
# It has a pronoun, which may stand for something in an earlier message.
REFERS_BACK = _cue(r"\b(?:it|its|that|this|them|those|they|one)\b", "它|这个|那个")
# It is a question whose subject is a pronoun: "How long does it take?".
ASKS_ABOUT_IT = _cue(
    r"^\W*(?:(?:and|so|but) )?(?:(?:how|what|when|where|why)(?: \w+)? )?(?:is|are|does|do|will|can) (?:it|they|that)\b"
)
# These words come just before the customer's own address: "I'm", "My e-mail is".
SELF_INTRODUCTION = _cue(
    r"\b(?:(?:my|our|the) )?(?:account(?:'s)? )?(?:e-?mail(?: address)?|account|login)(?: is|:)\s*$",
    r"\b(?:i'm|i am|this is|it's|it is)\s*$",
    r"(?:我是|(?:我的)?(?:邮箱|账号)(?:地址)?[是为:：]?)\s*$",
)
