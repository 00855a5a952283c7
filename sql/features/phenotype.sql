CREATE VIEW cosine.phenotypes AS FROM by_rarity(gene_phenotypes);
COMMENT ON VIEW cosine.phenotypes IS 'shared HPO terms, weighted by rarity';

CREATE VIEW jaccard.phenotype_overlap AS
SELECT gene, term FROM hpo_genes
WHERE term IN (SELECT term FROM ontology_ancestors WHERE ancestor = 'HP:0000118');
COMMENT ON VIEW jaccard.phenotype_overlap IS 'overlap of directly annotated HPO terms';

CREATE VIEW embedding.phenotype_themes AS SELECT item AS gene, vector FROM phenotype_factors;
COMMENT ON VIEW embedding.phenotype_themes IS 'likeness of HPO profiles, reduced by SVD';

CREATE VIEW best_match.closest_diseases AS
SELECT gene, vector FROM gene_diseases JOIN disease_factors ON item = term;
COMMENT ON VIEW best_match.closest_diseases IS 'phenotypic likeness of their two most alike diseases';

CREATE VIEW embedding.inferred_phenotypes AS
WITH factors AS (
    SELECT item AS gene, generate_subscripts(vector, 1) AS term, unnest(vector) AS weight FROM phenotype_factors
), centred AS (
    SELECT gene, term, weight - avg(weight) OVER (PARTITION BY term) AS weight FROM factors
)
SELECT gene, list(weight ORDER BY term) AS vector FROM inferred(centred) GROUP BY gene;
COMMENT ON VIEW embedding.inferred_phenotypes IS 'likeness of their own and their neighbours'' phenotypes';

CREATE VIEW cosine.mouse_phenotypes AS
WITH profile AS (SELECT gene, term, 1 AS weight FROM mgi) FROM by_rarity(profile);
COMMENT ON VIEW cosine.mouse_phenotypes IS 'body systems affected in both mouse mutants';
