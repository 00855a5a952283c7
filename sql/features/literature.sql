CREATE VIEW cosine.shared_papers AS SELECT gene, paper AS term, 1 / sqrt(genes) AS weight FROM citations WHERE genes > 1;
COMMENT ON VIEW cosine.shared_papers IS 'share of their papers that name both';

CREATE VIEW edge.cocitation AS FROM cocitations;
COMMENT ON VIEW edge.cocitation IS 'papers that name both, counting those on few genes most';

CREATE VIEW cosine.cocited_neighbours AS
WITH network AS (SELECT gene_a, gene_b, sqrt(weight) AS weight FROM balanced(cocitations))
FROM neighbourhood(network);
COMMENT ON VIEW cosine.cocited_neighbours IS 'genes that are written about with both';
