"""One JSON object, for programs."""

import json
from dataclasses import asdict

from forgeline.report.model import Report

SCHEMA = 1


def render(report: Report) -> str:
    findings = [asdict(finding) for finding in report.findings]
    return json.dumps({"schema": SCHEMA, **report.data, "findings": findings}, indent=2) + "\n"
