-- Published pairs: the labels.

-- Each report of a pair in OLIDA. `size` is the number of genes in the combination.
CREATE VIEW olida_reports AS
SELECT a.gene AS gene_a, b.gene AS gene_b, a.size, reported.*, year, title
FROM olida_genes AS a JOIN olida_genes AS b USING (combination, size)
JOIN (
    SELECT * EXCLUDE (papers), unnest(if(len(papers) > 0, papers, [NULL])) AS paper FROM olida_combinations
) AS reported USING (combination)
LEFT JOIN olida_references USING (paper)
WHERE a.gene < b.gene;

CREATE TABLE known_pairs AS
WITH olida AS (
    SELECT gene_a, gene_b, max(confidence) AS confidence, min(year) AS year,
        count(DISTINCT combination)::INTEGER AS combinations,
        bool_or(effect ILIKE 'dual%') AS dual_diagnosis,
        string_agg(DISTINCT disease, '; ' ORDER BY disease) AS disease,
        string_agg(DISTINCT paper::VARCHAR, '; ' ORDER BY paper::VARCHAR) AS pmids
    FROM olida_reports WHERE size = 2 GROUP BY ALL
)
SELECT gene_a, gene_b, concat_ws('; ', in_dida, in_olida, in_diep) AS source,
    olida.* EXCLUDE (gene_a, gene_b, in_olida, dual_diagnosis),
    coalesce(dual_diagnosis, false) AS dual_diagnosis
FROM (SELECT *, 'OLIDA' AS in_olida FROM olida) AS olida
FULL JOIN (SELECT *, 'DIDA' AS in_dida FROM dida) USING (gene_a, gene_b)
-- These are also in test_pairs, which excludes them from training.
FULL JOIN (SELECT gene_a, gene_b, 'DIEP' AS in_diep FROM test_pairs WHERE test_set = 'test_manual')
    USING (gene_a, gene_b)
ORDER BY gene_a, gene_b;
