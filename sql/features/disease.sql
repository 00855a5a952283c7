CREATE VIEW cosine.shared_diseases AS FROM by_rarity(gene_diseases);
COMMENT ON VIEW cosine.shared_diseases IS 'shared OMIM and Orphanet diseases';

CREATE VIEW cosine.disease_classes AS FROM by_rarity(gene_disease_classes);
COMMENT ON VIEW cosine.disease_classes IS 'shared Disease Ontology terms';

CREATE VIEW cosine.inferred_diseases AS
WITH profile AS (FROM by_rarity(gene_diseases)) FROM inferred(profile);
COMMENT ON VIEW cosine.inferred_diseases IS 'diseases shared by them or their neighbours';

CREATE VIEW cosine.inferred_disease_classes AS
WITH profile AS (FROM by_rarity(gene_disease_classes)) FROM inferred(profile);
COMMENT ON VIEW cosine.inferred_disease_classes IS 'Disease Ontology terms shared by them or their neighbours';
