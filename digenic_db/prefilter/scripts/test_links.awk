# Reads data.bim, snps.tsv and one file of links, runs PLINK on them, and prints the selected rows.
# PLINK tests one set against another, so several groups share a run and the other rows are dropped.
BEGIN {
    OFS = "\t"
    prefix = ENVIRON["STAGE"] "/" task
    # A run is closed once its tests take several times as long as PLINK's start-up.
    tests_per_run = ENVIRON["TEST"] ~ /fast-epistasis/ ? 30000 : 2000
    current_group = -1
}
FNR == 1 { file_number++ }
file_number == 1 { row_number[$2] = FNR; next }
file_number == 2 {
    if ($1 in row_number) {
        group[$1] = $2
        members[$2] = members[$2] $1 "\n"
        size[$2]++
    }
    next
}
($1 in size) && ($2 in size) {
    if ($1 != current_group && snp_count[1] * snp_count[2] >= tests_per_run) run_plink()
    current_group = $1
    add_group(1, $1)
    add_group(2, $2)
    link[$1, $2] = $3 OFS $4 OFS $5
}
END {
    if (!failed && snp_count[1]) run_plink()
}

function add_group(set, group_number) {
    if ((set, group_number) in added) return
    added[set, group_number] = 1
    set_groups[set, ++group_count[set]] = group_number
    snp_count[set] += size[group_number]
}

function write_sets(    set, rank, group_number) {
    for (set = 1; set <= 2; set++) {
        print "SET" set > (prefix ".set")
        for (rank = 1; rank <= group_count[set]; rank++) {
            group_number = set_groups[set, rank]
            printf "%s", members[group_number] > (prefix ".set")
            if (set == 1 || !((1, group_number) in added)) printf "%s", members[group_number] > (prefix ".snps")
        }
        print "END" > (prefix ".set")
    }
    close(prefix ".set")
    close(prefix ".snps")
}

function run_plink(    command, status) {
    write_sets()
    # The shell expands the variables, so that paths need no quoting here.
    command = "out=\"$STAGE/" task "\"; rm -f \"$out\".epi.*; " \
        "if \"$PLINK\" --bfile \"$STAGE/data\" --keep-allele-order $COMMON_FLAGS $TEST_FLAGS --threads 1 " \
        "--set \"$out.set\" --extract \"$out.snps\" $TEST set-by-set --epi1 \"$MAX_P\" --silent --out \"$out\" " \
        "> /dev/null 2> \"$out.errors\"; then cat \"$out.errors\" >> \"$out.warnings\"; " \
        "else grep -Eq 'Error:.*epistasis (set must contain|requires 2)' \"$out.errors\" || " \
        "{ cat \"$out.errors\" >&2; exit 1; }; fi"
    if (system(command)) {
        failed = 1
        exit 1
    }
    print_selected_rows(prefix ".epi.cc")
    print_selected_rows(prefix ".epi.qt")
    split("", link); split("", added); split("", group_count); split("", snp_count)
}

function print_selected_rows(path,    line, fields, count, field, row, first, second) {
    if ((getline line < path) > 0 && !has_header++) {
        count = split(line, fields)
        for (field = 1; field <= count; field++) {
            column[fields[field]] = field
            printf "%s\t", fields[field]
        }
        print "GENE1", "GENE2", "SCORE"
    }
    while ((getline line < path) > 0) {
        count = split(line, fields)
        first = fields[2]
        second = fields[4]
        if (!((group[first], group[second]) in link)) continue
        if (group[first] == group[second] && row_number[first] >= row_number[second]) continue
        if (("OR_INT" in column) && !is_finite_odds_ratio(fields[column["OR_INT"]])) {
            if (ENVIRON["MAX_P"] + 0 < 1) continue
            fields[column["STAT"]] = fields[column["P"]] = "nan"
        }
        row = ""
        for (field = 1; field <= count; field++) row = row fields[field] OFS
        print row link[group[first], group[second]]
    }
    close(path)
}

# PLINK prints a p-value even where the fit diverged, which is when the log odds ratio passes 12.
function is_finite_odds_ratio(text) {
    return text ~ /^[0-9]/ && text + 0 > exp(-12) && text + 0 < exp(12)
}
