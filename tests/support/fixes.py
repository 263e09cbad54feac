"""A cure's cases as a table: objects and choices in, steps out."""

import pytest

from tests.support.table import ALL_RULES, NOW
from tests.support.views import from_a_dump, live


def fix_of(objects, **chosen):
    """Of the one finding, once a cluster and a dump have given the same."""
    (finding,) = live(objects, ALL_RULES, NOW)
    assert [each.fix for each in from_a_dump(objects, ALL_RULES, NOW)] == [finding.fix]
    assert not finding.fix or finding.fix.steps, finding.fix.only_printed
    return finding.fix and finding.fix.given(chosen)


def in_short(fix):
    """Such as `needs channel (a, b)`, and `patch Subscription db: spec.channel: a -> b`."""
    needs = [
        f"needs {each.key}" + (f" ({', '.join(each.choices)})" if each.choices else "")
        for each in fix.needs
    ]
    return [*needs, *map(_step, fix.steps)]


def fix_table(rows):
    """`rows` maps a name to (objects, choices, line of `in_short`, ...). No lines, no fix."""

    @pytest.mark.parametrize("row", rows.values(), ids=rows)
    def test(row):
        objects, chosen, *expected = row
        fix = fix_of(objects, **chosen)
        assert (in_short(fix) if fix else []) == expected

    return test


def _step(step):
    words = f"{step.verb} {step.target.kind} {step.target.name}" if step.target else step.verb
    marks = [*(["loses"] if step.loses else []), *(["at source"] if step.source else [])]
    words += f" ({', '.join(marks)})" if marks else ""
    return ": ".join(filter(None, [words, "; ".join(map(str, step.changes))]))
