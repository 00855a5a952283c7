CREATE VIEW cosine.go_process AS FROM go_profile('biological_process');
COMMENT ON VIEW cosine.go_process IS 'shared GO biological processes';

CREATE VIEW cosine.go_function AS FROM go_profile('molecular_function');
COMMENT ON VIEW cosine.go_function IS 'shared GO molecular functions';

CREATE VIEW cosine.go_component AS FROM go_profile('cellular_component');
COMMENT ON VIEW cosine.go_component IS 'shared GO cellular components';

CREATE VIEW cosine.description_words AS
WITH profile AS (
    SELECT DISTINCT gene, unnest(regexp_extract_all(lower(annotation), '[a-z][a-z0-9]{2,}')) AS term, 1 AS weight
    FROM string_info
)
FROM by_rarity(profile);
COMMENT ON VIEW cosine.description_words IS 'rare words shared by the proteins'' descriptions';
