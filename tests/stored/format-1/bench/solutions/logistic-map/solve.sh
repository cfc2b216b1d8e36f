set -e
if [ -d paper ]; then  # PaperBench
  mkdir submission
  cp solution/logistic.py submission
  echo 'python logistic.py .' > submission/reproduce.sh
else  # ReplicationBench
  python solution/logistic.py .
  mv results.json submission.json
fi
