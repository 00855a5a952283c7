"""The values of the `link_type` column."""

# In order of precedence: a pair gets the first that applies. sql/link_types.sql has the rules.
LINK_TYPES = {
    "paralogues": "the genes belong to one family",
    "binding": "the proteins bind each other or are in one complex",
    "pathway": "the genes act in one reaction or small pathway",
    "phenotype": "the genes share only a disease or similar phenotypes",
    "literature": "the genes are only named in the same papers",
    "well_studied": "nothing direct ties the genes, and they score high mainly because each is well studied",
    "indirect": "nothing direct ties the genes, but they have similar neighbours, annotations or expression",
}
