"""Usage: count_tests.py REPORT... Adds up JUnit files; a missing one counts as a failure."""

import sys
from collections import Counter
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "skipped" if case.find("skipped") is not None else "passed"


def main(reports: list[str]) -> int:
    counts: Counter[str] = Counter()
    for report in reports:
        try:
            counts.update(map(outcome, ElementTree.parse(report).iter("testcase")))
        except (OSError, ElementTree.ParseError):
            print(f"{report} was not written: its tests crashed or did not run")
            counts["failed"] += 1
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
