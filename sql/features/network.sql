CREATE VIEW edge.string_score AS FROM string_links;
COMMENT ON VIEW edge.string_score IS 'STRING combined score';

CREATE VIEW edge.physical_score AS FROM string_physical;
COMMENT ON VIEW edge.physical_score IS 'STRING score for being in one complex';

CREATE VIEW edge.protein_interaction AS FROM biogrid UNION FROM huri;
COMMENT ON VIEW edge.protein_interaction IS 'interaction in BioGRID or HuRI';

CREATE VIEW edge.humannet_score AS FROM humannet;
COMMENT ON VIEW edge.humannet_score IS 'HumanNet functional link';

CREATE VIEW edge.combined_link AS FROM combined_network;
COMMENT ON VIEW edge.combined_link IS 'link over all networks and papers, relative to their other links';

CREATE VIEW cosine.combined_neighbours AS FROM neighbourhood(combined_network);
COMMENT ON VIEW cosine.combined_neighbours IS 'shared neighbours over all networks and papers';

CREATE VIEW cosine.string_neighbours AS
WITH profile AS (FROM neighbourhood(string_confident)) FROM by_rarity(profile);
COMMENT ON VIEW cosine.string_neighbours IS 'shared STRING neighbours';

CREATE VIEW jaccard.interaction_neighbours AS SELECT gene, term FROM both_ways(biogrid);
COMMENT ON VIEW jaccard.interaction_neighbours IS 'overlap of BioGRID partners';

CREATE VIEW distance.string_closeness AS SELECT gene_a, gene_b FROM string_confident;
COMMENT ON VIEW distance.string_closeness IS '1 / steps apart in STRING';

CREATE VIEW distance.interaction_closeness AS SELECT gene_a, gene_b FROM biogrid;
COMMENT ON VIEW distance.interaction_closeness IS '1 / steps apart in BioGRID';
