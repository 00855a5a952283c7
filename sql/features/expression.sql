CREATE VIEW embedding.coexpression AS
SELECT gene, list(level ORDER BY tissue) AS vector FROM (
    SELECT gene, tissue, ln(1 + tpm) - avg(ln(1 + tpm)) OVER by_gene AS level FROM gtex
    WINDOW by_gene AS (PARTITION BY gene) QUALIFY max(tpm) OVER by_gene > min(tpm) OVER by_gene
) GROUP BY gene;
COMMENT ON VIEW embedding.coexpression IS 'correlation of expression across GTEx tissues';

CREATE VIEW jaccard.tissue_overlap AS
SELECT gene, tissue AS term FROM gtex QUALIFY tpm > 2.5 * avg(tpm) OVER (PARTITION BY gene);
COMMENT ON VIEW jaccard.tissue_overlap IS 'overlap of tissues with 2.5 times their mean expression';
