"""Grammatical nonsense in five languages, from templates. Every name in it is made up."""

import re
from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

_SLOT = re.compile(r"\$([A-Za-z]+)")
_MAX_BATCH = 128


def bank(text: str) -> list[str]:
    """Split on white space. An underscore stands for a space within one entry."""
    return [entry.replace("_", " ") for entry in text.split()]


class Phrases:
    """Templates whose `$slot`s are filled from the bank of that name."""

    def __init__(self, templates: str, banks: Mapping[str, Sequence[object]]) -> None:
        """Take one template a line."""
        self._templates = [
            (_SLOT.sub("%s", line.replace("%", "%%")), [banks[s] for s in _SLOT.findall(line)])
            for line in map(str.strip, templates.strip().splitlines())
        ]

    def stream(self, rng: Random) -> Iterator[str]:
        # Drawing a column of words at a time is several times faster than a word at a time.
        # Batches start small so that a small page stays cheap.
        batch_size = 2
        while True:
            batch: list[str] = []
            for pattern, banks in self._templates:
                columns = [rng.choices(entries, k=batch_size) for entries in banks]
                batch += map(pattern.__mod__, zip(*columns, strict=True))
            rng.shuffle(batch)
            yield from batch
            batch_size = min(2 * batch_size, _MAX_BATCH)


class Language(NamedTuple):
    tag: str
    sentences: Phrases
    headings: Phrases
    labels: Sequence[str]  # single words, for menus
    space: str = " "


NOUNS = bank("""
    archive balance barrier basin battery beacon border branch bridge budget buffer cabinet cable
    calendar canal cargo catalogue channel chapter charter circuit clinic cluster column compass
    contract corridor council courtyard current deadline delta deposit diagram district draft
    engine estate factory ferry filter forecast forest formula foundry fund gallery garden gateway
    glacier grant harbour harvest highway index inquiry invoice island journal kernel kitchen
    ladder lantern lease ledger lesson library licence machine manual margin market meadow meter
    mirror model monitor museum network notebook orchard outline parcel pattern payroll permit
    pipeline platform portal printer project pump quarry queue quota railway receipt recipe record
    region register reservoir river roster route sample satellite schedule school sensor server
    shelter signal stadium station studio summit survey switch tariff terminal theatre ticket
    timetable tower trail treaty tunnel turbine valley vessel village vineyard voucher warehouse
    window workshop
""")
ADJECTIVES = bank("""
    abandoned adjacent ageing ambitious annual automatic awkward brief brittle busy cautious central
    cheap coastal compact costly crowded damaged delicate dense distant dormant durable eastern
    elaborate empty faded familiar faulty flexible formal fragile frozen generous gradual hidden
    humble idle improvised informal inland intricate lively local makeshift mobile modest narrow
    neglected noisy northern obscure ordinary original overdue patient permanent plain portable
    private provisional public quiet rapid regional reliable remote restored rival rural seasonal
    secure shallow shared slender southern spare steady steep sturdy temporary tidy uneven unusual
    upper urban vacant vast weekly western wooden
""")
VERBS = bank("""
    accept adapt adjust alter approve assemble audit block borrow catalogue challenge check clean
    close combine compare connect convert cover defend delay deliver describe design disable divide
    document enlarge examine expand explain export extend finance follow guard ignore import improve
    inspect install isolate join launch maintain measure merge monitor move open paint postpone
    prepare preserve protect publish question reduce relocate rename renew repair replace request
    restore retire review revise sample search select separate share sort support test trace update
    upgrade validate visit weigh
""")
_PEOPLE = bank("""
    accountants analysts apprentices architects archivists astronomers auditors bakers botanists
    builders buyers carpenters chemists clerks commuters contractors critics curators designers
    drivers economists editors engineers farmers geologists historians inspectors investors
    landlords lawyers librarians maintainers managers mechanics musicians neighbours nurses
    officials operators organisers parents pilots planners readers researchers residents sailors
    shopkeepers students suppliers surveyors teachers tenants translators visitors volunteers
""")
NAMES = [
    start + middle + end
    for start in bank("Ald Brev Corv Drem Esk Fenw Gorl Hulv Isk Jorv Kelv Morv Orl Quen Tarv Vosk")
    for middle in bank("an el ir om ur")
    for end in bank("by dry holt mere nex quay stow thia vik wen")
]

_ENGLISH_BANKS: dict[str, Sequence[object]] = {
    "noun": NOUNS,
    "Noun": [word.title() for word in NOUNS],
    "adj": ADJECTIVES,
    "Adj": [word.title() for word in ADJECTIVES],
    "verb": VERBS,
    "Verb": [word.title() for word in VERBS],
    "did": [word.removesuffix("e") + "ed" for word in VERBS],
    "doing": [word.removesuffix("e") + "ing" for word in VERBS],
    "people": _PEOPLE,
    "People": [word.title() for word in _PEOPLE],
    "Name": NAMES,
    "the": bank("the the the that this each every their our another one"),
    "The": bank("The The The That This Each Every Their Our Another One"),
    "near": bank("near beside behind beyond under inside outside around opposite within above"),
    "may": bank("may might could should must will cannot would rarely often usually seldom"),
    "but": bank("but although while because whereas since though so and yet"),
    "adv": bank("quietly slowly finally briefly partly openly carefully hastily twice already"),
    "said": bank("said argued noted warned wrote insisted explained recalled admitted replied"),
    "When": bank("""Last_spring Overnight By_noon On_Tuesday In_March Since_then Years_ago Meanwhile
        This_week Soon_after At_first In_October Even_so Earlier Afterwards On_Friday"""),
    "span": bank("minutes hours days weeks months years seasons"),
    "n": range(2, 98),
    "big": range(100, 1000),
    "year": range(1870, 2025),
}

ENGLISH = Language(
    "en",
    Phrases(
        """
        $The $adj $noun was $did in $year, $but $people still $verb its $noun.
        $When, $people from $Name $adv $did $the $noun $near $the $adj $noun.
        $People $may $verb $the $noun before $doing any $adj $noun.
        “We $did $the $noun for $n $span,” $said $Name, who leads $n $people.
        Why would $adj $people $verb $the $noun without $doing its $noun first?
        About $n% of $people $did their $noun, against $n% in $Name.
        To $verb $the $adj $noun, $verb $the $noun and then $verb its $noun.
        If $the $noun looks $adj, $people $may $verb it $near $the $noun.
        $Name’s $noun, once $adj and $adj, now serves $big $people.
        After $doing $the $noun, $n $people $said that $the $noun seemed $adj.
        Neither $the $noun nor $the $adj $noun was $did by $people until $year.
        $Adj $people prefer $doing $the $noun; others $may $verb $the $adj $noun instead.
        It took $n $span to $verb $the $noun, $but nobody $did $the $noun.
        $The $noun (also called $Name $Noun) stands $near $the $adj $noun.
        $When, some $big $people had $adv $did $the $adj $noun.
        You $may $verb $the $noun whenever $the $noun becomes too $adj.
        What $people $did was $adj: $the $noun $near $the $noun, $adv $did.
        Few $people $verb $the $noun, $but most $may $verb something more $adj.
        Between $Name and $Name lies $the $adj $noun that $people $did.
        $Verb $the $noun every $n $span, or $the $noun $may turn $adj.
        """,
        _ENGLISH_BANKS,
    ),
    Phrases(
        """
        How $people $verb $the $adj $noun
        $Name to $verb its $adj $noun
        $Verb your $noun in $n $span
        $Adj $noun $did $near $Name
        Notes on $doing $the $noun
        $People and the $adj $noun
        """,
        _ENGLISH_BANKS,
    ),
    [word.title() for word in NOUNS + _PEOPLE],
)


def _language(tag: str, sentences: str, headings: str, space: str = " ", **words: str) -> Language:
    banks: dict[str, Sequence[object]] = {slot: bank(text) for slot, text in words.items()}
    banks["n"] = range(11, 100)
    return Language(
        tag, Phrases(sentences, banks), Phrases(headings, banks), bank(words["noun"]), space
    )


JAPANESE = _language(
    "ja",
    """
    $when、$whoは$adj$nounを$verbした。
    $nounの近くにある$adj$nounは、$n年前に$whoが$verbしたものだ。
    $whoによると、$nounを$verbするには$adj$nounが必要だという。
    「$nounを$verbしてから$nounを$verbしたい」と$whoは話す。
    $when、$n人の$whoが$nounと$nounの$verbに参加しました。
    """,
    "$adj$nounを$verbする$who",
    space="",
    when="昨年 今朝 先週 その後 春には 週末に 近年 当時 一方で 来月を前に",
    who="住民 研究者 学生 技術者 農家 職員 旅行者 建築家 教師 記者 店主 利用者",
    adj="古い 新しい 小さな 静かな 便利な 有名な 広い 複雑な 美しい 安全な 珍しい 丈夫な",
    noun="""図書館 鉄道 港 市場 公園 橋 学校 工場 地図 資料 病院 庭園 倉庫 灯台 劇場 水路
        ネットワーク データベース センサー ホテル トンネル カメラ""",
    verb="調査 修理 設計 公開 点検 改良 記録 管理 比較 紹介 整備 保存 利用 確認",
)

# Inanimate masculine nouns, whose accusative is their nominative, keep the grammar simple.
RUSSIAN = _language(
    "ru",
    """
    $when $who $verb $adj $noun и $adj $noun.
    Этот $adj $noun $who $verb за $n дней, хотя $noun ещё закрыт.
    $when $who $verb $noun, который раньше $verb $who.
    Почему $who не $verb $adj $noun, пока работал $noun?
    Если $who уже $verb $noun, то $adj $noun не понадобится.
    """,
    "Как $who $verb $adj $noun",
    when="Вчера Весной Недавно Затем Утром Осенью Сначала Наконец Позже Зимой",
    who="жители инженеры студенты учёные строители врачи фермеры историки водители соседи",
    adj="старый новый городской небольшой главный северный удобный тихий сложный местный редкий",
    noun="""мост завод музей парк вокзал архив канал рынок театр маршрут проект склад порт сервер
        журнал датчик тоннель стадион маяк каталог""",
    verb="осмотрели построили обсудили проверили открыли описали обновили изучили нашли сохранили",
)

ARABIC = _language(
    "ar",
    """
    $when $verb $who $noun $adj قرب $noun.
    $verb $who $noun بعد $n يومًا من افتتاح $noun $adj.
    هل $verb $who $noun $adj قبل $noun؟
    قال $who إن $noun $adj أكبر من $noun، ثم $verb $who $noun.
    """,
    "$who و$noun $adj",
    when="أمس صباحًا مؤخرًا أخيرًا اليوم لاحقًا في_الربيع في_الشتاء",
    who="السكان المهندسون الطلاب الباحثون المزارعون الزوار العمال المعلمون الأطباء التجار",
    adj="القديم الجديد الكبير الصغير الشمالي الرئيسي الهادئ الحديث البعيد المحلي الواسع",
    noun="""الجسر المتحف السوق الميناء المصنع الطريق المشروع المسرح المطار النفق الملعب المخزن
        البرج المختبر الفندق المكتب""",
    verb="زار فحص وصف افتتح ناقش أصلح درس صمم راجع طور",
)

# Every character here is in windows-1252, and some (œ, €) are not in Latin-1.
FRENCH = _language(
    "fr",
    """
    $when, les $who ont $verb le $noun $adj près du $noun.
    Le $noun $adj, $verb par les $who, coûte $n € par journée.
    « Nous avons $verb le $noun », déclarent $n $who au cœur du $noun $adj.
    Pourquoi les $who n’ont-ils pas $verb le $noun à côté du $noun ?
    """,
    "Le $noun $adj $verb par les $who",
    when="Hier Cet_été Récemment Ensuite Dès_février En_août À_l’aube Déjà",
    who="élèves ingénieurs pêcheurs voisins médecins maraîchers bénévoles libraires maçons",
    adj="rénové côtier fermé célèbre étroit désert ancien régional privé ombragé agréable",
    noun="musée marché théâtre château pont café lycée dépôt réseau phare sentier moulin verger",
    verb="visité réparé étudié décrit protégé dessiné inauguré mesuré nettoyé repéré",
)
