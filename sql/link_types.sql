-- The kind of link between two genes. `LINK_TYPES` in digenic_db/_storage describes the values.

-- Genes of one cluster; genes with a common domain and symbol prefix; and genes that have at least half of their
-- domains in common, one of which occurs in at most 50 genes.
CREATE VIEW paralogue_pairs AS
WITH sized AS (
    SELECT gene, term, count(*) OVER (PARTITION BY gene) AS domain_count,
        count(*) OVER (PARTITION BY term) AS gene_count
    FROM domains
), clustered AS (
    SELECT symbol, symbol[:4] AS prefix FROM gene_table JOIN hgnc USING (symbol)
    WHERE locus IS NOT NULL OR locus_type = 'complex locus constituent'
)
SELECT a.gene AS gene_a, b.gene AS gene_b
FROM sized AS a JOIN sized AS b USING (term) WHERE a.gene < b.gene GROUP BY a.gene, b.gene
HAVING a.gene[:3] = b.gene[:3]
    OR (3 * count(*) >= min(a.domain_count + b.domain_count) AND min(a.gene_count) <= 50)
UNION
SELECT a.symbol, b.symbol FROM clustered AS a JOIN clustered AS b USING (prefix) WHERE a.symbol < b.symbol;

-- Larger pathways join most well-studied genes to each other.
CREATE VIEW small_pathway_pairs AS
WITH small AS (FROM reactome_pathways QUALIFY count(*) OVER (PARTITION BY term) <= 20)
SELECT DISTINCT a.gene AS gene_a, b.gene AS gene_b
FROM small AS a JOIN small AS b USING (term) WHERE a.gene < b.gene;

-- Adds link_type to a table of gene_a < gene_b, reason, and the features in `LINK_FEATURES` (builders/scoring.py).
-- Of random pairs of disease genes, 10% reach the bound on closest_diseases and about 1% that on disease_classes.
CREATE MACRO classify_links(pairs) AS TABLE
SELECT source.*, CASE
    WHEN paralogue_pairs.gene_a IS NOT NULL THEN 'paralogues'
    WHEN physical_score >= 0.7 OR (physical_score >= 0.4 AND protein_interaction > 0) THEN 'binding'
    WHEN functional_interaction = 1 OR small_pathway_pairs.gene_a IS NOT NULL THEN 'pathway'
    WHEN shared_diseases > 0 OR disease_classes >= 0.5 OR closest_diseases >= 0.4 THEN 'phenotype'
    WHEN cocitation >= 0.1 THEN 'literature'
    WHEN reason = 'gene' THEN 'well_studied'
    ELSE 'indirect'
END AS link_type
FROM query_table(pairs) AS source
LEFT JOIN paralogue_pairs USING (gene_a, gene_b)
LEFT JOIN small_pathway_pairs USING (gene_a, gene_b);
