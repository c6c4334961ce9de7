"""Grammatical nonsense from templates, for pages that all differ. Every name in it is made up."""

import re
from collections.abc import Iterator, Mapping, Sequence
from random import Random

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

_BANKS: dict[str, Sequence[object]] = {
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

SENTENCES = Phrases(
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
    _BANKS,
)
HEADINGS = Phrases(
    """
    How $people $verb $the $adj $noun
    $Name to $verb its $adj $noun
    $Verb your $noun in $n $span
    $Adj $noun $did $near $Name
    Notes on $doing $the $noun
    $People and the $adj $noun
    """,
    _BANKS,
)
