CREATE VIEW jaccard.pathway_overlap AS SELECT gene, term FROM reactome_pathways;
COMMENT ON VIEW jaccard.pathway_overlap IS 'overlap of Reactome pathways';

CREATE VIEW edge.functional_interaction AS FROM reactome_fi;
COMMENT ON VIEW edge.functional_interaction IS 'Reactome functional interaction';

CREATE VIEW jaccard.pathway_neighbours AS SELECT gene, term FROM both_ways(reactome_fi);
COMMENT ON VIEW jaccard.pathway_neighbours IS 'overlap of Reactome interaction partners';

CREATE VIEW distance.pathway_closeness AS SELECT gene_a, gene_b FROM reactome_fi;
COMMENT ON VIEW distance.pathway_closeness IS '1 / steps apart in Reactome interactions';
