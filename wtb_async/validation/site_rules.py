"""The protocol's rules for the choice of sites."""

from collections import Counter

from wtb_async.records.session import Category
from wtb_async.reports.wording import counted
from wtb_async.sources.categories import MAX_CATEGORY_PERCENT, MIN_CATEGORIES, MIN_SITES, share_of
from wtb_async.sources.urls import quoted
from wtb_async.validation.facts import Facts, RowFacts
from wtb_async.validation.findings import Examples, Finding, failed, not_checkable, passed, warned

_MIN_SUCCESSES = 20
_RECOMMENDED_SITES = 50
_NEARLY_ALL_PERCENT = 80
_CATEGORIES = tuple(Category)


def sites(rows: RowFacts, _: Facts) -> Finding:
    total = rows.attempted.total()
    found, remedy = counted(total, "site"), "Add sites to the list and run again."
    if total < MIN_SITES:
        return failed(f"{found}; the protocol needs at least {MIN_SITES}", remedy)
    if total < _RECOMMENDED_SITES:
        return warned(f"{found}; the protocol recommends {_RECOMMENDED_SITES} or more", remedy)
    return passed(f"{found}; at least {MIN_SITES} are needed")


def successes(rows: RowFacts, _: Facts) -> Finding:
    total, succeeded = rows.attempted.total(), rows.succeeded.total()
    found = f"{succeeded:,} of {counted(total, 'site')} succeeded; {_MIN_SUCCESSES} must"
    if total < MIN_SITES:
        return not_checkable(f"{found}, which takes a longer list", "Meet `sites` first.")
    if succeeded < _MIN_SUCCESSES:
        return failed(found, "Add sites and run again. Keep the failures in the list.")
    return passed(found)


def categories(rows: RowFacts, _: Facts) -> Finding:
    missing = [name for name in _CATEGORIES if not rows.attempted[name]]
    present = len(_CATEGORIES) - len(missing)
    found = f"{present} of the protocol's {len(_CATEGORIES)} categories"
    others = Examples(quoted(name) for name in rows.attempted if name not in _CATEGORIES)
    if others:
        found += f", and {counted(others.count, 'other')} that it does not know ({others})"
    remedy = f"Add sites of: {', '.join(missing)}."
    if present < MIN_CATEGORIES:
        return failed(f"{found}; it needs at least {MIN_CATEGORIES}", remedy)
    if others:
        return warned(found, f"Use only: {', '.join(_CATEGORIES)}.")
    return warned(f"{found}; it recommends all", remedy) if missing else passed(found)


def category_share(rows: RowFacts, _: Facts) -> Finding:
    if not rows.attempted:
        return not_checkable("There are no sites", "Meet `sites` first.")
    over, found = _largest(rows.attempted, "sites")
    found += f"; at most {MAX_CATEGORY_PERCENT}% may be in one category"
    if len(rows.attempted) < MIN_CATEGORIES:
        return not_checkable(f"{found}, which takes more of them", "Meet `categories` first.")
    remedy = "Add sites of the other categories and run again."
    if over:
        return failed(found, remedy)
    if rows.succeeded:
        over, among_successes = _largest(rows.succeeded, "successes")
        if over:
            return warned(f"The list is within the cap, but {among_successes}", remedy)
    return passed(found)


def unique_urls(rows: RowFacts, _: Facts) -> Finding:
    remedy = "List each page once and run again."
    if repeated := rows.repeated:
        return failed(f"{counted(repeated.count, 'repeated URL')}: {repeated}", remedy)
    if alike := rows.nearly_repeated:
        found = counted(alike.count, "URL")
        return warned(f"{found} repeated but for the scheme, www or a last slash: {alike}", remedy)
    return passed("No URL appears twice")


def failure_reasons(rows: RowFacts, _: Facts) -> Finding:
    failures = counted(rows.attempted.total() - rows.succeeded.total(), "failure")
    if missing := rows.unexplained:
        return failed(
            f"No reason for {missing.count:,} of {failures}: {missing}",
            "Say in `failure_reason` why each one failed.",
        )
    return passed(f"{failures}, none without a reason")


def public_sites(rows: RowFacts, facts: Facts) -> Finding:
    if private := rows.not_public or (facts.run and facts.run.led_private):
        return failed(
            f"{counted(private.count, 'site')} cannot be public: {private}",
            "Measure only sites that anyone can reach without logging in.",
        )
    if facts.run and facts.run.journal.run.settings.allow_private:
        return warned(
            "Run with --allow-private, so a public name may have led to a private address",
            "Run again without --allow-private.",
        )
    return passed("No private address, reserved name or login in a URL; the sites were not fetched")


def domains(rows: RowFacts, _: Facts) -> Finding:
    if rows.main_domain is None:
        return passed("No domain has more than half of the sites; who owns them was not checked")
    (domain, count), total = rows.main_domain, rows.attempted.total()
    found = f"{quoted(domain)} has {share_of(count, total, 'sites')}"
    remedy = "Measure sites of many owners, and none that you control."
    if count * 100 >= total * _NEARLY_ALL_PERCENT:
        return failed(f"{found}, which is nearly all", remedy)
    return warned(found, remedy)


def _largest(counts: Counter[str], noun: str) -> tuple[bool, str]:
    """Whether the largest category is over the cap, and its share in words."""
    [(name, count)], total = counts.most_common(1), counts.total()
    shown = name if name in _CATEGORIES else quoted(name)
    return count * 100 > total * MAX_CATEGORY_PERCENT, f"{shown} has {share_of(count, total, noun)}"
