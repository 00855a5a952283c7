"""What became of the variants of the genes in `why`."""

from collections.abc import Iterator

import numpy as np

from digenic_db._variants import Allele, Callset, get_qualifying_effects, is_excluded_mitochondrial
from digenic_db.screening.analysis import SampleAnalysis
from digenic_db.screening.gene_context import GeneContext

WHY_COLUMNS = ["sample", "gene", "variant", "outcome"]


def trace_gene(
    context: GeneContext, callset: Callset, analysis: SampleAnalysis, gene: str
) -> Iterator[tuple[str, ...]]:
    """Yield a row of `WHY_COLUMNS` for each of the sample's variants in `gene`, and for the gene's ranks."""
    sample = analysis.family.proband.id
    alleles = [allele for allele in callset.alleles if gene in allele.genes]
    carried = [allele for allele in alleles if sample in allele.calls and allele.calls[sample].dosage]
    for allele in carried:
        variant = f"{allele} {allele.genes[gene].consequence}".strip()
        yield sample, gene, variant, _describe_outcome(callset, allele, sample, gene)
    if other_count := len(alleles) - len(carried):
        yield (
            sample,
            gene,
            "",
            f"reference or not called for {other_count:,} of the file's variants in this gene",
        )
    elif not alleles:
        yield sample, gene, "", "the file has no variant in this gene"
    symbols = context.symbols[analysis.genotypes.gene_ids].tolist()
    if gene in symbols:
        yield sample, gene, "", _describe_single_rank(context, analysis, symbols.index(gene))
        yield sample, gene, "", _describe_best_pair(analysis, symbols, symbols.index(gene))


def _describe_outcome(callset: Callset, allele: Allele, sample: str, gene: str) -> str:
    if allele.drop_reason:
        return f"dropped: {allele.drop_reason}"
    if gene not in get_qualifying_effects(allele):
        return "dropped: its consequence in this gene does not qualify"
    if failure_message := allele.calls[sample].failure_message:
        return f"dropped: {failure_message}"
    return "dropped: mitochondrial" if is_excluded_mitochondrial(allele, callset.filters) else "kept"


def _describe_single_rank(context: GeneContext, analysis: SampleAnalysis, gene_index: int) -> str:
    if len(positions := np.flatnonzero(analysis.genes["gene_index"] == gene_index)):
        return f"as a single gene it ranks {positions[0] + 1:,} of {len(analysis.genes):,}"
    if not context.has_disease[analysis.genotypes.gene_ids[gene_index]]:
        return "it is not ranked as a single gene, because HPO lists no disease for it"
    return (
        "it is not ranked as a single gene: its genotype does not fit its diseases, the family or the panel"
    )


def _describe_best_pair(analysis: SampleAnalysis, symbols: list[str], gene_index: int) -> str:
    partners = (index for index in range(len(symbols)) if index != gene_index)
    pairs = analysis.grid.rank_pairs(
        1, [(min(gene_index, index), max(gene_index, index)) for index in partners]
    )
    for rank, index_a, index_b, score, *_ in pairs.tolist():
        if gene_index in (index_a, index_b):
            partner = symbols[index_a + index_b - gene_index]
            total = analysis.grid.count_pairs().total
            return f"its best pair, with {partner} (score {score:g}), ranks {rank:,} of {total:,}"
    return (
        "it has no pair: no other gene qualifies, or the panel, anchor, minimum score or family excludes all"
    )
