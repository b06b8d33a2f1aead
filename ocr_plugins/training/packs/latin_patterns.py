"""Patterns of the numbers, identifiers, formulas and code in the Latin pack's training text.

In a pattern, # is a digit, N an integer, D a decimal, A an uppercase letter, a a lowercase letter,
W a word, F a field name, M a month, U a unit, C a currency, R a Roman numeral, G a Greek letter,
O an operator, S a superscript digit, B a subscript digit, H hexadecimal digits, K random letters and
digits, and ~ a space. A backslash escapes the next character. Frequent patterns are repeated.
"""

import re
import string
from collections.abc import Callable

from ocr_plugins.training.synthesis.rng import Rng

GREEK = "αβγδεζηθκλμνξπρστφχψωΓΔΘΛΠΣΦΨΩ"  # without the homoglyphs of Latin letters
OPERATORS = "=<>≤≥≠≈±×÷+→←↔⇒∈"
BULLETS, CHECK_BOXES = "◦▪●■►", "☐☑☒✓✗"
LONE_SYMBOLS = string.digits * 3 + "11111--–—*xX%&$+++=#/:??" + CHECK_BOXES
IAST_ONSETS = """k kh g gh c j ṭ ṭh ḍ ṇ t t th d dh n n p b bh m m y r r l v v ś ś ṣ ṣ s s h kṣ jñ ṅg ṅk
ñc ṇḍ ṣṭ ṣṇ śr tr pr rm ty dy sv ṃs ḥk ḷ""".split()
IAST_VOWELS = "a a a a a a a a ā ā ā ā i i ī ī u u ū ṛ ṛ e o ai au a a ā i ṝ ḹ".split()

_FIELDS = """Total Subtotal Amount Qty Price Item Description Tax VAT GST Invoice Receipt Cash Change
Card Discount Rounding Balance Due Paid Date Time No No. Tel Fax Phone Name Address City State Zip
Code Ref Order Account Cashier Table Unit Rate Net Gross Incl. Excl. To From Subject Re cc Page Attn
Signature Title Company Dept. Inc. Ltd. Co. Corp. Mr. Mrs. Ms. Dr. St. Rd. Ave. Yes N/A Other Type
Number Year Age Male Female Mean Median SD CI Range Group Control Value Sample Model Score Size Min
Max Fig. Vol. pp. et al. e.g. i.e. vs. etc. Thank you Sale Free Open Exit Click here Online""".split()
_MONTHS = """January February March April May June July August September October November December
Jan Feb Mar Apr Jun Jul Aug Sep Oct Nov Dec""".split()
_UNITS = """% % % kg g mg ml mL km m cm mm µm µg µL h min s °C °F ° pcs x M K GB MHz kW kWh ½ ¼ ¾
mg/dL g/dL g/L mmol/L µmol/L mEq/L U/L IU/L mIU/L IU/mL ng/mL pg/mL µg/L fL pg mm/h mmHg km/h m/s
m² m³ cm² mg/kg mL/min /µL kΩ ‰""".split()
_ROMAN_NUMERALS = "I II III IV V VI VII IX X XI XIV XVIII XX i ii iii iv vi".split()
_CURRENCIES = [*"$$$₹₹₹€€££¥", "Rs.", "RM"]
NUMBERS = r"""# # # # # # # # 1 1 ## ## ## N N N N D D D D D D #.## ##.## 0.## 0.### 0.00# #.00
##.#0 0.00 N,### N,### N,###.## N,###,### #,##,### N.###,## N,## N~### -D -N –D +D .## -.## (D) (N)
[N] N. N) D% N% (D%) (N%) CD CD CN C~D CN,###.## -CD DU N~U NU D~U N~(D) N~(D%) D~±~D D±D D~(D–D)
(D-D) [D,~D] (D,~D) N–N N-N N/N <D <~0.0# <0.001 >N ≤N ≥N ≥~D D* D** D† D‡ #.##E-0# N~×~N N~x~D
N~÷~# n~=~N (n~=~N) p~<~0.0# @D \#N 19## 20## 19## 20## 19##-## ##/##/## #/##/## ##/##/20##
##-##-20## ##.##.19## 20##-##-## M~N,~19## N~M~20## ##-M-## ##:## ##:##:## #:##~\A\M #:##~P\M
(###)~###-#### ###-###-#### 0#-####~#### ###### +##~#####~##### ##### ######## 000######
############# A# A## AA#### AA-### ###A A#A#A# AAA#N ######-A #st #nd #rd ##th §~N N.#.# N:N
N~+~N N~+~N N~+~N N~+~N~=~N D~+~D N+N N~-~N +~N N~? N~% D~% D~s N~s""".split()
EXACT_STRINGS = r"""##.##.20## 1#.1#.20## 11.1#.20## #1.11.20## ##/##/20## 11/1#/20## 20##-1#-1# 1#:11
##-M-20## N,###.## N,###.## N,###,###.## #,##,###.## N.###,## 1,1#1.1# #11.#1 71#.1# CN,###.##
-CN,###.## −CN,###.## -N,###.## −N,###.## −D −N C-D +N,###.## N,###.##- D- D- N.###,##- N,-
(N,###.##) (CN,###.##) N,###.##~\C\R D~\Cr D~\Dr N.###,##~€ D~U D~U N~U U U U D-D D–D D~-~D N-N
<D >D ≤D D~\H D~L A#-#### AAA-20##-##### AA/##-##/#### AAAA0###### AAAAA####A ##AAAAA####A#ZA
AA##~####~####~#### K K K K-K K/K K_K H H 0xH \#H H-H N.N.N.N v#.N.# ****#### XXXX#### #ˢᵗ #ⁿᵈ #ʳᵈ Nᵗʰ
AA~##~AA~#### 978-#-###-#####-# 10.####/K""".split()
CODE = r"""W_W W_W W.W W.W W.W; W.W() W.W.W W(W)~{ } { W(W) W(W) W_W(W,~W) //~W /*~W~*/ W() W[N]
W[a] {W} {~W:~N~} <W> </W> <W~W="W"> W=N W~=~W; a~+=~N a~<~N
a~>~a a~<=~N W~!=~W W~==~W W~&&~W a~|~a W->W W~=>~W a^N ^W `W` `W~W` \\W\\W A:\\W /W/W ./W.aa $W
${W} \#W @W --W -a *W* __W__ W::W 'W' "W", W@W.com W.W_##@W.org www.W.com http://www.W.org/W
https://W.net/?a=N W.aaa a*a %a }); ]; W/W W&W W+W W® W™ ©~20## W~·~W W~|~W W~→~W «W» \~N \~W \~/W
P<AAAAAAAA<<AAAAA<AAAA<<<<<<<<<< A########AAA#######A#######<<<<<<<<<## AAAA<<<<<<
W.txt W.txt W.pdf W.py W.csv W~+~W W~+~N -rw-r--r-- drwxr-xr-x a-a--a --a-a-
H H HH H:H K K K= sha256:H https://W.W.com/K https://W.io/W/H?W=K&a=N W.W@W.co.in /W/W_N/K.aaa
A:\\W\\K.aaa W-W-N.N.tar.gz ftp://W.edu/\~W/N""".split()
FORMULAS = r"""G G G G G~O~D G~O~D G~=~D GB GS G-W GG Ga ΔA Δa aB aS aS AB aB~O~aB aS~+~aS a~O~a
D~×~10S D~×~10⁻S D×10⁻S 10⁻S 10S 10SS 10⁻SS 10S/L mS cm⁻S s⁻¹ mol⁻¹ ABA ABAB AAB AaB AaAB ABABBAB
\H₂\O \C\OB AaS⁺ A⁺ Aa⁻ AABS⁻ SSA aⁿ \RS χS √N √a ∞ ∑~aB ∫~a(a) ∂a/∂a a~∈~A N°N′N″ D~‰ N~O~N D~O~D
O O (G~=~D) G(a) #G N~Ω N~µm 20##SS 19##S W.S W,SS WS""".split()
# The following tables map entries to sampling weights.
LABELS = {"F": 45, "W": 70, "AA": 5, "AAA": 5, "A.": 5, "A": 5, "A.A.": 2, "(a)": 2, "R": 2}
LABEL_TEMPLATES = {"{}": 60, "{}:": 12, "{} :": 4, "({})": 4, "{},": 2, "{} -": 2} | dict.fromkeys(
    ["{} #", "{} &", "{} +"], 1
)
WORD_TEMPLATES = {"{}": 120, "{},": 3, "{}.": 2, "{}!": 5, "{} ?": 1, "{} ;": 1} | dict.fromkeys(
    '{}: {}; {}? ({}) “{}” ‘{}’ „{}“ "{}" [{}] {}’s {}\'s {}- {}* {}... ¿{}? ¡{}!'.split(), 1
)
_CHOICES = {
    "#": string.digits,
    "A": string.ascii_uppercase,
    "a": string.ascii_lowercase,
    "F": _FIELDS,
    "M": _MONTHS,
    "U": _UNITS,
    "C": _CURRENCIES,
    "R": _ROMAN_NUMERALS,
    "G": GREEK,
    "O": OPERATORS,
    "S": "⁰¹¹²²²³³⁴⁵⁶⁷⁸⁹",
    "B": "₀₁₂₂₂₃₃₄₅₆₇₈₉",
    "~": " ",
}
_TOKEN_ALPHABETS = (
    string.ascii_letters + string.digits,
    string.ascii_uppercase + string.digits * 2,
)


def expand_pattern(pattern: str, sample_word: Callable[[Rng], str], rng: Rng) -> str:
    """Replace each placeholder in `pattern` with a random value; `sample_word` supplies W."""

    def expand_symbol(symbol: str) -> str:
        match symbol:
            case "N":
                return str(rng.randrange(10 ** rng.choice([1, 2, 2, 3])))
            case "D":
                digits = rng.choices("0" + string.digits, k=rng.choice([1, 1, 2, 2, 2, 3]))
                return f"{expand_symbol('N')}.{''.join(digits)}"
            case "H":
                return rng.randbytes(rng.randint(2, 8)).hex()
            case "K":
                return "".join(rng.choices(rng.choice(_TOKEN_ALPHABETS), k=rng.randint(4, 12)))
            case "W":
                return sample_word(rng)
        return rng.choice(_CHOICES[symbol]) if symbol in _CHOICES else symbol[-1]

    return "".join(map(expand_symbol, re.findall(r"\\?.", pattern)))
