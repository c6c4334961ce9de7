"""What the protocol asks of a site list before a run on it is valid."""

from collections.abc import Mapping

from wtb_async.records.session import Category

MIN_SITES = 20
MIN_CATEGORIES = 3
MAX_CATEGORY_PERCENT = 40


def shortfalls(counts: Mapping[Category, int]) -> list[str]:
    """Each minimum that a list with these counts misses, in plain words."""
    total = sum(counts.values())
    represented = sum(1 for count in counts.values() if count)
    found = []
    if total < MIN_SITES:
        noun = "site" if total == 1 else "sites"
        found.append(f"{total} {noun}; the protocol needs at least {MIN_SITES}")
    if represented < MIN_CATEGORIES:
        noun = "category" if represented == 1 else "categories"
        found.append(f"{represented} {noun}; the protocol needs at least {MIN_CATEGORIES}")
    for category, count in counts.items():
        if count * 100 > total * MAX_CATEGORY_PERCENT:
            # Rounded up, so that a share just past the cap never reads as the cap itself.
            percent = -(-count * 1000 // total) / 10
            found.append(
                f"{category} has {count:,} of {total:,} sites ({percent:g}%); "
                f"the protocol allows at most {MAX_CATEGORY_PERCENT}% in one category"
            )
    return found
