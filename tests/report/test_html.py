import lxml.html

from forgeline.findings import Finding
from forgeline.report import Cell, Paragraph, Report, Table, render

MARKUP = "</title></style></pre><img src=x onerror=\"alert('1')\">&amp;{{ 7 * 7 }}"


def page(**fields):
    return lxml.html.fromstring(render(Report(**fields), "html"))


def test_every_field_stays_text():
    finding = Finding(
        rule=MARKUP,
        severity="error",
        message=f"{MARKUP}\n{MARKUP}",
        fix=MARKUP,
        file=MARKUP,
        variants=(MARKUP,),
    )
    table = Table(title=MARKUP, columns=[f"{MARKUP}\n{MARKUP}"], rows=[[MARKUP]])
    sections = [table, Paragraph(title=MARKUP, text=MARKUP)]
    drawn = page(title=MARKUP, summary=MARKUP, sections=sections, findings=[finding])
    assert drawn.find(".//img") is None
    assert drawn.body.text_content().count(MARKUP) == 14


def test_the_page_needs_nothing_else():
    drawn = page(title="t", sections=[Table(columns=["a"], rows=[[Cell("native", "good")]])])
    assert list(drawn.iterlinks()) == []
    assert drawn.find(".//script") is None
    assert drawn.find_class("good")[0].text == "native"


def test_what_utf_8_cannot_hold_is_spelt_out():
    assert page(title="a\udcff\u202eb").findtext(".//h1") == "a\\udcff\\u202eb"
