import gzip

import pytest

from digenic_db._io.obo import OboTerm, read_obo
from digenic_db.errors import InputError

TEXT = r"""format-version: 1.2
data-version: releases/2026-01-01

[Term]
id: X:2
name: left \"arm\" ! a comment
namespace: anatomy
def: "A definition with an unbalanced [ bracket"
synonym: "the \"limb\"" EXACT layperson []
synonym: "appendage" BROAD []
alt_id: X:9
is_a: X:1 {source="a"} ! root
relationship: part_of X:4 ! body
relationship: regulates X:5

[Typedef]
id: part_of
name: part of

[Term]
id: X:3
is_obsolete: true
replaced_by: X:2
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_reads_terms_and_skips_other_stanzas(tmp_path, newline):
    path = tmp_path / "x.obo.gz"
    path.write_bytes(gzip.compress(TEXT.replace("\n", newline).encode()))
    ontology = read_obo(path)
    assert ontology.version == "releases/2026-01-01"
    assert ontology.terms == [
        OboTerm("X:2", 'left "arm"', "anatomy", ["X:1"], ["X:4"], ["X:9"], synonyms=['the "limb"']),
        OboTerm("X:3", replaced_by=["X:2"], is_obsolete=True),
    ]


@pytest.mark.parametrize("text", ["<html>Not found</html>", "[Term]\nname: no id\n"])
def test_rejects_other_content(tmp_path, text):
    (tmp_path / "x.obo").write_text(text)
    with pytest.raises(InputError, match="not an OBO file"):
        read_obo(tmp_path / "x.obo")
