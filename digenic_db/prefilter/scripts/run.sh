#!/bin/sh
# Tests each SNP pair that digenic-db selected, with PLINK 1.9, and prints one table.
# Usage: sh run.sh --bfile PREFIX [--epi1 MAX_P] [--threads N] [other PLINK flags]
# PLINK names the program, TEST the test, and WORK the directory that holds the progress.
set -eu
SETS=$(cd "$(dirname "$0")" && pwd)
PLINK=${PLINK:-plink1.9}
TEST=${TEST:---epistasis}
LC_ALL=C
export SETS PLINK TEST LC_ALL

fail() {
    echo "Error: $*" >&2
    exit 1
}

# One task, which xargs starts below: test the links of one file, and report each tenth of the progress.
if [ "${1:-}" = --run-task ]; then
    [ ! -f "$RESULTS/$2" ] || exit 0
    awk -f "$SETS/test_links.awk" -v task="$2" "$STAGE/data.bim" "$SETS/snps.tsv" "$SETS/$2" \
        > "$RESULTS/partial-$2" || exit 255
    mv "$RESULTS/partial-$2" "$RESULTS/$2"
    set -- "$RESULTS"/links-*
    if [ $(($# * 10 / TASK_COUNT)) != $((($# - 1) * 10 / TASK_COUNT)) ]; then
        echo "Testing pairs: $(($# * 100 / TASK_COUNT))%" >&2
    fi
    exit 0
fi

# Sort the arguments: filters stay in "$@", and the others apply to every PLINK run.
MAX_P=1 COMMON_FLAGS='' TEST_FLAGS='' flag=''
job_count=$(nproc 2> /dev/null || getconf _NPROCESSORS_ONLN)
for argument; do
    shift
    case $argument in --*) flag=$argument ;; esac
    case $flag in
    --covar*) fail "PLINK's epistasis tests ignore $flag. Use digenic-db scan --covar with --min-score." ;;
    --out) fail "The results go to standard output. Redirect it instead of giving --out." ;;
    --epistasis | --fast-epistasis) fail "Choose the test with TEST=\"$flag\" before sh run.sh." ;;
    --epi1) MAX_P=$argument ;;
    --threads) job_count=$argument ;;
    --epi2 | --gap) TEST_FLAGS="$TEST_FLAGS $argument" ;;
    --allow-no-sex | --allow-extra-chr | --aec | --chr-set | --autosome-num | --memory | \
        --cow | --dog | --horse | --mouse | --rice | --sheep) COMMON_FLAGS="$COMMON_FLAGS $argument" ;;
    *) set -- "$@" "$argument" ;;
    esac
done

work=${WORK:-$SETS/work}
mkdir -p "$work"
STAGE=$(mktemp -d "$work/genotypes.XXXXXX")
trap 'rm -rf "$STAGE"; rmdir "$work" 2> /dev/null || true' EXIT
trap 'exit 130' INT TERM HUP

# Filters such as --mind must see all the SNPs, so the selected ones are extracted in a second run.
"$PLINK" "$@" $COMMON_FLAGS --make-bed --silent --out "$STAGE/all" >&2
awk -f "$SETS/name_snps.awk" "$SETS/snps.tsv" "$STAGE/all.bim" > "$STAGE/named.bim"
cut -f1 "$SETS/snps.tsv" > "$STAGE/selected.txt"
"$PLINK" --bed "$STAGE/all.bed" --bim "$STAGE/named.bim" --fam "$STAGE/all.fam" $COMMON_FLAGS \
    --extract "$STAGE/selected.txt" --keep-allele-order --make-bed --silent --out "$STAGE/data" >&2 ||
    fail "PLINK found none of the selected SNPs. Are these the prefiltered genotypes?"
rm "$STAGE/all.bed"
echo "$(grep -c '' "$STAGE/data.bim") of the $(grep -c '' "$SETS/snps.tsv") selected SNPs are in the filtered genotypes." >&2

# Finished tasks are reused only for the same genotypes, selection and test.
set -- "$SETS"/links-*.tsv
[ -f "$1" ] || fail "The prefilter selected no pairs."
key=$(echo "$TEST $MAX_P $TEST_FLAGS $COMMON_FLAGS" |
    cat - "$STAGE/data.bed" "$STAGE/data.bim" "$STAGE/data.fam" "$SETS/snps.tsv" "$@" | cksum | tr ' ' -)
RESULTS=$work/results-$key TASK_COUNT=$#
if [ -d "$RESULTS" ]; then echo "Resuming from $RESULTS." >&2; fi
mkdir -p "$RESULTS"
export STAGE RESULTS TASK_COUNT MAX_P COMMON_FLAGS TEST_FLAGS
for path; do echo "${path##*/}"; done | xargs -n 1 -P "$job_count" sh "$SETS/run.sh" --run-task ||
    fail "PLINK failed. Finished tasks are saved in $RESULTS; run the same command to resume."

find "$STAGE" -name '*.warnings' -exec cat {} + | awk '!seen[$0]++' >&2
awk 'FNR > 1 || NR == 1; END { exit !NR }' "$RESULTS"/links-* ||
    fail "PLINK tested no pairs. Are these the prefiltered genotypes?"
rm -rf "$RESULTS"
