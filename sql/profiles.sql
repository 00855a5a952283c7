-- Tables and macros that several features use. See docs/features.md for the kinds of feature.

-- Weighs each term of a (gene, term, weight) table by its inverse document frequency.
CREATE MACRO by_rarity(profile) AS TABLE
SELECT gene, term,
    weight * ln((SELECT count(DISTINCT gene) + 1 FROM query_table(profile)) / count(*) OVER (PARTITION BY term))
        AS weight
FROM query_table(profile);

-- A network's edges from both ends, as a profile of neighbours.
CREATE MACRO both_ways(network) AS TABLE
SELECT unnest([gene_a, gene_b]) AS gene, unnest([gene_b, gene_a]) AS term, weight FROM query_table(network);

-- A gene's strongest edges, and the gene itself, so that two linked genes share two terms.
CREATE MACRO neighbourhood(network) AS TABLE
FROM both_ways(network)
QUALIFY row_number() OVER (PARTITION BY gene ORDER BY weight::FLOAT DESC, term) <= 200
UNION ALL
SELECT gene, gene, max(weight) FROM both_ways(network) GROUP BY gene;

-- Divides each edge by the strength of its two ends, so that hubs do not dominate.
CREATE MACRO balanced(network) AS TABLE
WITH strength AS (SELECT gene, sum(weight) AS total FROM both_ways(network) GROUP BY gene)
SELECT gene_a, gene_b, weight / sqrt(a.total * b.total) AS weight
FROM query_table(network) JOIN strength AS a ON a.gene = gene_a JOIN strength AS b ON b.gene = gene_b;

-- Official STRING goes down to 0.15, where the graph is too dense for neighbourhoods.
CREATE VIEW string_confident AS FROM string_links WHERE weight > 0.7;

-- Papers on at most 50 genes. Those that reported a known pair are excluded, because they leak the label.
CREATE TABLE citations AS
SELECT gene, paper, count(*) OVER (PARTITION BY paper)::INTEGER AS genes FROM gene2pubmed
WHERE paper NOT IN (FROM reporting_papers)
QUALIFY genes <= 50 ORDER BY gene, paper;

CREATE TABLE cocitations AS
SELECT a.gene AS gene_a, b.gene AS gene_b, sum(1 / (a.genes - 1))::FLOAT AS weight
FROM citations AS a JOIN citations AS b USING (paper) WHERE a.gene < b.gene GROUP BY ALL ORDER BY ALL;

-- The edges along which annotations propagate to unannotated genes.
CREATE TEMP TABLE links AS
SELECT gene_a, gene_b, sum(weight) AS weight
FROM (FROM balanced(string_confident) UNION ALL FROM balanced(cocitations)) GROUP BY ALL;

CREATE TABLE combined_network AS
WITH summed AS (
    SELECT gene_a, gene_b, sum(weight) AS weight FROM (
        FROM links
        UNION ALL SELECT gene_a, gene_b, 0.3 * weight FROM balanced(string_physical)
        UNION ALL SELECT gene_a, gene_b, 0.3 * weight FROM balanced(humannet)
        UNION ALL SELECT gene_a, gene_b, 0.3 * weight FROM balanced(reactome_fi)
    ) GROUP BY ALL
)
SELECT gene_a, gene_b, weight::FLOAT AS weight FROM balanced(summed) ORDER BY ALL;

-- Each gene's 40 nearest neighbours that have phenotypes.
CREATE TABLE annotated_neighbours AS
SELECT gene, term AS neighbour, weight::FLOAT AS weight FROM both_ways(links)
WHERE term IN (SELECT gene FROM hpo_genes)
QUALIFY row_number() OVER (PARTITION BY gene ORDER BY weight::FLOAT DESC, term) <= 40
ORDER BY ALL;

CREATE MACRO unit_length(profile) AS TABLE
SELECT gene, term, weight / sqrt(sum(weight * weight) OVER (PARTITION BY gene)) AS weight
FROM query_table(profile) WHERE weight != 0;

-- The sum of a gene's unit-length profile, if it has one, and its neighbours' unit-length weighted mean.
CREATE MACRO inferred(profile) AS TABLE
WITH own AS (
    FROM unit_length(profile)
), propagated AS (
    SELECT edges.gene, term, sum(edges.weight * own.weight) AS weight
    FROM annotated_neighbours AS edges JOIN own ON own.gene = neighbour GROUP BY ALL
)
SELECT gene, term, sum(weight) AS weight FROM (FROM own UNION ALL FROM unit_length(propagated)) GROUP BY ALL;

-- Phenotypic abnormalities with their ancestors. Modes of inheritance are excluded, because they include "digenic".
CREATE VIEW disease_phenotypes AS
SELECT DISTINCT gene, disease, ancestor AS term FROM hpo_genes JOIN ontology_ancestors USING (term)
WHERE ancestor IN (SELECT term FROM ontology_ancestors WHERE ancestor = 'HP:0000118');

CREATE VIEW gene_phenotypes AS
SELECT gene, term, sqrt(count(*)) AS weight FROM disease_phenotypes GROUP BY ALL;

CREATE VIEW gene_diseases AS SELECT DISTINCT gene, disease AS term, 1 AS weight FROM hpo_genes;

CREATE VIEW gene_disease_classes AS
SELECT DISTINCT gene, ancestor AS term, 1 AS weight FROM diseases JOIN ontology_ancestors USING (term);

CREATE MACRO go_profile(aspect) AS TABLE
WITH propagated AS (
    SELECT DISTINCT gene, ancestor AS term, 1 AS weight FROM go_annotations JOIN ontology_ancestors USING (term)
    WHERE ancestor IN (SELECT term FROM go WHERE namespace = aspect)
)
FROM by_rarity(propagated);

-- The builder factorises each `latent` view (item, term, weight) into a table of its name (item, vector).
CREATE VIEW latent.phenotype_factors AS SELECT gene AS item, term, weight FROM by_rarity(gene_phenotypes);

CREATE VIEW latent.disease_factors AS
WITH by_disease AS (SELECT DISTINCT disease AS gene, term, 1 AS weight FROM disease_phenotypes)
SELECT gene AS item, term, weight FROM by_rarity(by_disease);
