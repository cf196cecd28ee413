"""Escaping in the shared HTML helpers."""

import htpy as h

from dradar_operator.report.render.html_elements import render_repeated, serialize_html


def test_render_repeated_escapes_attributes_and_text():
    elements = render_repeated(h.a(title="%s")["%s"], [('"><b>', "<b>%s&"), (1, "text")])
    expected = '<p><a title="&#34;&gt;&lt;b&gt;">&lt;b&gt;%s&amp;</a><a title="1">text</a></p>'
    assert serialize_html(h.p[elements]) == expected


def test_serialize_html_escapes_control_characters_and_surrogates():
    assert serialize_html(h.p(title="\u202e")["\x1b\ud800\n"]) == '<p title="\\u202e">\\x1b\\ud800\n</p>'
