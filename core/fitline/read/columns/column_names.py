"""What a column's name says of its cells. A name never decides alone: the values must agree with it."""

import re
from functools import lru_cache

_LONGEST = 100  # characters of a name that are looked at


# Only 0 is part of any name here, so numbered columns such as q2 and q3 can share one search.
_ONE_FOR_ANY_DIGIT = str.maketrans("23456789", "11111111")
_BETWEEN_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|[-_.:/#\s]+")


class Vocabulary:
    """The names that say one thing. They are searched as words: PassengerId and passenger_id are `passenger id`."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern)

    def __contains__(self, name: str) -> bool:
        return _has_words(self, name[:_LONGEST].translate(_ONE_FOR_ANY_DIGIT))

    def __or__(self, other: "Vocabulary") -> "Vocabulary":
        return Vocabulary(f"{self._pattern.pattern}|{other._pattern.pattern}")


@lru_cache(maxsize=1024)
def _has_words(vocabulary: Vocabulary, name: str) -> bool:
    words = _BETWEEN_WORDS.sub(" ", name.replace("...", "…")).lower().strip()
    return vocabulary._pattern.search(words) is not None


DATE_NAMES = Vocabulary(r"(?<![a-z])date(?![a-z])|datum$|日期$|^fecha|年月$|月份$")
# Less plainly a date: `day` may also run from 1 to 31.
DAY_NAMES = Vocabulary(
    r"^(?:day|dteday|week|period|tag|jour|born|日)$|\b(?:dte?|dob|datetime|timestamp|birthday)\b"
    r"|(?<!up)(?<!candi)(?<!man)date$|^date|ed (?:at|on)$|datum$|日期$|日付$|生日$"
)
MAYBE_DAY_NAMES = Vocabulary(
    r"(?<!per )\b(?:day|time|when|start|end|since|until|due)\b|[日期]$|时间$"
    r"|^(?:month|monat|mois)$"  # may also head a month's sales
)
BIRTH_NAMES = Vocabulary(
    r"birth|\b(?:born|dob|bday|geb)\b|geburt|geboren|geboorte|naissance|nacimiento|nasci|出生|生日"
)
DEADLINE_NAMES = Vocabulary(
    r"\b(?:due|until|valid|deadline|renewal)\b|expir|matur|fällig|ablauf|échéance|venc|到期|有效期"
)
DURATION_NAMES = Vocabulary(
    r"duration|elapsed|length|spent|worked|overtime|runtime|\b(?:hours|hrs|sleep|pace|lap|wait)\b"
    r"|dauer|stunden|arbeitszeit|laufzeit|durée|duraci|durata|时长|用时|耗时|工时"
)
TIME_OF_DAY_NAMES = Vocabulary(
    r"time$|\b(?:at|hour|slot|shift|start|end|from|to|opens?|closes?|departure|arrival|beginn|ende|heure|hora|ora)\b"
    r"|^time |zeit$|时间|时刻|时段"
)
MONEY_NAMES = Vocabulary(
    r"price|cost|amount|\b(?:fees?|fare|rent|msrp|sales|spend|paid|profit|balance)\b|revenue|salary|wage|income"
    r"|preis|kosten|betrag|miete|umsatz|prix|montant|precio|prezzo|gehalt|lohn|salaire|价|金额|费|租金|销售额|工资|薪|收入|红包"
)
REGION_NAMES = Vocabulary(r"region|continent|country|market|territory|\bgeo\b|地区|区域|国家")

# Numbers that name something, however often they repeat.
ID_NAMES = Vocabulary(
    r"\b(?:id|uid|identifier|identifiant)$"
    r"|^(?:user|customer|client|order|item|product|employee|student|patient|record|case|object|passenger|store|shop"
    r"|account|invoice)(?:id| number| no| nr)$|(?:kunden|personal|artikel|filial) ?(?:nr|nummer)$"
    r"|(?:编号|学号|工号|单号|編號)$|[\u3400-\u9fff]id$"
)
# These may also be quantities, as id_score is. The empty name is one of signs only, such as #.
COUNTER_NAMES = Vocabulary(
    r"\bid |\b(?:key|pk|nr|no)$|(?:nummer|序号|行号|序號)$"
    r"|^(?:index|idx|row(?: ?(?:names?|num(?:ber)?|id))?|unnamed(?: \d+)+(?: level \d)?|level 0|obs"
    r"|serial(?: number)?|s n|n°|nº|№|numéro|lfdnr|c0|…\d+|)$"
)
POSTCODE_NAMES = Vocabulary(
    r"(?<!per )(?<!by )\b(?:zip|plz|cep|postal|zipcode|postcode|postalcode|pincode)(?: ?\d| code)?$"
    r"|(?:postleitzahl|邮编|邮政编码|郵便番号)$"
)
CODE_NAMES = Vocabulary(r"\b(?:code|fips|sku|naics|isco|ean)$|^(?:código|codice) |(?:代码|编码|代碼|schlüssel)$")
PHONE_NAMES = Vocabulary(
    r"(?:\b(?:(?:tele|cell)?phone|tel|mobile|fax|handy|telefon|teléfono|téléphone)|电话|手机|電話)"
    r" ?(?:\d|no|nr|num|number|nummer|号|号码)?$"
)
NAMES_OF_CODES = ID_NAMES | POSTCODE_NAMES | CODE_NAMES
# What a summary makes of any of these, such as `Count of ID` or `lines of code`.
AMOUNT_NAMES = Vocabulary(r"^(?:n|num|count|total|sum|avg|mean|median|lines|anzahl) |\b(?:lines|number|no) of |^计数项")
# Things that have no order.
KIND_NAMES = Vocabulary(
    r"\b(?:type|category|kind|group|region|state|province|district|county|country|city|site|origin|race|ethnicity"
    r"|ethnic|religion|marital|marital status|occupation|industry|sector|department|dept|brand|colou?r|species"
    r"|treatment|channel|store|branch|season|weekday|typ|kategorie|gruppe|bundesland|branche|familienstand|filiale)$"
    r"|(?:类型|类别|种类|地区|区域|省份|行业|职业|民族|部门|品牌|渠道|婚姻状况)$"
)
