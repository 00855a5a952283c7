import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from digenic_db import InputError
from digenic_db.screening.pedigree import Individual, read_pedigree
from tests._variants.inputs import format_record, write_ped, write_vcf

TRIO = ("kid", "dad", "mum")
PAR, NOT_PAR = ("X", 2_781_479), ("X", 2_781_480)


def screen_trio(db, directory, a, b, *, sex=2, father_status=1, site=None, **options):
    """`a` is a list of BBS1 genotypes, and `b` BBS2's, each as "kid dad mum"."""
    lines = [
        format_record("BBS1", *calls.split(), offset=n, site=site, format_keys="GT:GQ")
        for n, calls in enumerate(a)
    ]
    ped = write_ped(directory, f"F kid dad mum {sex} 2", f"F dad 0 0 1 {father_status}", "F mum 0 0 2 1")
    path = write_vcf(directory, [*lines, format_record("BBS2", *b.split())], TRIO)
    return db.screen(path, ped=ped, samples=["kid"], **options).pairs.iloc[0]


@pytest.mark.parametrize(
    ("a", "b", "verdict", "origin", "zygosity"),
    [
        (["0/1 0/1 0/0"], "0/1 0/0 0/1", "fits", "father", "heterozygous"),
        (["0/1 0/1 0/0"], "0/1 0/1 0/0", "against", "father", "heterozygous"),
        (["0/1 0/0 0/0"], "0/1 0/1 0/0", "fits", "de novo", "heterozygous"),
        (["1/1 0/1 0/1"], "0/1 0/1 0/0", "fits", "both", "homozygous"),
        (["1/1 1/1 0/1"], "0/1 0/1 0/0", "against", "both", "homozygous"),
        (["0/1 1/1 0/1"], "0/1 0/0 0/0", "fits", "father", "heterozygous"),
        (["1/1 0/0 0/1"], "0/1 0/1 0/0", "fits", "mother, and de novo or a deletion", "homozygous"),
        (["0/1 0/1 0/0"] * 2, "0/1 0/1 0/0", "against", "father; father", "heterozygous (in cis)"),
        (["0/1 0/1 0/0", "0/1 0/0 0/1"], "0/1 0/1 0/0", "fits", "father; mother", "compound heterozygous"),
        (["0|1 . .", "1|0 . ."], "0/1 0/1 0/0", "undetermined", "unknown; unknown", "compound heterozygous"),
        (["0/1 ./. 0/0"], "0/1 0/1 0/0", "undetermined", "unknown (not mother)", "heterozygous"),
        (["0/1 0/. 0/0"], "0/1 0/0 0/1", "undetermined", "unknown (not mother)", "heterozygous"),
        (["0/1 0/0:5 0/0"], "0/1 0/1 0/0", "undetermined", "unknown (not mother)", "heterozygous"),
        (["0/1 0/1 0/1"], "0/1 0/0 0/0", "undetermined", "unknown (both carry it)", "heterozygous"),
    ],
)
def test_segregation_table(db, tmp_path, a, b, verdict, origin, zygosity):
    pair = screen_trio(db, tmp_path, a, b)
    assert (pair.segregation, pair.origin_a, pair.zygosity_a) == (verdict, origin, zygosity)


@pytest.mark.parametrize(
    ("status", "b", "verdict"),
    [(2, "0/1 0/1 0/0", "fits"), (2, "0/1 0/0 0/1", "against"), (0, "0/1 0/1 0/0", "undetermined")],
)
def test_a_parents_status_decides(db, tmp_path, status, b, verdict):
    assert screen_trio(db, tmp_path, ["0/1 0/1 0/0"], b, father_status=status).segregation == verdict


@pytest.mark.parametrize(
    ("sex", "site", "calls", "verdict", "origin", "zygosity"),
    [
        (1, NOT_PAR, "1 0 0/1", "fits", "mother", "hemizygous"),
        (1, NOT_PAR, "1/1 ./. 0/1", "fits", "mother", "hemizygous"),
        (1, NOT_PAR, "1|1 1/1 0/0", "fits", "de novo", "hemizygous"),
        (1, NOT_PAR, "1/1 0/0 1/1", "against", "mother", "hemizygous"),
        (1, PAR, "1/1 0/1 0/1", "fits", "both", "homozygous"),
        (1, PAR, "0/1 0/1 0/0", "fits", "father", "heterozygous"),
        (1, ("Y", 5_000_000), "1 1 ./.", "fits", "father", "hemizygous"),
        (2, NOT_PAR, "0/1 1 0/0", "fits", "father", "heterozygous"),
        (2, NOT_PAR, "1/1 1/1 0/1", "fits", "both", "homozygous"),
    ],
)
def test_sex_chromosomes(db, tmp_path, sex, site, calls, verdict, origin, zygosity):
    pair = screen_trio(db, tmp_path, [calls], "0/1 0/0 0/1", sex=sex, site=site)
    assert (pair.segregation, pair.origin_a, pair.zygosity_a) == (verdict, origin, zygosity)


def test_flags_a_males_heterozygous_x_and_an_unstated_sex(db, tmp_path, caplog):
    assert (
        "male's X" in screen_trio(db, tmp_path, ["0/1 0/0 0/1"], "0/1 0/1 0/0", sex=1, site=NOT_PAR)["flags"]
    )
    screen_trio(db, tmp_path, ["0/1 0/0 0/1"], "0/1 0/1 0/0", sex=0, site=NOT_PAR)
    assert "Sex is not given for kid" in caplog.text


def test_larger_families_demote_or_drop(db, tmp_path):
    calls = {"BBS1": "0/1 0/1 0/1", "BBS2": "0/1 0/1 0/1", "TTN": "0/1 0/1 0/0", "BBS4": "0/1 0/0 0/0"}
    path = write_vcf(
        tmp_path,
        [format_record(gene, *each.split()) for gene, each in calls.items()],
        ("kid", "sister", "brother"),
    )
    ped = write_ped(tmp_path, "F kid dad mum 1 2", "F sister dad mum 2 2", "F brother dad mum 1 1")
    pairs = db.screen(path, ped=ped).pairs.query("sample == 'kid'")
    assert pairs["segregation"].tolist() == ["fits"] * 2 + ["against"] * 4
    assert set(pairs["segregation_note"]) >= {
        "unaffected brother has the whole genotype",
        "affected sister does not carry both genes",
    }
    assert set(db.screen(path, ped=ped, drop_against=True).pairs["gene_b"]) == {"TTN"}


def test_duos_and_sheets_leave_absent_calls_unknown(db, tmp_path):
    ped = write_ped(tmp_path, "F kid dad mum 2 2", "F dad 0 0 1 1", "F mum 0 0 2 1")
    sheet = pd.DataFrame(
        {"gene": ["BBS1", "BBS2"], "effect": "missense", "gnomad": 0, "kid": "het", "mum": ["het", "0/0"]}
    )
    pair = db.screen(sheet, ped=ped).pairs.iloc[0]
    assert (pair.segregation, pair.origin_a, pair.origin_b) == (
        "undetermined",
        "unknown (mother carries it)",
        "unknown (not mother)",
    )
    assert db.screen(sheet.assign(dad=["ref", "het"]), ped=ped).pairs.at[0, "segregation"] == "fits"


def test_a_sheets_row_without_a_call_is_unknown(db, tmp_path):
    ped = write_ped(tmp_path, "F kid dad mum 2 2", "F dad 0 0 1 1", "F mum 0 0 2 1")
    sheet = pd.DataFrame({"sample": ["kid", "dad"] * 2, "gene": ["BBS1", "BBS1", "BBS2", "BBS2"], "chrom": 1})
    sheet = sheet.assign(pos=[1, 1, 2, 2], effect="missense", gnomad=0, gt=["0/1", "./.", "", "0/1"])
    pair = db.screen(sheet, ped=ped).pairs.iloc[0]
    assert (pair.origin_a, pair.origin_b, pair.zygosity_b) == (
        "unknown",
        "unknown (father carries it)",
        "unknown",
    )


def test_pedigrees_as_people_save_them(db, tmp_path):
    path = write_vcf(
        tmp_path,
        [format_record("BBS1", "0/1", "0/1", "0/0"), format_record("BBS2", "0/1", "0/0", "0/1")],
        TRIO,
    )
    text = "Our family\nFamily;ID;Father;Mother;Sex;Status\n\nF;kid;dad;mum;F;Affected\nF;dad;;;M;1\nF;mum;0;0;2;1\n"
    (tmp_path / "a.csv").write_text(text, "utf-8-sig")
    assert db.screen(path, ped=tmp_path / "a.csv").pairs["segregation"].tolist() == ["fits"]
    for rows, message in (
        (["F other 0 0 1 2"], "No individual"),
        (["F kid 0 0 1 1"], "No sample is affected"),
        (["F kid mum dad 1 2", "F mum 0 0 2 1"], "listed as female"),
        (["F kid 0 0 1 2", "F dad 0 0 1"], "needs family"),
        (["F kid 0 0 1 2", "F dad 0 0 1 3"], "status is 1"),
    ):
        with pytest.raises(InputError, match=message):
            db.screen(path, ped=write_ped(tmp_path, *rows))


def test_unrelated_samples_under_one_family_id_are_refused(db, tmp_path):
    names = [f"p{number}" for number in range(501)]
    (tmp_path / "all.ped").write_text("".join(f"0 {name} 0 0 1 2\n" for name in names))
    sheet = pd.DataFrame({"sample": names, "gene": "BBS1"})
    with pytest.raises(InputError, match="different family ids"):
        db.screen(sheet, ped=tmp_path / "all.ped")
    # Only those with calls count.
    assert set(db.screen(sheet[:3], ped=tmp_path / "all.ped").verdicts["sample"]) == set(names[:3])


@pytest.mark.parametrize(
    "text",
    [
        "#FID IID PAT MAT SEX PHENO\nF kid dad mum 1 2\nF dad 0 0 1 1\nF mum 0 0 2 1",
        "# Columns: family person father mother sex status\nF kid dad mum 1 2\nF dad 0 0 1 1\nF mum 0 0 2 1",
        "Sample,Family,Mother,Father,Affected,Sex\nkid,F,mum,dad,2,1\ndad,F,n/a,,1,1\nmum,F,0,0,1,2",
        "F kid dad mum 1.0 2.0\nF dad 0.0 0.0 1.0 1.0\nF mum 0.0 0.0 2.0 1.0",
    ],
)
def test_a_pedigrees_header_says_which_column_is_which(tmp_path, text):
    (tmp_path / "a.ped").write_text(text)
    assert list(read_pedigree(tmp_path / "a.ped").values()) == [
        Individual("kid", "F", "dad", "mum", "male", True),
        Individual("dad", "F", None, None, "male", False),
        Individual("mum", "F", None, None, "female", False),
    ]


def test_a_later_column_never_displaces_the_sixth_as_status(tmp_path):
    (tmp_path / "a.ped").write_text("FID IID PAT MAT SEX diagnosis smoking_status\nF kid 0 0 1 2 1")
    with pytest.raises(InputError, match="may be the status too"):
        read_pedigree(tmp_path / "a.ped")


def test_a_pedigree_in_a_doubtful_order_is_refused(tmp_path):
    (tmp_path / "a.ped").write_text("family id p1 p2 status sex\nF kid 0 0 2 1")
    with pytest.raises(InputError, match="in the order"):
        read_pedigree(tmp_path / "a.ped")


@given(
    st.lists(st.tuples(st.sampled_from("012"), st.sampled_from("012")), min_size=1, max_size=4),
    st.permutations(range(6)),
    st.sampled_from("\t,; "),
)
def test_any_column_order_and_separator_gives_the_same_pedigree(tmp_path_factory, codes, order, separator):
    rows = [["family", "individual", "father", "mother", "sex", "status"]]
    rows += [["F", f"id{index}", "0", "0", sex, status] for index, (sex, status) in enumerate(codes)]
    path = tmp_path_factory.getbasetemp() / "any.ped"
    path.write_text("\n".join(separator.join(row[column] for column in order) for row in rows))
    sexes, statuses = {"1": "male", "2": "female"}, {"1": False, "2": True}
    assert list(read_pedigree(path).values()) == [
        Individual(f"id{index}", "F", None, None, sexes.get(sex), statuses.get(status))
        for index, (sex, status) in enumerate(codes)
    ]


def test_a_mistyped_parent_is_named(db, tmp_path):
    path = write_vcf(tmp_path, [format_record(gene, "0/1", "0/1", "0/0") for gene in ("BBS1", "BBS2")], TRIO)
    ped = write_ped(tmp_path, "F kid dda mum 1 2", "F dad 0 0 1 1", "F mum 0 0 2 1")
    assert db.screen(path, ped=ped).warnings == [
        "Named as a parent but without a row in the pedigree, so unknown: dda."
    ]


@pytest.mark.parametrize(
    ("calls", "fits"),
    [
        (["1/1 0/1 0/1"], True),
        (["1/1 1/1 0/1"], False),
        (["0/1 0/1 0/0"], False),
        (["0/1 0/1 0/0", "0/1 0/0 0/1"], True),
        (["0/1 0/1 0/0", "0/1 0/1 0/0"], False),
        (["0/1 0/1 0/0", "0/1 0/1 0/0", "0/1 0/0 0/1"], True),
        (["0|1 . .", "0|1 . ."], False),
        (["0/1 . .", "0/1 . ."], True),
    ],
)
def test_a_recessive_gene_needs_both_copies_and_the_family(db, tmp_path, calls, fits):
    records = [
        format_record("BBS10", *genotypes.split(), offset=offset) for offset, genotypes in enumerate(calls)
    ]
    ped = write_ped(tmp_path, "F kid dad mum 2 2", "F dad 0 0 1 1", "F mum 0 0 2 1")
    assert db.screen(write_vcf(tmp_path, records, TRIO), ped=ped).genes["gene"].tolist() == ["BBS10"] * fits
