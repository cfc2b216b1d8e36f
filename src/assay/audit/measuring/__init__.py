"""What a claim expects of an experiment's rows, and working that out. The script gives rows; Assay computes."""
