echo "I did nothing."
