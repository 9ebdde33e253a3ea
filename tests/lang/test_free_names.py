"""Every word that the language has gained since format version 1 is still free as a name."""

import pytest

from rewrite.lang.show import term_text
from rewrite.sources import load_text

WORDS = "enum flag freeze invalid modifier nonstrict poison promises result sizes trap where"
USES = """
option W
fact W_known(W)
op same(W) = W
W: iadd(W, 0) => W
    if option.W and W_known(W)
pass W
layer nir
op W(a) = a
W(a) => a
W
    (b) as W => b if used_once(W)
for W in 8 { W{W}: isub(a@W, #c) => a if ieq(c, 0) }
for x in W { same(x) => x }
alias W_too = W
W_too(W) => W
"""


def read(word):
    def shown(rule):
        (form,) = rule.forms
        sides = term_text(form.pattern), term_text(form.replacement)
        return " ".join((rule.label, rule.pass_name, *sides, str(form.sizings)))

    return [shown(rule) for rule in load_text(USES.replace("W", word)).rules]


@pytest.mark.parametrize("word", WORDS.split())
def test_a_word_reads_as_any_other_name(word):
    expected = [line.replace("plain", word) for line in read("plain")]
    assert read(word) == expected
    assert len(expected) == 6
