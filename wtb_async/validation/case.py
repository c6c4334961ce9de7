"""Everything that the rules judge one result by."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

import msgspec

from wtb_async.validation.row_facts import RowFacts
from wtb_async.validation.run_facts import RunFacts


class Case(msgspec.Struct, kw_only=True, frozen=True):
    sections: Mapping[str, Any]  # the result's top-level keys that have the right shape
    rows: RowFacts | None  # None when `results` does not
    run: RunFacts | None  # None without a journal
    as_of: datetime
    tokenizer_justification: str | None = None
