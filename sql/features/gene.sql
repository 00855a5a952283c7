-- Each view gives two features: NAME_min and NAME_max over the pair's genes.

-- A (gene, value) table as percentile ranks, for values with an arbitrary scale.
CREATE MACRO as_percentile(measured) AS TABLE
SELECT gene, percent_rank() OVER (ORDER BY value) AS value FROM query_table(measured) WHERE value IS NOT NULL;

-- The percentile of each gene's number of distinct terms in a (gene, term) table.
CREATE MACRO count_percentile(profile) AS TABLE
WITH counted AS (
    SELECT gene, count(DISTINCT term) AS value FROM gene_ids LEFT JOIN query_table(profile) USING (gene)
    GROUP BY gene
)
FROM as_percentile(counted);

CREATE VIEW gene.pli AS SELECT gene, pli AS value FROM gnomad;
COMMENT ON VIEW gene.pli IS 'probability of intolerance to loss of function';

CREATE VIEW gene.prec AS SELECT gene, prec AS value FROM gnomad;
COMMENT ON VIEW gene.prec IS 'probability of being recessive';

CREATE VIEW gene.haploinsufficient AS SELECT gene, probability AS value FROM haploinsufficiency;
COMMENT ON VIEW gene.haploinsufficient IS 'probability of haploinsufficiency';

CREATE VIEW gene.essential AS
SELECT gene, (gene IN (SELECT gene FROM essential_mouse UNION SELECT gene FROM essential_cells))::INTEGER AS value
FROM gene_ids;
COMMENT ON VIEW gene.essential IS 'essential in mice or cell lines';

CREATE VIEW gene.rvis AS SELECT gene, rvis / 100 AS value FROM gene_scores;
COMMENT ON VIEW gene.rvis IS 'tolerance of variation (RVIS), percentile';

CREATE VIEW gene.damage AS WITH measured AS (SELECT gene, gdi AS value FROM gene_scores) FROM as_percentile(measured);
COMMENT ON VIEW gene.damage IS 'gene damage index, percentile';

CREATE VIEW gene.dn_ds AS WITH measured AS (SELECT gene, dn_ds AS value FROM gene_scores) FROM as_percentile(measured);
COMMENT ON VIEW gene.dn_ds IS 'dN/dS, percentile';

CREATE VIEW gene.age AS WITH measured AS (SELECT gene, age AS value FROM gene_scores) FROM as_percentile(measured);
COMMENT ON VIEW gene.age IS 'evolutionary age class, percentile';

CREATE VIEW gene.abundance AS WITH measured AS (SELECT gene, ppm AS value FROM paxdb) FROM as_percentile(measured);
COMMENT ON VIEW gene.abundance IS 'protein abundance, percentile';

CREATE VIEW gene.paper_count AS WITH profile AS (SELECT gene, paper AS term FROM citations) FROM count_percentile(profile);
COMMENT ON VIEW gene.paper_count IS 'number of papers, percentile';

CREATE VIEW gene.phenotype_count AS FROM count_percentile(gene_phenotypes);
COMMENT ON VIEW gene.phenotype_count IS 'number of HPO terms, percentile';

CREATE VIEW gene.disease_count AS FROM count_percentile(gene_diseases);
COMMENT ON VIEW gene.disease_count IS 'number of diseases, percentile';

CREATE VIEW gene.mouse_count AS FROM count_percentile(mgi);
COMMENT ON VIEW gene.mouse_count IS 'number of systems affected in mice, percentile';

CREATE VIEW gene.pathway_count AS FROM count_percentile(reactome_pathways);
COMMENT ON VIEW gene.pathway_count IS 'number of pathways, percentile';

CREATE VIEW gene.partner_count AS WITH profile AS (FROM both_ways(biogrid)) FROM count_percentile(profile);
COMMENT ON VIEW gene.partner_count IS 'number of BioGRID partners, percentile';
