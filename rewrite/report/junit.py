"""The report as JUnit XML: a suite for each file, and a test case for each rule.

It keeps to `junit-10.xsd`, since Jenkins's xUnit plugin refuses any other attribute.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from rewrite.report.results import Result
from rewrite.report.text import explanation, printable


def junit_report(results: Sequence[Result]) -> str:
    files: dict[str, list[Result]] = {}
    for result in results:
        files.setdefault(printable(result.rule.span.file), []).append(result)
    root = Element("testsuites", _counts(results), name="rewrite")
    for file, members in files.items():
        skipped = str(sum(result.known for result in members))
        suite = SubElement(
            root, "testsuite", _counts(members), skipped=skipped, name=file, file=file
        )
        seen: Counter[str] = Counter()
        for result in members:
            name = printable(result.rule.label)
            seen[name] += 1  # GitLab drops cases that repeat a name.
            name += f" #{seen[name]}" if seen[name] > 1 else ""
            case = SubElement(suite, "testcase", name=name, classname=file)
            if result.known:
                reason = result.known_reason and f": {printable(result.known_reason)}"
                SubElement(case, "skipped", message=f"{result.status}, in the baseline{reason}")
            elif result.finding:
                message = printable(result.headline)
                failure = SubElement(case, "failure", type=result.status, message=message)
                failure.text = explanation(result)
            if result.warnings:
                SubElement(case, "system-out").text = "\n".join(map(printable, result.warnings))
    indent(root)
    body = tostring(root, encoding="us-ascii").decode()  # right in any encoding of the output
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}'


def _counts(results: Sequence[Result]) -> dict[str, str]:
    return {
        "tests": str(len(results)),
        "failures": str(sum(result.fails for result in results)),
        "errors": "0",
    }
