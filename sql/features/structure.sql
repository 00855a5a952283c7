CREATE VIEW jaccard.domain_overlap AS SELECT gene, term FROM domains;
COMMENT ON VIEW jaccard.domain_overlap IS 'overlap of InterPro and Pfam domains';
