"""The VCF reader: line ends, compression, damage, and genotype decoding."""

import gzip
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from digenic_db import InputError
from digenic_db._variants import VcfReader, decode_genotypes, decode_numbers, read_variants
from digenic_db._variants.vcf import reader, sample_fields, streams
from tests._variants.inputs import format_record, list_kept_calls, read_kept_genes, write_vcf

GENOTYPES = ("0/0", "0|1", "1/1", "./.", "./1", ".", "0", "1", "1/2", "0/10", "|0|1")


def decode_plainly(text):
    numbers = [
        -1 if number == "." else int(number) for number in text.strip("|").replace("|", "/").split("/")
    ]
    return [*numbers, -2][:2]


@given(st.data(), st.sampled_from([1, 3, 45]), st.sampled_from(["", ":7"]))
def test_genotypes_and_carriers_equal_a_plain_split(db, tmp_path_factory, data, sample_count, suffix):
    row_strategy = st.lists(st.sampled_from(GENOTYPES), min_size=sample_count, max_size=sample_count)
    rows = data.draw(st.lists(row_strategy, min_size=1, max_size=4))
    alts = ",".join("G" + "T" * length for length in range(10))
    records = [
        format_record(
            "BBS1",
            *(text + suffix for text in row),
            offset=100 * index,
            alt=alts,
            format_keys="GT:DS",
            info="CSQ=G|stop_gained|BBS1",
        )
        for index, row in enumerate(rows)
    ]
    path = write_vcf(tmp_path_factory.mktemp("vcf"), records, [f"S{index}" for index in range(sample_count)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sample_fields, "SCAN_BYTES", 100)
        with VcfReader(path) as vcf:
            (block,) = vcf
            assert decode_genotypes(block).tolist() == [list(map(decode_plainly, row)) for row in rows]
            np.testing.assert_array_equal(decode_numbers(block, "DS"), 7 if suffix else np.nan)
        alleles = read_variants(db, path).alleles
    expected = [
        {f"S{index}": count for index, text in enumerate(row) if (count := decode_plainly(text).count(1))}
        for row in rows
    ]
    assert [{sample: call.dosage for sample, call in allele.calls.items()} for allele in alleles] == expected


def test_records_at_one_position_stay_in_one_block(tmp_path, monkeypatch):
    path = write_vcf(tmp_path, [format_record("BBS1", offset=number // 3) for number in range(30)])
    for module, name, value in ((reader, "MAX_BLOCK_RECORDS", 4), (streams, "CHUNK_BYTES", 500)):
        monkeypatch.setattr(module, name, value)
        with VcfReader(path) as vcf:
            sizes = [len(block) for block in vcf]
        assert sum(sizes) == 30 and len(sizes) > 3 and not any(size % 3 for size in sizes)


def test_a_triploid_carrier_is_not_mistaken_for_reference(db, tmp_path):
    assert read_kept_genes(db, write_vcf(tmp_path, [format_record("BBS1", "0/0/1")])) == ["BBS1"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\t\t\n\n"])
def test_line_ends_and_chunk_boundaries_change_nothing(db, tmp_path, monkeypatch, line_end):
    records = [format_record(f"GENE{number}") for number in range(1, 20)]
    path = write_vcf(tmp_path, [*records, format_record("TTN", consequence="intron_variant")])
    expected = read_variants(db, path)
    monkeypatch.setattr(streams, "CHUNK_BYTES", 161)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_text().replace("\n", line_end).encode())
    actual = read_variants(db, path)
    assert list_kept_calls(actual) == list_kept_calls(expected)
    assert actual.row_outcomes == {"kept": 19, "no qualifying consequence": 1}


def test_a_file_that_is_cut_off_anywhere_in_a_record_is_never_read_in_silence(db, tmp_path, caplog):
    last_record = format_record("BBS2", "0/1:21,19:40:99", format_keys="GT:AD:DP:GQ")
    path = write_vcf(tmp_path, [format_record("BBS1"), last_record])
    text = path.read_text()
    for removed_count in range(1, len(last_record), 3):
        path.write_text(text[:-removed_count])
        caplog.clear()
        try:
            read_variants(db, path)
        except InputError as error:
            assert "cut off" in str(error)
        else:
            assert "may be cut off" in caplog.text
    path.write_bytes(gzip.compress(text.encode())[:-30])
    with pytest.raises(InputError, match="cut off"):
        read_variants(db, path)


@pytest.mark.skipif(not shutil.which("bcftools"), reason="needs bcftools")
@pytest.mark.parametrize("kind", ["z", pytest.param("b", marks=pytest.mark.needs("cyvcf2"))])
def test_compressed_formats_are_recognised_by_content(db, tmp_path, kind):
    path = write_vcf(tmp_path, [format_record("BBS1"), format_record("BBS2", "1/1")])
    converted = tmp_path / "no_suffix"
    subprocess.run(["bcftools", "view", f"-O{kind}", "-o", converted, path], check=True)
    assert list_kept_calls(read_variants(db, converted)) == list_kept_calls(read_variants(db, path))
    converted.write_bytes(converted.read_bytes()[:-28])
    with pytest.raises(InputError, match="cut off"):
        read_variants(db, converted)


@pytest.mark.parametrize("content", ["gzipped vcf", "table"])
def test_standard_input_is_read_like_a_file(cli, tmp_path, content):
    path = write_vcf(tmp_path, [format_record("BBS1"), format_record("BBS2")])
    if content == "table":
        path.write_text("gene\tconsequence\tgnomad_af\nBBS1\tmissense\t0\nBBS2\tmissense\t0\n")
    data = gzip.compress(path.read_bytes()) if content == "gzipped vcf" else path.read_bytes()
    output = cli("screen", "/dev/stdin", input=data.decode("latin-1"), encoding="latin-1").stdout
    assert "BBS1\tBBS2" in output


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\t0/1\t0/0", "\t0/1", "columns"),
        ("\t0/1\t", "\tx/1\t", "not a genotype"),
        ("\t0/1\t", "\t0/3\t", "absent ALT"),
        ("10000001", "1e7", "POS"),
        ("\tGT\t", "\tDP\t", "GT"),
        ("\tkid\tmum", "\tkid\tkid", "more than once"),
        ("0/0\n", "0/0\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tx\ty\n", "second #CHROM"),
    ],
)
def test_a_malformed_file_is_refused_with_the_cause(db, tmp_path, old, new, message):
    path = write_vcf(tmp_path, [format_record("BBS1", "0/1", "0/0")], ["kid", "mum"])
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read_variants(db, path)


@given(st.data())
def test_a_damaged_record_is_refused_or_leaves_the_others_intact(db, tmp_path_factory, data):
    line = format_record("BBS1", "0/1:9,9:18:99", "1|1:0,9:9:30", af="0.001", format_keys="GT:AD:DP:GQ")
    start = data.draw(st.integers(0, len(line)))
    inserted, removed_count = (
        data.draw(st.text("\t|,;:=/.@*0159AG-e", max_size=3)),
        data.draw(st.integers(0, 4)),
    )
    damaged = line[:start] + inserted + line[start + removed_count :]
    path = write_vcf(tmp_path_factory.mktemp("fuzz"), [damaged, format_record("BBS2", "0/1", "0/1")], "ab")
    try:
        callset = read_variants(db, path)
    except InputError as error:
        assert "a.vcf" in str(error)
        # Damage confined to ID or QUAL, which are not read, must not be refused.
        assert [line.split("\t")[index] for index in (0, 1, 3, 4)] + line.split("\t")[6:] != [
            field for index, field in enumerate(damaged.split("\t")) if index not in (2, 5)
        ]
    else:
        assert [call[0] for call in list_kept_calls(callset) if call[1] == "BBS2"] == ["a", "b"]
        assert sum(callset.row_outcomes.values()) == 2
