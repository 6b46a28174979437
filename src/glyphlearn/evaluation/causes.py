"""Name the likeliest cause of a line model's high expected error, from what teaching found out."""

import unicodedata

from glyphlearn.evaluation.summary import Summary

RARE = 5  # A character that was seen fewer times is hardly learnt.
RARE_TEXT = 0.15  # of the text, from which rare characters explain a high error
MISLABELLED = 0.1  # of the lines
HOPELESS = 0.6  # a CER that the right texts never leave, even in a new script
AMPLE = 1_000  # characters, with which it is not for want of text
LAST_LATIN = "\u0250"  # PP-OCRv6 is sure to know the letters before this one.
CONVENTION = 0.4  # of the errors, from which one kind of them is the cause


def likely_cause(summary: Summary, lines: int) -> str:
    """Return a sentence or two on why the error is high for these many taught `lines`, and what to do."""
    total, errors = sum(summary.counts.values()), sum(times for *_, times in summary.confusions)
    rare = sum(number for number in summary.counts.values() if number < RARE)
    if len(summary.suspects) > MISLABELLED * lines:
        return f"{len(summary.suspects):,} of the {lines:,} texts do not fit their images."
    if rare > RARE_TEXT * total:
        return f"{rare / total:.0%} of the text is characters seen under {RARE} times. Add lines with them."
    if (summary.error or 0) > HOPELESS and total > AMPLE:
        return (
            "Next to nothing was learnt from ample text, so the texts and the images do not belong together, "
            "or the images are not single upright lines."
        )
    kinds = {
        "spaces and punctuation": lambda pair: all(unicodedata.category(c)[0] in "PZ" for c in "".join(pair)),
        "capitals": lambda pair: pair[0].lower() == pair[1].lower(),
    }
    for kind, is_of_kind in kinds.items():
        share = sum(times for *pair, times in summary.confusions if is_of_kind(pair)) / max(errors, 1)
        if share > CONVENTION:
            return f"{share:.0%} of the errors are in {kind}. Type those as they stand in the images."
    helped = "PP-OCRv6" in summary.looks_at or not all(c < LAST_LATIN for c in summary.counts if c.isalpha())
    more = "" if helped else ', or teach with the extra "pretrained"'
    return f"The texts fit, but {lines:,} lines are too few for this kind of writing. Add more{more}."
