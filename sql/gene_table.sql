-- The genes of a release, with their ids and positions.

CREATE TABLE gene_table AS
WITH positioned AS (
    SELECT gene_id, symbol, name, hgnc_id, entrez_id, ensembl_gene_id AS ensembl_id,
        grch38.chromosome AS chromosome_grch38, grch38.start AS start_grch38, grch38."end" AS end_grch38,
        grch37.chromosome AS chromosome_grch37, grch37.start AS start_grch37, grch37."end" AS end_grch37,
        locus_type = 'complex locus constituent' AS is_constituent, symbol[:5] AS prefix
    FROM gene_ids JOIN hgnc ON symbol = gene
    LEFT JOIN gencode_grch38 AS grch38 ON grch38.gene = symbol
    LEFT JOIN gencode_grch37 AS grch37 ON grch37.gene = symbol
), nested AS (
    -- Genes that share exons (UGT1A1, UGT1A6) have a common prefix, and overlap by most of the shorter span.
    -- The constituents of PCDHB lie in tandem and share none.
    SELECT unnest([a.symbol, b.symbol]) AS symbol, a.prefix
    FROM positioned AS a JOIN positioned AS b USING (prefix, chromosome_grch38)
    WHERE a.is_constituent AND a.symbol != b.symbol
        AND 2 * (least(a.end_grch38, b.end_grch38) - greatest(a.start_grch38, b.start_grch38))
            > least(a.end_grch38 - a.start_grch38, b.end_grch38 - b.start_grch38)
)
SELECT * EXCLUDE (gene_id, is_constituent, prefix),
    CASE
        WHEN symbol IN (SELECT symbol FROM nested) THEN prefix
        WHEN is_constituent AND start_grch38 IS NULL AND prefix IN (SELECT prefix FROM nested) THEN prefix
    END AS locus
FROM positioned ORDER BY gene_id;
