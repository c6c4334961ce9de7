"""What a page declares in schema.org's JSON-LD and microdata, and in Open Graph's price."""

import json
import re
from collections.abc import Iterator
from html import unescape
from itertools import islice
from typing import NamedTuple

from wtb_async.page.html.boxes import Box
from wtb_async.page.html.reader import Reader

_MAX_VALUES = 2000
_NAMED = (
    "Product ProductGroup ProductModel IndividualProduct Vehicle Car Recipe HowTo Book Movie "
    "Course SoftwareApplication WebApplication MobileApplication VideoGame Event"
)
_POSTS = "DiscussionForumPosting SocialMediaPosting"
# Each row is a kind of fact, its properties, and the types that they count on: any, if none.
_FACTS = (
    ("name", "headline", ""),
    ("name", "name", f"{_NAMED} {_POSTS} Question"),
    ("name", "title", "JobPosting"),
    ("price", "price lowPrice highPrice", ""),
    ("rating", "ratingValue", "AggregateRating"),
    ("code", "sku", ""),
    ("date", "datePublished dateModified dateCreated datePosted startDate endDate", ""),
    ("ingredient", "recipeIngredient ingredients", ""),
    ("text", "recipeInstructions step", ""),
    ("text", "text", "HowToStep HowToDirection Question Answer Comment"),
    ("text", "text articleBody", _POSTS),
)
_KINDS = {
    (owner, name): kind
    for kind, names, owners in _FACTS
    for name in names.split()
    for owner in owners.split() or [""]
}
_PROPERTIES = frozenset(name for _, name in _KINDS)
_BESIDE_THE_PAGE = frozenset(
    {"ImageObject", "VideoObject", "WPHeader", "WebSite", "Review", "DeliveryChargeSpecification"}
)
_ARTICLES = ("Article", "BlogPosting")
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_WRAPPING = re.compile(r'^[^{\[]*(?:\[CDATA\[[^{\[]*)?|("(?:[^"\\]|\\.)*+")|,(?=\s*[}\]])')
_JSON = json.JSONDecoder(strict=False)  # sites leave line breaks in their strings


class Declared(NamedTuple):
    kind: str
    value: str
    box: Box | None = None  # the element whose own text shows it


class _Value(NamedTuple):
    owner: str  # the type of the item that has it
    name: str
    value: str
    box: Box | None = None


def declared_facts(page: Reader) -> list[Declared]:
    """Readers' comments count on a forum, but not under an article."""
    values = list(islice(_values(page), _MAX_VALUES))
    owners = {each.owner for each in values}
    is_article = any(owner.endswith(_ARTICLES) for owner in owners)
    is_article = is_article and owners.isdisjoint([*_POSTS.split(), "Question"])
    facts = []
    for owner, name, value, box in values:
        if owner in _BESIDE_THE_PAGE or (owner == "Comment" and is_article):
            continue
        general = "Event" if owner.endswith("Event") else owner
        if kind := _KINDS.get((general, name)) or _KINDS.get(("", name)):
            facts.append(Declared(kind, unescape(_TAG.sub("\f", unescape(value))).strip(), box))
    return facts


def is_json_ld(page: Reader, box: Box) -> bool:
    return box.tag.name == "script" and b"ld+json" in _attribute(page, box, "type").lower()


def _values(page: Reader) -> Iterator[_Value]:
    owners: dict[Box, str] = {}
    for box in page.declaring():
        if box.itemprop:
            yield from _microdata(page, box, owners)
        elif is_json_ld(page, box):
            yield from _json_ld(page.source_of(box).decode(errors="replace"))
        elif box.tag.name == "meta" and _attribute(page, box, "property").endswith(
            b":price:amount"
        ):
            yield _Value(
                "Offer", "price", _attribute(page, box, "content").decode(errors="replace")
            )


def _json_ld(source: str) -> Iterator[_Value]:
    pending: list[tuple[str, str, object]] = [("", "", _parsed(source))]
    while pending:
        owner, name, value = pending.pop()
        if isinstance(value, dict):
            owner = _type_of(value.get("@type"))
            pending += [
                (owner, key, member)
                for key, member in reversed(value.items())
                if key in _PROPERTIES or isinstance(member, dict | list)
            ]
            if "@value" in value:
                pending.append((owner, name, value["@value"]))
        elif isinstance(value, list):
            pending += [(owner, name, member) for member in reversed(value)]
        elif name in _PROPERTIES and value is not None:
            yield _Value(owner, name, str(value))


def _parsed(source: str) -> object:
    """Also from inside a comment, and with a comma after the last member."""
    for is_mended in (False, True):
        try:
            return _JSON.raw_decode(_WRAPPING.sub(r"\1", source) if is_mended else source.strip())[
                0
            ]
        except (ValueError, RecursionError):
            continue
    return None


def _type_of(said: object) -> str:
    """Of several, one that has facts."""
    types = [re.split("[/:]", str(each).strip("/"))[-1] for each in _listed(said)]
    return next((each for each in types if (each, "name") in _KINDS), types[0] if types else "")


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value] if value else []


def _microdata(page: Reader, box: Box, owners: dict[Box, str]) -> Iterator[_Value]:
    names = _attribute(page, box, "itemprop").decode(errors="replace").split()
    for name in names:
        if name in _PROPERTIES and page.attribute(box, "itemscope") is None:
            value = _attribute(page, box, "content") or _attribute(page, box, "datetime")
            shown = box if page.text_of(box).strip() else None
            yield _Value(
                _owner(page, box.parent, owners), name, value.decode(errors="replace"), shown
            )


def _owner(page: Reader, box: Box, owners: dict[Box, str]) -> str:
    """The type of the nearest item, which `owners` remembers for each box on the way."""
    path = []
    while box.depth and box not in owners:
        path.append(box)
        if types := page.attribute(box, "itemtype"):
            owners[box] = _type_of(types.decode(errors="replace").split())
            break
        box = box.parent
    owner = owners.get(box, "")
    owners.update(dict.fromkeys(path, owner))
    return owner


def _attribute(page: Reader, box: Box, name: str) -> bytes:
    return page.attribute(box, name) or b""
