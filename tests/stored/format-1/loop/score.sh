bonus=0
[ "$ASSAY_SPLIT" = dev ] || bonus=$(cat late/bonus)
echo "score: $(($(cat "$ASSAY_OUT/x") + bonus))"
