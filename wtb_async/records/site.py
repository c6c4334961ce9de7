"""A site to measure."""

from enum import StrEnum

import msgspec


class Category(StrEnum):
    """The protocol's four categories, in its order."""

    SAAS = "SaaS & Cloud"
    NEWS = "News & Media"
    DEV = "Dev Tools"
    GENERAL = "General"


class Site(msgspec.Struct, frozen=True, gc=False):
    url: str
    category: Category = Category.GENERAL
