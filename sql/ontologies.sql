-- GO, HPO and the Disease Ontology in one set of tables.

CREATE VIEW ontology_terms AS FROM go UNION ALL FROM hpo UNION ALL FROM disease_ontology;

-- Each term with itself and all its ancestors. A former id has those of its successor.
CREATE TABLE ontology_ancestors AS
WITH RECURSIVE links AS (
    SELECT term, unnest(parents) AS parent FROM ontology_terms
), closure(term, ancestor) AS (
    SELECT unnest(list_append(former_ids, term)), term FROM ontology_terms
    UNION
    SELECT closure.term, parent FROM closure JOIN links ON links.term = ancestor
)
FROM closure ORDER BY ALL;
