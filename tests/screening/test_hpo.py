import json

import pandas as pd
import pytest

from digenic_db import InputError
from digenic_db.screening import search_hpo_terms
from digenic_db.screening.hpo import read_terms
from digenic_db.screening.hpo_index import load_hpo_index

SEIZURE, DEAFNESS, SEVERE_DISABILITY = "HP:0001250", "HP:0000407", "HP:0010864"
YAML_PACKET = f"""id: a
subject:
  id: 007
  sex: FEMALE
phenotypicFeatures:
  - type: {{id: "{SEIZURE}"}}
  - type:
      id: {DEAFNESS}
    excluded: true
"""


def read_ids(source):
    terms, term_ids = read_terms(source), load_hpo_index().term_ids
    return [term_ids[term] for term in terms.observed], [term_ids[term] for term in terms.excluded]


@pytest.mark.parametrize(
    ("text", "observed", "excluded"),
    [
        ("hp:1250; HP_0000407,HP:9999999 HP:0000007", [SEIZURE, DEAFNESS], []),
        ("SEIZURES, intellectual disability, severe", [SEIZURE, SEVERE_DISABILITY], []),
        (
            f"Seizure ({SEIZURE}); {SEVERE_DISABILITY} Intellectual disability, severe",
            [SEIZURE, SEVERE_DISABILITY],
            [],
        ),
        (
            f"Seizure, no intellectual disability, severe; NOT {DEAFNESS}",
            [SEIZURE],
            [SEVERE_DISABILITY, DEAFNESS],
        ),
        (f"{SEVERE_DISABILITY}, no Intellectual disability", [SEVERE_DISABILITY], []),
        ("HP:0002631", ["HP:0002616"], []),
    ],
)
def test_terms_by_id_and_by_name(text, observed, excluded):
    assert read_ids(text) == (observed, excluded)


@pytest.mark.parametrize("disease", ["OMIM:154700", "MIM #154700", "ORPHA:558", "marfan syndrome"])
def test_a_disease_stands_for_its_frequent_terms(disease):
    observed, _ = read_ids(disease)
    assert "HP:0001166" in observed and 10 <= len(observed) <= 30


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("HP:9999999", "no usable term"),
        ("no Seizure", "no usable term"),
        (f"{DEAFNESS},0001300", "'0001300' in `hpo` is not"),
        ("arachnodact", "Similar terms: Arachnodactyly"),
        ("OMIM:1", "no terms for OMIM:1"),
        ("absent.txt", "does not exist"),
    ],
)
def test_unusable_text_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_terms(text)


@pytest.mark.parametrize(
    "content",
    [
        YAML_PACKET,
        json.dumps(
            {"phenotypicFeatures": [{"type": {"id": SEIZURE}}, {"type": {"id": DEAFNESS}, "negated": True}]}
        ),
        f"term,label,excluded\n{SEIZURE},Seizure,no\n{DEAFNESS},Deafness,yes\n",
        f"observed\texcluded\n{SEIZURE}\t{DEAFNESS}\n",
        f"{SEIZURE}\tpresent\n{DEAFNESS}\tabsent\n",
        f"{SEIZURE} No label of HPO\n{DEAFNESS} excluded\n",
        "# Terms\nSeizure\nno Sensorineural hearing impairment\n",
    ],
)
def test_files_keep_excluded_terms_apart(tmp_path, content):
    (tmp_path / "terms").write_text(content)
    assert read_ids(tmp_path / "terms") == ([SEIZURE], [DEAFNESS])


def test_a_phenopackets_subject_selects_the_sample(db, tmp_path):
    (tmp_path / "p.yaml").write_text(YAML_PACKET)
    sheet = pd.DataFrame({"sample": ["007", "007", "other", "other"], "gene": ["BBS1", "BBS2"] * 2})
    assert db.screen(sheet, hpo=tmp_path / "p.yaml").verdicts["sample"].tolist() == ["007"]
    with pytest.raises(InputError, match="subject is '007', but the samples are other"):
        db.screen(sheet[2:], hpo=tmp_path / "p.yaml")
    with pytest.raises(InputError, match="subject is the sample 007"):
        db.screen(sheet, hpo=tmp_path / "p.yaml", samples="other")
    assert "is used for other" in db.screen(sheet[2:], hpo=tmp_path / "p.yaml", samples="other").warnings[0]
    assert len(db.screen(["BBS1", "BBS2"], hpo=tmp_path / "p.yaml").pairs) == 1


def test_a_term_annotated_in_no_patient_does_not_match(bundled):
    pair = bundled.screen(["ANTXR2", "MECP2"], hpo="HP:0001249").pairs.iloc[0]
    assert (pair.phenotype_a, pair.phenotype_b) == (0, 1)


def test_search_by_name_synonym_and_id():
    assert search_hpo_terms("seiz", 3).iloc[0].tolist() == [SEIZURE, "Seizure"]
    assert DEAFNESS in set(search_hpo_terms("deafness sensorineural")["id"])
    assert search_hpo_terms("hp:1250")["name"].tolist() == ["Seizure"]
    assert search_hpo_terms("autosomal recessive inheritance").empty and search_hpo_terms(" ").empty
