"""Results as JUnit XML. Only an item that computed the right result counts as passed."""

from __future__ import annotations

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from tilespec.results.records import Result
from tilespec.results.summary import backends_of

_TAGS = {"passed": None, "failed": "failure", "invalid": "error"}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def to_junit(results: Sequence[Result]) -> str:
    root = ElementTree.Element("testsuites")
    for backend in backends_of(results):
        suite = ElementTree.SubElement(root, "testsuite", name=backend)
        for result in results:
            if result.backend == backend:
                suite.append(_test_case(result))
        suite.set("tests", str(len(suite)))
        for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
            suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    return '<?xml version="1.0" encoding="utf-8"?>\n' + _NOT_XML.sub("\ufffd", text) + "\n"


def _test_case(result: Result) -> ElementTree.Element:
    attributes = {"classname": result.file, "name": result.name, "time": str(result.seconds)}
    element = ElementTree.Element("testcase", attributes)
    if tag := _TAGS.get(result.status, "skipped"):
        headline = ": ".join(filter(None, [result.status, result.message.partition("\n")[0]]))
        detail = ElementTree.SubElement(element, tag, message=headline)
        detail.text = result.message + (f"\nrerun: {result.rerun}" if result.rerun else "")
    return element
