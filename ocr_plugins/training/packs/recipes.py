"""The configuration of each bundled pack other than the Latin one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ocr_plugins.training.packs import degradation
from ocr_plugins.training.packs.degradation import Degradation
from ocr_plugins.training.packs.sign_effects import simulate_sign

_BOOK_DEGRADATIONS: dict[Degradation, int] = {
    degradation.simulate_clean_scan: 28,
    degradation.simulate_letterpress: 26,
    degradation.simulate_worn_type: 18,
    degradation.simulate_fax: 3,
    degradation.simulate_low_resolution: 5,
    degradation.simulate_distant_page: 4,
    degradation.simulate_camera: 5,
    simulate_sign: 11,
}


class Variant(NamedTuple):
    """A spelling that the corpus lacks, made by random regular expression substitutions."""

    line_probability: float
    # Each is a pattern, alternative replacements separated by |, and a probability for each match.
    substitutions: tuple[tuple[str, str, float], ...]


@dataclass(frozen=True)
class Recipe:
    """The text, fonts and input geometry of one pack."""

    script: str
    languages: Mapping[str, int]  # stock packs that supply word lists and name prose files; weights
    specimen: str  # a font is used only if the stock pack can read this in it
    consonants: str  # this and the next three are the contents of regular expression classes
    vowels: str
    vowel_signs: str
    modifiers: str  # follow a syllable
    virama: str
    digits: str
    body_families: str  # font families of books and newspapers, comma-separated; may repeat
    nukta: str = ""
    extra_characters: str = ""
    terminators: str = "."  # of sentences
    variants: tuple[Variant, ...] = ()
    wordfreq_language: str = ""
    shaping_languages: tuple[str, ...] = ()  # BCP 47 tags that select localized glyphs
    degradations: Mapping[Degradation, int] = field(default_factory=_BOOK_DEGRADATIONS.copy)
    leading_ems: tuple[float, float] = (1.25, 1.8)
    body_height_ems: float = 0.75  # to which every font is scaled
    height: int = 48  # of the network's input, in pixels
    stride: int = 4  # input columns for each time step


_SIGN_HEAVY_DEGRADATIONS = _BOOK_DEGRADATIONS | {simulate_sign: 30}
_NASKH_FAMILIES = (
    "amiri,amiri,noto naskh,noto naskh,noto sans,kacstone,kacstone,scheherazade,lateef,markazi,"
    "freefarsi,kacstbook,kacstoffice,kacstnaskh,kacstletter,freeserif,dejavu,harmattan,salem"
)
NASTALIQ_FAMILIES = ("noto nastaliq", "gulzar", "hussaini")

RECIPES = {
    "hin": Recipe(
        "Deva",
        {"hin": 8, "mar": 4, "nep": 3, "san": 5},
        "बालकः प्रतिदिनं विद्यालयं गच्छति",
        *("क-नप-ळव-हॻॼॾॿ", "अ-ऌएऐऑओऔॠॲ", "ा-ॅेैॉोौ", "ँंः॒॑", "्", "०१२३४५६७८९"),
        body_families="sahadeva,sahadeva,nakula,chandas,samanata,kalimati,tiro,tiro,annapurna,"
        "noto serif,noto serif,noto sans,lohit,gargi,sarai,martel,halant,aksharyogini2,freeserif,"
        "vesper,mukta,hind,freesans,sahitya,sura,karma,sumana",
        nukta="़",
        extra_characters="ऽॐ॰",
        terminators="।।।.॥",
        variants=(
            Variant(0.04, (("[क-ह][ा-ौ]?[ंः]?(?![़ा-्])", "\\g<0>॒|\\g<0>॑", 0.45),)),  # Vedic
            # Bodo, Dogri and Maithili mark tone and length with an apostrophe or an avagraha.
            Variant(0.05, (("[क-ह](?![़-्ँ-ः])", "\\g<0>'|\\g<0>’|\\g<0>ऽ", 0.15),)),
            Variant(0.03, (("[कखगजफडढ](?!़)", "\\g<0>़", 0.5), ("[िु](?!ं)", "\\g<0>ं", 0.2))),
            Variant(0.01, tuple((a, b, 0.6) for a, b in ("गॻ", "जॼ", "डॾ", "बॿ"))),  # Sindhi
            Variant(0.03, (("ल", "ळ", 0.5), ("े", "ॅ", 0.2), ("अ", "ॲ", 0.3), ("ृ", "ॄ", 0.3))),
        ),
        wordfreq_language="hi",
        shaping_languages=("hi", "hi", "mr", "ne", "sa"),
    ),
    "ben": Recipe(
        "Beng",
        {"ben": 7, "asm": 3},
        "আমার সোনার বাংলা ভাষা",
        *("ক-নপ-রলশ-হৰৱ", "অ-ঋএঐওঔৎ", "া-ৃেৈোৌ", "ঁংঃ", "্", "০১২৩৪৫৬৭৮৯"),
        body_families="noto serif,noto serif,noto sans,lohit,mukti,tiro,tiro,hind,likhan,"
        "jamrul,kalpurush,kalpurush,solaimanlipi,solaimanlipi,bangla,akaash,sagar,adorsholipi,siyam",
        nukta="়",
        extra_characters="৳\u200d",
        terminators="।",
        variants=(
            Variant(0.08, (("র্([বমতদচজয])(?![়্])", "র্\\1্\\1", 0.8),)),  # old gemination
            Variant(0.12, (("র", "ৰ", 1), ("(?<=[া-ৌ])ব(?!্)", "ৱ", 0.6))),  # Assamese
            Variant(0.04, (("[কলগহবম](?=[ক-হ])", "\\g<0>’|\\g<0>'", 0.3),)),
        ),
        wordfreq_language="bn",
        shaping_languages=("bn", "bn", "as"),
        degradations=_SIGN_HEAVY_DEGRADATIONS,
    ),
    "guj": Recipe(
        "Gujr",
        {"guj": 1},
        "બાળકો દરરોજ શાળાએ જાય છે",
        *("ક-નપ-રલળવ-હ", "અ-ઋઍએઐઑઓઔ", "ા-ૃૅેૈૉોૌ", "ઁંઃ", "્", "૦૧૨૩૪૫૬૭૮૯"),
        body_families="noto serif,noto serif,noto sans,lohit,rekha,aakar,padmaa,kalapi,samyak,rasa,"
        "rasa,mukta,hind,freeserif",
        extra_characters="ઽૐ",
        terminators="......।",
    ),
    "pan": Recipe(
        "Guru",
        {"pan": 1},
        "ਬੱਚੇ ਹਰ ਰੋਜ਼ ਸਕੂਲ ਜਾਂਦੇ ਹਨ",
        *("ਕ-ਨਪ-ਰਲਵਸਹੜ", "ਅ-ਊਏਐਓਔੲੳ", "ਾ-ੂੇੈੋੌ", "ਂੰੱਃ", "੍", "੦੧੨੩੪੫੬੭੮੯"),
        body_families="noto serif,noto serif,noto sans,lohit,saab,saab,tiro,tiro,mukta,freeserif,"
        "freesans",
        nukta="਼",
        extra_characters="ੴ",
        terminators="।।।।।॥",
        variants=(Variant(0.08, (("[ਲਖਗਜਫ](?!਼)", "\\g<0>਼", 0.4),)),),
    ),
    "ori": Recipe(
        "Orya",
        {"ori": 1},
        "ପିଲାମାନେ ପ୍ରତିଦିନ ବିଦ୍ୟାଳୟ ଯାଆନ୍ତି",
        *("କ-ନପ-ରଲଳଶ-ହୟୱ", "ଅ-ଋଏଐଓଔ", "ା-ୃେୈୋୌ", "ଁଂଃ", "୍", "୦୧୨୩୪୫୬୭୮୯"),
        body_families="noto serif,noto serif,noto serif,noto sans,noto sans,lohit,lohit,ori1uni,"
        "ori1uni,samyak,chapakala19,chapakala19,chapakala19,chapakala19",
        nukta="଼",
        terminators="।",
        variants=(Variant(0.08, (("ର୍([ବମତଦଚଜ])(?![଼୍])", "ର୍\\1୍\\1", 0.8),)),),
    ),
    "tam": Recipe(
        "Taml",
        {"tam": 1},
        "குழந்தைகள் தினமும் பள்ளிக்குச் செல்கின்றனர்",
        *("கஙசஜஞடணதநனபம-ஹ", "அ-ஊஎ-ஐஒ-ஔஃ", "ா-ூெ-ைொ-ௌ", "", "்", "௦௧௨௩௪௫௬௭௮௯"),
        body_families="lohit,lohit,lohit,lohit,noto serif,noto serif,noto sans,tiro,tiro,freeserif,"
        "samyak,meera,chemmozhi,chemmozhi,tamuni,tamuni,tabuni,mukta",
        wordfreq_language="ta",
    ),
    "tel": Recipe(
        "Telu",
        {"tel": 1},
        "పిల్లలు రోజూ బడికి వెళతారు",
        *("క-నప-ళవ-హ", "అ-ఋఎ-ఐఒ-ఔ", "ా-ౄె-ైొ-ౌ", "ఁంః", "్", "౦౧౨౩౪౫౬౭౮౯"),
        # The repeated ones put the subscript ra before its consonant, as metal type did.
        body_families="pothana2000,vemana2000,suranna,suravaram,gurajada,ramaraja,peddana,sree,"
        "tenaliramakrishna,mallanna,mandali,ntr,tiro,noto serif,noto sans,lohit,potti,syamala,"
        "suranna,suranna,mandali,syamala",
        extra_characters="\u200c",
        terminators="........।॥",
        variants=(Variant(0.1, (("ర(?!్)", "ఱ", 0.25), ("[ా-ో](?=[కగచడదబ])", "\\g<0>ఁ", 0.3))),),
        degradations=_SIGN_HEAVY_DEGRADATIONS | {degradation.simulate_worn_type: 30},
    ),
    "kan": Recipe(
        "Knda",
        {"kan": 1},
        "ಮಕ್ಕಳು ಪ್ರತಿದಿನ ಶಾಲೆಗೆ ಹೋಗುತ್ತಾರೆ",
        *("ಕ-ನಪ-ಳವ-ಹೞ", "ಅ-ಋಎ-ಐಒ-ಔ", "ಾ-ೄೆ-ೈೊ-ೌ", "ಂಃ", "್", "೦೧೨೩೪೫೬೭೮೯"),
        body_families="gubbi,gubbi,navilu,lohit,lohit,noto serif,noto serif,noto sans,benne,benne,"
        "hind,tiro,tiro",
        nukta="಼",
        extra_characters="ಽ\u200c",
        terminators="......।॥",
        variants=(Variant(0.03, (("ರ", "ಱ", 0.4), ("ಳ", "ೞ", 0.4))),),  # Old Kannada
    ),
    "mal": Recipe(
        "Mlym",
        {"mal": 1},
        "കുട്ടികൾ ദിവസവും സ്കൂളിൽ പോകുന്നു",
        *("ക-നപ-ഹ", "അ-ഋഎ-ഐഒ-ഔൺ-ൿ", "ാ-ൃെ-ൈൊ-ൌൗ", "ംഃ", "്", "൦൧൨൩൪൫൬൭൮൯"),
        body_families="rachana,rachana,meera,anjalioldlipi,raghumalayalamsans,"
        "raghumalayalamsans,noto serif,noto serif,noto sans,noto sans,lohit,lohit,manjari",
        variants=(Variant(0.05, (("ൗ", "ൌ", 1), ("്(?= |$)", "ു്", 0.5))),),
    ),
    "urd": Recipe(
        "Arab",
        {"urd": 1},
        "بچے ہر روز اسکول جاتے ہیں",
        *("ء-بت-غفقل-نوٹپچڈڑژکگںھہۂۃیےۓٲٳۄۆۍێؠ", "", "", "ً-ّْٰٕٖٟٔٗٚٛ", "", "۰۱۲۳۴۵۶۷۸۹"),
        body_families=",".join(
            [
                *NASTALIQ_FAMILIES * 6,
                "hussaini",
                "hussaini",
                "noto nastaliq",
                "nafees",
                "noto naskh",
                "scheherazade",
            ]
        ),
        extra_characters="،؛؟۔",
        terminators="۔",
        variants=(
            Variant(0.1, (("[ب-غف-نٹپچکگہ]", "\\g<0>ِ|\\g<0>ُ|\\g<0>َ|\\g<0>ّ", 0.12),)),
            Variant(  # Kashmiri
                0.13,
                (
                    ("(?<=\\S)ا", "ٲ", 0.3),
                    ("و", "ۄ|ۆ|وٗ|وٚ", 0.5),
                    ("ی(?=\\S)", "ێ|یٖ|ؠ|یٚ", 0.4),
                    ("[یے](?= |$)", "ۍ|ؠ|ہِ|ہٕ", 0.4),
                    ("چ", "ژ", 0.5),
                    ("[ب-غف-نٹپچکگھژ]", "|".join("\\g<0>" + mark for mark in "ََُُِِٕٕٔٔٛ"), 0.3),
                ),
            ),
        ),
        wordfreq_language="ur",
        shaping_languages=("ur",),
        degradations=_BOOK_DEGRADATIONS | {simulate_sign: 4, degradation.simulate_worn_type: 10},
        leading_ems=(1.3, 2.1),
        body_height_ems=0.85,
        height=60,
        stride=3,
    ),
    "ara": Recipe(
        "Arab",
        {"ara": 1},
        "ذهب الطالب إلى المكتبة",
        *("ء-غف-ي", "", "", "ً-ْ", "", "٠١٢٣٤٥٦٧٨٩"),
        body_families=_NASKH_FAMILIES,
        extra_characters="،؛؟«»",
        wordfreq_language="ar",
        degradations={
            degradation.simulate_distant_page: 12,
            degradation.simulate_camera: 2,
            degradation.simulate_low_resolution: 2,
            degradation.simulate_letterpress: 6,
            degradation.simulate_clean_scan: 4,
        },
        leading_ems=(1.0, 1.6),
        body_height_ems=0.7,
    ),
}
RECIPES["san"] = replace(RECIPES["hin"], languages={"san": 1}, wordfreq_language="")
