-- Per-gene summaries, which a release's gene table carries.

CREATE VIEW gene_summaries AS
WITH counted AS (
    SELECT gene,
        (SELECT count(*) FROM gene2pubmed WHERE gene = gene_ids.gene) AS paper_count,
        (SELECT count(*) FROM citations WHERE gene = gene_ids.gene) AS focused_paper_count,
        gene IN (SELECT gene FROM hpo_genes UNION SELECT gene FROM diseases) AS has_disease
    FROM gene_ids
)
SELECT gene,
    NOT has_disease AND focused_paper_count < 10 AS little_known,
    round(ln(1 + paper_count), 2) AS log_papers,
    round(ln(1 + focused_paper_count), 2) AS log_focused_papers,
    round(ln(cds_length), 2) AS log_coding_length
FROM counted LEFT JOIN gnomad USING (gene);
