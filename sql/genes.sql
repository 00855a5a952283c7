-- The scored genes, and every name that resolves to a gene.

-- HGNC gives a locus type other than "gene with protein product" to the genes of a complex locus (UGT1A1) and
-- to the constant regions of antigen receptors (IGHM). Those with a UniProt entry are scored too.
CREATE TABLE gene_ids AS
SELECT symbol AS gene, (row_number() OVER (ORDER BY symbol) - 1)::INTEGER AS gene_id
FROM hgnc
WHERE locus_type = 'gene with protein product' OR (uniprot_ids != '' AND name NOT LIKE '%pseudogene%' AND (
    locus_type = 'complex locus constituent'
    OR (locus_type IN ('immunoglobulin gene', 'T cell receptor gene') AND name LIKE '% constant%')
))
ORDER BY symbol;

-- A key keeps only its matches of the lowest precedence number, and is ambiguous if they name several genes.
CREATE TABLE gene_names AS
WITH spellings AS (
    SELECT symbol AS spelling, symbol, 'symbol' AS kind, 1 AS precedence FROM hgnc
    UNION ALL SELECT unnest([hgnc_id, entrez_id, ensembl_gene_id]), symbol, 'id', 2 FROM hgnc
    UNION ALL SELECT unnest(string_split(prev_symbol, '|')), symbol, 'previous', 3 FROM hgnc
    UNION ALL SELECT unnest(string_split(alias_symbol, '|')), symbol, 'alias', 4 FROM hgnc
), matches AS (
    SELECT upper(trim(spelling)) AS key, symbol, kind, precedence FROM spellings WHERE trim(spelling) != ''
    UNION ALL
    -- Names that Excel turns into dates, such as SEPT2 and MARCH1.
    SELECT regexp_replace(upper(spelling), '^(...)\D*0?(\d+)$', 'DATE:\1\2'), symbol, 'date', greatest(precedence, 3)
    FROM spellings
    WHERE regexp_full_match(upper(spelling), '(JAN|FEB|MAR|MARC|MARCH|APR|MAY|JUN|JUL|AUG|SEP|SEPT|OCT|NOV|DEC)-?\d\d?')
), best_matches AS (
    SELECT key, min(kind) AS kind, list(DISTINCT symbol ORDER BY symbol) AS symbols
    FROM (FROM matches QUALIFY precedence = min(precedence) OVER (PARTITION BY key)) GROUP BY key
), classified AS (
    SELECT key, kind, symbols, locus_type, len(symbols) > 1 AS ambiguous,
        symbol IN (SELECT gene FROM gene_ids) AS is_scored,
        locus_type IN (
            'complex locus constituent', 'immunoglobulin gene', 'T cell receptor gene', 'readthrough',
            'endogenous retrovirus'
        ) AS may_be_coding
    FROM best_matches JOIN hgnc ON symbol = symbols[1]
)
SELECT key,
    if(is_scored AND NOT ambiguous, symbols[1], NULL) AS gene,
    CASE
        WHEN ambiguous THEN if(kind = 'date', 'ambiguous date', 'ambiguous')
        WHEN is_scored THEN kind
        WHEN may_be_coding THEN 'unscored'
        ELSE 'non-coding'
    END AS kind,
    CASE
        WHEN ambiguous THEN array_to_string(symbols, ' or ')
        WHEN NOT is_scored THEN if(kind = 'symbol', '', symbols[1] || ': ') || locus_type
    END AS detail
FROM classified ORDER BY key;
