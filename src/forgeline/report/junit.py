"""JUnit XML, which most CI services can show."""

from collections.abc import Sequence
from xml.etree import ElementTree

from forgeline.findings import Finding
from forgeline.report.model import Case, Report, printable


def render(report: Report) -> str:
    tried = [(case, [f for f in report.findings if _names(f, case)]) for case in report.cases]
    others = [f for f in report.findings if not any(_names(f, case) for case in report.cases)]
    if others or not tried:
        tried.append((Case(name=report.title), others))

    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(root, "testsuite", name=printable(report.title), tests=str(len(tried)))
    suite.extend(_case(case, findings, report.title) for case, findings in tried)
    suite.set("failures", str(len(suite.findall("testcase[failure]"))))
    suite.set("skipped", str(len(suite.findall("testcase[skipped]"))))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _names(finding: Finding, case: Case) -> bool:
    return case.name in finding.variants or case.name == finding.file


def _case(case: Case, findings: Sequence[Finding], suite: str) -> ElementTree.Element:
    element = ElementTree.Element(
        "testcase", classname=printable(suite), name=printable(case.name), time=f"{case.seconds:.1f}"
    )
    errors = [finding for finding in findings if finding.severity == "error"]
    remarks = [finding for finding in findings if finding.severity != "error"]
    if errors:
        headline = printable(errors[0].message.partition("\n")[0])
        ElementTree.SubElement(element, "failure", type=errors[0].rule, message=headline).text = _text(errors)
    elif case.skipped:
        ElementTree.SubElement(element, "skipped", message=printable(case.skipped))
    if remarks:
        ElementTree.SubElement(element, "system-out").text = _text(remarks)
    return element


def _text(findings: Sequence[Finding]) -> str:
    parts = ((f"{f.severity}[{f.rule}]: {f.message}", f.place, f.fix) for f in findings)
    return printable("\n\n".join("\n".join(filter(None, lines)) for lines in parts))
