"""Print the page of rules: `.venv-dev/bin/python scripts/rule_page.py > docs/reference/rules.md`."""

import re
import textwrap

from forgeline.rules import catalogue

HEAD = """\
<!-- Written by scripts/rule_page.py from src/forgeline/rules/. Edit those, not this page. -->

# Rules

Every finding names its rule, and `forgeline explain RULE` prints the text below. An error makes the exit
status 1; warnings and notes do not. The severity given here is the usual one. Any rule can be ignored, with a
reason, in [forgeline.toml](file-formats.md#forgelinetoml).

| Rule | Severity | Meaning |
|---|---|---|"""


def escaped(text: str) -> str:
    """Outside code spans, a rule's text is plain text and not Markdown."""
    return re.sub(r"`[^`]*`|([*<|\[]|\b_)", lambda found: f"\\{found[1]}" if found[1] else found[0], text)


def paragraph(text: str) -> str:
    return "\n" + textwrap.fill(text, 116, break_on_hyphens=False, break_long_words=False)


def main() -> None:
    print(HEAD)
    for rule in catalogue().values():
        print(f"| [`{rule.name}`](#{rule.name}) | {rule.severity} | {escaped(rule.summary)} |")
    for rule in catalogue().values():
        print(f"\n## {rule.name}")
        print(paragraph(escaped(f"{rule.summary} {rule.why}")))
        print(paragraph(f"**Fix:** {escaped(rule.fix)}"))


if __name__ == "__main__":
    main()
