"""What a study found: its rules, diagnoses and limits, from its ledger alone."""
