case $ASSAY_TRY in
  3) echo broken > x ;;
  *) echo "$((ASSAY_TRY + 2))" > x ;;
esac
echo "Edit $ASSAY_TRY"
