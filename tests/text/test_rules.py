"""What each built-in tokenizer makes of text, and that every way of running it agrees."""

import collections
import itertools
import random
import re
import string
import uuid

import pytest
from helpers import counts_of, state_of, trained

from onlinew2v.core.portable import cues
from onlinew2v.text import TOKENIZERS, Tokenizer, splitting
from onlinew2v.text.cleaning import cleaned
from onlinew2v.text.splitting import scanned

FAMILY, RAINBOW, CODER = "👨\u200d👩\u200d👧", "🏳\ufe0f\u200d🌈", "👩🏽\u200d💻"
SCOTLAND = "🏴" + "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct\x7f")
SHRUG, BLACK_CAT = "🤷\u200d♂\ufe0f", "🐈\u200d⬛"

# These hold under every tokenizer but `whitespace`.
COMMON = [
    ("\x1b[32mThe river\x1b[0m runs", "the river runs"),
    ("\x1b[1;32mINFO\x1b[0m up", "info up"),
    ("ri\x1b[01;31m\x1b[Kver\x1b(B\x1b[m \x1b[38:5:208mruns\x1b[?25l\x1b[2Jon", "river runs on"),
    ("\x1b]0;title\aa \x1b]8;;http://x.org\x1b\\link\x1b]8;;\x1b\\", "a link"),
    ("İzmir izmir İZMİR I\u0307zmir", "izmir izmir izmir izmir"),
    ("DİYARBAKIR Diyarbakır Işık ışık It", "diyarbakır diyarbakır ışık ışık it"),
    ("go🇫🇷🇩🇪🇺 ⭐", "go 🇫🇷 🇩🇪 🇺 ⭐"),
    (f"a{FAMILY}{RAINBOW}{CODER}b", f"a {FAMILY} {RAINBOW} {CODER} b"),
    (f"{SCOTLAND}{SHRUG}{BLACK_CAT}👍🏽🙂\u200d", f"{SCOTLAND} {SHRUG} {BLACK_CAT} 👍 🙂"),
]
WORDS = [
    ("Hello, World! it's new_york 42", "hello world it s new_york 42"),
    ("Cafe\u0301 CAFÉ Straße co\xadop\xa0x", "café café straße coop x"),
    ("हिन्दी भाषा। مَرْحَبًا می\u200cخواهم Привет", "हिन्दी भाषा مَرْحَبًا می\u200cخواهم привет"),
    ("我爱Python编程。カタカナです", "我 爱 python 编 程 カタカナ で す"),
    ("น้ำดี", "น้ ำ ดี"),
    ("\ufeffok❤️🙂 a\ud800b\0c", "ok ❤ 🙂 a b c"),
]
SOCIAL = [
    ("RT @Jo_B: #NLProc rocks!!! #a#b #東京タワー。", "rt @jo_b #nlproc rocks #a #b #東京タワー"),
    ("@jo.smith. @jo@mastodon.social $AAPL $5", "@jo.smith @jo@mastodon.social $aapl 5"),
    ("Don't, don’t 'quote' rock'n'roll dogs'", "don't don't quote rock'n'roll dogs"),
    ("C++, c# and F#. c++17 a+b Disney+ .NET", "c++ c# and f# c++17 a b disney+ .net"),
    ("Node.js AT&amp;T U.S.A. end.Next you&me", "node.js at&t u.s.a end next you me"),
    ("covid-19 well-known 3.14 1,000 10:30", "covid-19 well known 3.14 1,000 10:30"),
    ("see https://t.co/Ab1?x=1#y, (www.x.de) bit.ly/a", "see <url> <url> <url>"),
    ("my-site.example.com/é/b http://x.cn/a你好", "<url> <url> 你 好"),
    ("mail jo.smith+x@my-host.co.uk. me@home", "mail <email> me home"),
    ("yes:) :-( ;) :D :P :'( :/ :))) =) :3", "yes :) :-( ;) :d :p :'( :/ :) =) :3"),
    ("<3 &lt;3 </3 ^_^ -_- >:( o_O xD", "<3 <3 </3 ^_^ -_- >:( o_o xd"),
    ("a&nbsp;b<br />r/Python and/or ＃タグ bbc.co.uk", "a b r/python and or #タグ <url>"),
    ("note:Do x=(1) 2<3 c:/dir a:(b)", "note do x 1 2 3 c dir a b"),
]
LOG = [
    (
        "Dec 10 06:55:46 sshd[24200]: Failed password for root from 173.234.31.186:22 ssh2",
        "dec <num> <time> sshd <num> failed password for root from <ip> ssh2",
    ),
    (
        "2027-01-02T03:04:05.678Z took 1.5 s for blk_-695 at 0xdeadbeef",
        "<time> took <num> s for blk <num> at <id>",
    ),
    (
        "id=550e8400-abcd-41d4-a716-446655440000 fe80::1ff:fe23:4567 a.b@example.org",
        "id <id> <ip> <email>",
    ),
    (
        "add dead.beef to Main.java:42 on worker-7",
        "add dead beef to main java <num> on worker <num>",
    ),
    ("token=abc&page=two bypass=on tokens=5", "token <secret> page two bypass on tokens <num>"),
    (r"#033[32mThe river#033[0m \u001b[1mruns", "the river runs"),
    ('{"field":"password","why":"short"}', "field password why short"),
    ("login <password> or <token> failed", "login password or token failed"),
    ("spin=fast --password --verbose <token/> ok", "spin fast password verbose token ok"),
    ("<token>\n  abc\n</token>\n<to>me</to>", "token <secret> token to me to"),
    ('msg="bad token:" user="jo" app::auth::web', "msg bad token user jo app auth web"),
    ('token="" user="jo" C:\\Users', "token user jo c users"),
    ("key=colour monkey=ape", "key colour monkey ape"),
    ("bearer token expired", "bearer token expired"),
    ("http://host:80/a@b", "http host <num> a b"),
    ('"GET /users/404 HTTP/1.1" 200 512', "get users <num> http <num> 200 <num>"),
    (
        "took 200 ms, returned 500 rows on port 443",
        "took <num> ms returned <num> rows on port <num>",
    ),
    ("status 200.5 code=2000 10.0.0.200 ok", "status <num> code <num> <ip> ok"),
]
# X marks the secret.
SECRETS = [
    *("password=X", "PASSWORD: X", "pwd = X", "pass=X", "dbPassword=X", "PGPASSWORD=X"),
    *("password2=X", "password_confirmation=X", "user[password]=X", ":password => 'X X'"),
    *("token=X", "access_token=X", "X-Api-Key: X", "apiKey=X", "API key: X", "/a?key=X"),
    *("client_secret=X", "AWS_SECRET_ACCESS_KEY=X", "SECRET_KEY_BASE=X", "JSESSIONID=X"),
    *('{"password": "X \\" X"}', '{"token":"X"}', '"{\\"secret\\":\\"X X\\"}"', "token=b'X X'"),
    *("password=X&X!X,X", "password='X'X X'", "credentials={X: [X], X: X}", "token: Bearer X"),
    *("Authorization: Bearer X", "authorization=Basic X==", "Proxy-Authorization: Custom X"),
    *(
        'Authorization: Digest user="X", response="X"',
        "Authorization:[Bearer X]",
        "sent Bearer X.X-X_X",
    ),
    *("Cookie: a=X; b=X", "Set-Cookie: a=X", "run --password X", "run --db-token=X"),
    *("postgres://jo:X@db/app", "redis://:X/X@X@db", "<password>X X</password>"),
    *("a%26password%3DX", "with PASSWORD 'X X'", "\x1b[36mpassword=\x1b[0mX"),
    *("[('Authorization', 'Basic X')]", "['mysql', '--password', 'X']", "(b'token', b'X')"),
    *('{"name": "password", "value": "X"}', "passwords=[X, X]", "密码：X", "^[[36mtoken^[[0m=X"),
    *("STRIPE_KEY=X", "password_new=X", "secret_id=X", "a&pw=X"),
    *("userPin=X", "smtpPass: X", "oauth=X", "dbpw=X", "user%5Botp%5D=X", "run --password -X"),
    *('<wsse:Password Type="text">X X</wsse:Password>', '<password value="X X"/>'),
    *("<token><![CDATA[X </a> X]]></token>", "<token> X X </token>", "<token>X/>X</token>"),
    *("<credentials><a>X</a><b/><c>X X</c></credentials>", "&lt;token&gt;X X&lt;/token&gt;"),
    *('token="""!X X"""', "token: 'X''!X X'", "&quot;token&quot;:&quot;X X&quot;"),
    *("credentials={X)X X}", 'credentials={"a": "X} X"}', "secrets=['X] X', 'X']"),
    *('"postgres:\\/\\/jo:X@db"', '<property name="password" value="X X"/>'),
    '{"name": "password", "type": "str", "value": "X X"}',
    *('"password: X\\ntoken: X"', "'Authorization: Basic X\\r\\nCookie: sid=X'", "a\\nBearer X"),
    *('app.auth:body={"password": "X X"}', "auth:Authorization: Basic X", "token: pw: pin: X"),
    *('auth:a/pw="X-token X"', "SET `password` = 'X X'", "IDENTIFIED BY 'X X'", "pw = N'X X'"),
    *(r"{\x22pw\x22:\x22X \x5C\x22 X\x22}", r"\u0022pw\u0022:\u0022X X\u0022", "&#34;pw&#34;:X"),
    *('"Authorization":[]string{"Bearer X"}', 'pw: Some("X X")', "[app, --password, X]"),
    *("{Name:DB_PASSWORD,Value:X}", "P(name=password, value=X)", '<a key="password">X X</a>'),
    *("<name>db.password</name><value>X</value>", '{"Key":"DbPassword","ParameterValue":"X"}'),
]
STATUSES = [
    *("HTTP N", "HTTP/2 N", "HTTP Error N: x", '1.2.3.4 - - "GET / HTTP/1.1" N 512 "-" "curl"'),
    *("status=N", "status:N", '{"statusCode": N}', "http.status_code=N", "upstream returned N"),
    *("GET /a/123 N 12ms", "POST /a -> N (312 ms)", '[GIN] | N | 1ms | ::1 | GET "/a"'),
    *("Completed N OK in 123ms", "N Internal Server Error", "it was N Not Found"),
    *("responded with N", "<Response [N]>"),
]
CASES = [
    *((name, *case) for name in TOKENIZERS if name != "whitespace" for case in COMMON),
    *(("words", *case) for case in WORDS),
    *(("social", *case) for case in SOCIAL),
    *(("log", *case) for case in LOG),
    ("whitespace", " Hello,\u3000World!\t我爱\n", "Hello, World! 我爱"),
    ("chinese", "我们喜欢Python编程。", "我们 喜欢 python 编程"),
]


@pytest.mark.parametrize(("name", "text", "expected"), CASES)
def test_tokens(name, text, expected):
    assert Tokenizer(name).tokens(text) == expected.split(" ")


@pytest.mark.parametrize("template", SECRETS)
@pytest.mark.parametrize("secret", ["swordfish", "swordfish-é/swordfish"])
def test_a_secret_is_masked_and_the_words_around_it_are_kept(template, secret):
    line = template.replace("X-Api", "x-Api").replace("X", secret)
    tokens = Tokenizer("log").tokens(f"before {line} after")
    assert "swordfish" not in " ".join(tokens)
    assert tokens.count("<secret>") == 1
    assert (tokens[0], tokens[-1]) == ("before", "after")


@pytest.mark.parametrize("template", STATUSES)
@pytest.mark.parametrize("status", ["200", "500"])
def test_an_http_status_is_the_only_number_that_is_kept(template, status):
    line = template.replace("[GIN]", "[gin]").replace("Not", "not").replace("N", status)
    assert list(filter(str.isdigit, Tokenizer("log").tokens(line))) == [status]


def random_lines(count):
    """Random characters, and the cases above cut up and spliced, so that every rule is met."""
    rng = random.Random(0)
    alphabet = "aAf z09 .:-@_/#'+=\"\t\r\0\x1bé\u0301İß中ก้🙂🇫🏽\u200d\ufe0f\ud800\U0010ffff"
    samples = [text for _, text, _ in CASES if "\n" not in text] + SECRETS
    samples += [template.replace("N", "404") for template in STATUSES]

    def piece():
        if rng.random() < 0.3:
            return "".join(rng.choices(alphabet, k=rng.randint(0, 12)))
        sample = rng.choice(samples)
        start = rng.choice([0, rng.randrange(len(sample))])
        return sample[start : start + rng.randint(1, 40)]

    return samples + ["".join(piece() for _ in range(rng.randint(0, 4))) for _ in range(count)]


@pytest.mark.parametrize("name", TOKENIZERS)
def test_the_fast_the_plain_and_the_compiled_scans_agree_on_any_text(name):
    tokenizer, lines = Tokenizer(name), random_lines(2000)
    tokens = tokenizer.tokens_many(lines)
    assert tokens == [scanned(cleaned(line, name), name) for line in lines]
    from_text, from_block = trained(lines, tokenizer=name), trained([], tokenizer=name)
    from_block._trainer.learn_packed(tokenizer.pack_lines("".join(f"{line}\n" for line in lines)))
    assert counts_of(from_text) == collections.Counter(token for line in tokens for token in line)
    assert state_of(from_text) == state_of(trained(tokens, tokenizer=name))
    assert state_of(from_block) == state_of(from_text)


def hex_id(rng):
    alphabet = rng.choice(["0123456789abcdef", "abcdeF", "0123", "3d", "acce0"])
    lengths = rng.choice([(8, 4, 4, 4, 12), (8, 4, 4, 4), (rng.randint(6, 12),), (32,)])
    return "-".join("".join(rng.choices(alphabet, k=length)) for length in lengths)


def test_a_log_line_splits_as_the_scan_says_wherever_an_id_stands_in_it():
    rng, split = random.Random(0), Tokenizer("log").tokens
    samples = SECRETS + [template.replace("N", "404") for template in STATUSES]
    samples += ["GET /a 200 b", "status 500 x", "zé z"] * 20
    joints = ["", "", *" ---.:/@%_xéé", "0x", "%3d"]
    for _ in range(6000):
        line = rng.choice(samples)
        at = rng.choice([edge.start() for edge in re.finditer(r"\b|%|$", line)])
        line = line[:at] + rng.choice(joints) + hex_id(rng) + rng.choice(joints) + line[at:]
        assert split(line) == scanned(cleaned(line, "log"), "log"), line


def test_log_lines_that_differ_only_in_their_ids_share_a_few_scans(monkeypatch):
    rng, scans, scan = random.Random(0), [], splitting._scan
    monkeypatch.setattr(splitting, "_scan", lambda *given: scans.append(given) or scan(*given))
    for _ in range(500):
        line = f"job {uuid.UUID(int=rng.getrandbits(128))} fell at 0x{rng.getrandbits(128):032x}"
        assert Tokenizer("log").tokens(line) == ["job", "<id>", "fell", "at", "<id>"]
    assert 0 < len(scans) <= 16


def test_no_cue_ends_in_a_sign_that_stands_for_others():
    listed = [cue for value in vars(cues).values() if isinstance(value, tuple) for cue in value]
    assert len(listed) > 50
    assert not [cue for cue in listed if cue.endswith((b" ", b"_", b"-"))]


@pytest.mark.parametrize("sign", string.punctuation)
def test_social_text_splits_as_the_scan_says_around_every_sign(sign):
    split, sides = Tokenizer("social").tokens, ["", "a", "D", "r", "19", "com", "é", *"-:_.) "]
    for before, after, last in itertools.product(sides, sides, ["", "-", ":"]):
        line = f"go {before}{sign}{after}{last}"
        assert split(line) == scanned(cleaned(line, "social"), "social"), line
