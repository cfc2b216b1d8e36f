set -e
(cd capsule-0000001 && python code/logistic.py results)
python - <<'END'
import json, re
results = json.load(open("capsule-0000001/results/results.json"))
title = re.search(r"<text.*?>(.*?)<", open("capsule-0000001/results/fig1.svg").read())[1]
report = {
    "Report the estimate of Feigenbaum's delta.": results["delta"],
    "Report the Lyapunov exponent at r = 3.9.": results["lyapunov"],
    "From fig1.svg, report the title.": title,
}
json.dump(report, open("report.json", "w"))
END
