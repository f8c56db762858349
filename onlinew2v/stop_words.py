"""English words that carry grammar rather than meaning, and the tails of contractions.

No phrase begins or ends with one, and the default map leaves them out. Which phrases a model finds
depends on this list, so a change to it changes what a resumed model learns.
"""

_BY_KIND = (
    "a an the this that these those some any no each every all both either neither such other",
    "i me my mine we us our ours you your yours he him his she her hers it its they them their",
    "theirs myself ourselves yourself himself herself itself themselves thou thee thy thine ye",
    "who whom whose which what when where why how there here",
    "am is are was were be been being have has had having do does did hath",
    "will would shall should can could may might must shalt",
    "and or but nor if as because than then so though although while",
    "however thus therefore since until during again another",
    "of in on at to for from by with without into onto upon unto about over under up down out off",
    "through between among against before after not very too also only just more most",
    "s t d m ll re ve don didn doesn isn wasn couldn wouldn",
)
STOP_WORDS = frozenset(word for kind in _BY_KIND for word in kind.split())
