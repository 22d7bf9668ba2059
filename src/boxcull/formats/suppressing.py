"""Suppression of saved detections, image by image."""

from collections.abc import Iterable

import numpy as np

from boxcull.detections import Detections
from boxcull.formats.protocol import Kept
from boxcull.formats.records import Record
from boxcull.names import NO_NAMES
from boxcull.operations.suppressing import apply_rules
from boxcull.options import SuppressionOptions
from boxcull.rules import Rules, read_rules


def suppress_records(records: Iterable[Record], options: SuppressionOptions) -> list[Kept]:
    kept: list[Kept] = []
    names = NO_NAMES
    rules: Rules | None = None
    for record in records:
        found = record.detections
        if not len(found):
            kept.append(Kept(np.arange(0), found))
            continue
        if rules is None or found.class_names is not names:
            names = found.class_names
            rules = read_rules(options, names)
        # Numbered, so that the survivors can be found in the file again.
        left = apply_rules(rules, _with_sources(found, np.arange(len(found))))
        rows = np.asarray(left.source_indices)
        sources = None if found.source_indices is None else found.source_indices[rows]
        kept.append(Kept(rows, _with_sources(left, sources)))
    return kept


def _with_sources(detections: Detections, sources: object) -> Detections:
    return Detections._adopt(**vars(detections) | {"source_indices": sources})
