"""An audit's decisions, as pure functions of what its ledger records."""
