#!/bin/sh
# Clones the paper and its data into fetched/. PAPER_REPOSITORY names another address, such as a mirror.
set -eu
cd "$(dirname "$0")"
address=${PAPER_REPOSITORY:-https://github.com/pboesu/replication_candy_1991.git}
[ -d fetched/.git ] || git clone --quiet --no-checkout -- "$address" fetched
git -C fetched checkout --quiet --detach 98329d447ef025c260879f28316015fc0b24fb08
