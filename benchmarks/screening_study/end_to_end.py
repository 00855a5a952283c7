"""Checks the in-process study against `screen --cases` on real spiked VCFs, for a sample of held-out cases.

python -m benchmarks.screening_study.end_to_end HELD_OUT_SCORES.npz [--cases N]

Both sides use the release's own scores. A spike copies the QUAL, INFO and FORMAT fields of a real record.
"""

import gzip
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.screening_study.cases import EXOMES, Case
from benchmarks.screening_study.evaluate import analyze_genotypes
from benchmarks.screening_study.study import Study, build_parser
from digenic_db._variants import Filters
from digenic_db.screening import screen_cases
from digenic_db.screening.model import load_weights

GRCH38_EXOMES = ("S1", "HG03517")


def write_spiked_vcf(exome_name: str, case: Case, path: Path) -> None:
    lines = gzip.decompress(EXOMES[exome_name].read_bytes()).decode().splitlines()
    header = [line for line in lines if line.startswith("#")]
    records = [line.split("\t") for line in lines[len(header) :]]
    chromosome_order = {
        name: index for index, name in enumerate(dict.fromkeys(record[0] for record in records))
    }
    for chromosome, position, ref, alt, genotype in case.variants:
        template = next(record for record in records if _is_template(record, genotype))
        # The phase of a spike is unknown.
        sample_field = genotype + template[9][len(genotype) :]
        records.append([chromosome, str(position), ".", ref, alt, *template[5:9], sample_field])
    records.sort(key=lambda record: (chromosome_order.get(record[0], len(chromosome_order)), int(record[1])))
    path.write_text("\n".join([*header, *map("\t".join, records)]) + "\n")


def _is_template(record: list[str], genotype: str) -> bool:
    fields = dict(zip(record[8].split(":"), record[9].split(":"), strict=False))
    is_deep = int(fields.get("DP", 99)) >= 50 and fields.get("GQ", "99") == "99"
    return fields["GT"].replace("|", "/") == genotype and is_deep and record[6] in ("PASS", ".")


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--cases", type=int, default=30)
    arguments = parser.parse_args()
    study = Study.load(arguments, is_tuning=False, filters=Filters())
    study = replace(study, scores_by_fold=dict.fromkeys(study.scores_by_fold, study.scores_by_fold[None]))
    indices = np.random.default_rng(0).choice(len(study.cases), arguments.cases, replace=False)
    rows = []
    with TemporaryDirectory() as directory:
        for number, case in enumerate(study.cases[index] for index in indices):
            exome_name, path = GRCH38_EXOMES[number % 2], Path(directory) / f"{case.name}.vcf"
            write_spiked_vcf(exome_name, case, path)
            genotypes = study.build_genotypes(exome_name, case)
            verdict = analyze_genotypes(study.build_analyzer(case, load_weights(True)), genotypes).verdict
            genes = sorted(study.context.symbols[genotypes.gene_ids[list(verdict.gene_indices)]])
            terms = ",".join([*case.observed, *(f"no {term}" for term in case.excluded)])
            rows.append((case.name, str(path), terms, " ".join(genes), verdict.p_value))
        expected = pd.DataFrame(rows, columns=["case", "file", "hpo", "genes", "p_value"])
        actual = screen_cases(study.db, expected, threads=1).verdicts
    table = expected.merge(actual, on="case", suffixes=("_expected", ""))
    agrees = table["genes"] == (table["gene_a"] + " " + table["gene_b"]).str.strip()
    print(
        table.loc[~agrees, ["case", "genes", "p_value_expected", "gene_a", "gene_b", "p_value"]].to_string()
    )
    print(f"The verdict and its genes agree for {agrees.sum()} of {len(expected)} cases.")
    print(
        f"The largest difference in p-value is {abs(table['p_value'] - table['p_value_expected']).max():.3f}."
    )


if __name__ == "__main__":
    main()
