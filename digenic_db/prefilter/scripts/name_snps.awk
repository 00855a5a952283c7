# Reads snps.tsv, then prints a .bim in which each SNP without an id has digenic-db's CHROM:POS:REF:ALT.
NR == FNR {
    field_count = split($1, fields, ":")
    site = $3 SUBSEP $4
    if (field_count >= 4)
        for (alt = split(fields[field_count], alts, ","); alt > 0; alt--)
            name[site, fields[field_count - 1], alts[alt]] = name[site, alts[alt], fields[field_count - 1]] = $1
    next
}
$2 == "." {
    $2 = ($1, $4, $5, $6) in name ? name[$1, $4, $5, $6] : "unnamed:" FNR
}
{ print }
