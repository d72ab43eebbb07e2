#!/bin/sh
# Proves a certificate in 64 pieces on a Slurm cluster, and then combines their receipts.
#
#   examples/slurm/verify.sh big.cert
#
# The result goes to big.cert.result. Every node needs roacert-verify, and this folder.
set -eu
CERTIFICATE=$1
export CERTIFICATE
mkdir "$CERTIFICATE.receipts"

# The job's shell expands these.
# shellcheck disable=SC2016
array=$(sbatch --parsable --array=1-64 --cpus-per-task=4 --wrap \
    'roacert-verify "$CERTIFICATE" --piece "$SLURM_ARRAY_TASK_ID/64" >"$CERTIFICATE.receipts/$SLURM_ARRAY_TASK_ID.json"')
# shellcheck disable=SC2016
sbatch --dependency="afterany:${array%;*}" --wrap \
    'roacert-verify "$CERTIFICATE" --combine "$CERTIFICATE.receipts"/*.json >"$CERTIFICATE.result" 2>&1'
