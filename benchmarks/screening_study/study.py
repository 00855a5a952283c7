"""Running `screen`'s analysis in process, on exomes and spikes that are each annotated once."""

import argparse
import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

import digenic_db
from benchmarks.screening_study import cases as case_data
from benchmarks.screening_study.cases import Case
from digenic_db import Database
from digenic_db._variants import Filters
from digenic_db.screening.analysis import Analyzer
from digenic_db.screening.gene_context import GeneContext, load_gene_context
from digenic_db.screening.genotypes import Genotypes, build_genotypes
from digenic_db.screening.model import Weights
from digenic_db.screening.pair_scores import PairScores
from digenic_db.screening.pedigree import Individual
from digenic_db.screening.phenotype import PhenotypeMatch, match_phenotype
from digenic_db.screening.ranking import RankingOptions
from digenic_db.screening.segregation import Family

SINGLETON = Family(Individual("patient", "family", affected=True))


@dataclass(frozen=True)
class Study:
    db: Database
    context: GeneContext
    scores_by_fold: dict[int | None, PairScores]
    cases: list[Case]
    exomes: dict[str, np.ndarray]
    spikes: dict[str, np.ndarray]
    _analyzers_without_phenotype: dict[object, Analyzer] = field(default_factory=dict)

    @classmethod
    def load(cls, arguments: argparse.Namespace, is_tuning: bool, filters: Filters) -> Self:
        """Read the tuning cases and exomes, or the held-out cases and every exome."""
        logging.disable(logging.WARNING)
        db = digenic_db.open(arguments.release)
        all_cases = case_data.read_monogenic_cases(db) + case_data.read_digenic_cases(db)
        cases = [case for case in all_cases if case.is_tuning == is_tuning]
        exome_names = case_data.TUNING_EXOMES if is_tuning else case_data.EXOMES
        return cls(
            db,
            load_gene_context(db),
            case_data.load_scores_by_fold(db, arguments.held_out_scores),
            cases,
            {name: case_data.read_exome(db, name, filters) for name in exome_names},
            case_data.read_spikes(db, cases, filters),
        )

    def build_analyzer(self, case: Case, weights: Weights, use_phenotype: bool = True) -> Analyzer:
        if not use_phenotype:
            key = (case.fold, repr(weights))
            if key not in self._analyzers_without_phenotype:
                self._analyzers_without_phenotype[key] = self._build_analyzer(case, weights, None)
            return self._analyzers_without_phenotype[key]
        match = None
        if hpo := self.context.hpo:
            observed, excluded = self._index_terms(case.observed), self._index_terms(case.excluded)
            implied = {ancestor for term in observed for ancestor in hpo.get_ancestors(term)}
            excluded = [term for term in excluded if term not in implied]
            match = match_phenotype(hpo, self.context.associations, observed, excluded) if observed else None
        return self._build_analyzer(case, weights, match)

    def _build_analyzer(self, case: Case, weights: Weights, match: PhenotypeMatch | None) -> Analyzer:
        return Analyzer(self.context, self.scores_by_fold[case.fold], match, weights, RankingOptions())

    def build_genotypes(self, exome_name: str, *cases: Case) -> Genotypes:
        """Return the exome's genotypes with the variants of `cases` added."""
        carried = np.concatenate([self.exomes[exome_name], *(self.spikes[case.name] for case in cases)])
        return build_genotypes(carried, [], SINGLETON)

    def find_causal_indices(self, genotypes: Genotypes, case: Case) -> tuple[int, ...] | None:
        """Return the indices of the case's genes, or None if the filters dropped the variants of one."""
        gene_ids = self.db.get_gene_ids(case.genes)
        if not np.isin(gene_ids, self.spikes[case.name]["gene_id"]).all():
            return None
        return tuple(np.searchsorted(genotypes.gene_ids, gene_ids).tolist())

    def _index_terms(self, term_ids: Iterable[str]) -> list[int]:
        hpo = self.context.hpo
        assert hpo is not None
        terms = dict.fromkeys(
            hpo.index_by_term[term_id] for term_id in term_ids if term_id in hpo.index_by_term
        )
        return list(filter(hpo.is_abnormality, terms))


def build_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("held_out_scores", type=Path, help="The output of held_out_scores.")
    parser.add_argument("--release", help="The release that those scores belong to.")
    return parser
